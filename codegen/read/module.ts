import { existsSync } from "node:fs";
import { dirname, join, resolve } from "node:path";
import { pathToFileURL } from "node:url";
import { tsImport } from "tsx/esm/api";
import { InputError, reasonOf, type Place } from "../../src/base/input-error.js";
import { isRecord } from "../../src/base/json.js";

/**
 * Runs a user's TypeScript or JavaScript file, and returns its exports. Each call loads the file and all that it
 * imports afresh, crdkit included, so tell its values by their shape and not with `instanceof`.
 */
export async function loadModule(file: string): Promise<Readonly<Record<string, unknown>>> {
  const options = { parentURL: import.meta.url, tsconfig: nearestTsconfig(file) ?? false } as const;
  try {
    const exports = (await tsImport(pathToFileURL(file).href, options)) as Record<string, unknown>;
    // In a CommonJS package, the exports arrive as the default export.
    return isRecord(exports.default) && exports.default.__esModule ? exports.default : exports;
  } catch (error) {
    throw new InputError(placeOf(error, file), `cannot be loaded: ${reasonOf(error)}`, { cause: error });
  }
}

export function nearestTsconfig(file: string): string | undefined {
  for (let folder = dirname(resolve(file)); ; folder = dirname(folder)) {
    if (existsSync(join(folder, "tsconfig.json"))) return join(folder, "tsconfig.json");
    if (folder === dirname(folder)) return undefined;
  }
}

/** The first line of `file` that the error's message or stack mentions. */
function placeOf(error: unknown, file: string): Place {
  const trace = error instanceof Error ? (error.stack ?? "") : "";
  const line = /^[^\s:]*:(\d+):\d+/.exec(trace.split(resolve(file))[1] ?? "")?.[1];
  return { file, line: line === undefined ? undefined : Number(line) };
}
