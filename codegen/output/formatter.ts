import { basename, resolve } from "node:path";
import { clearConfigCache, format, resolveConfig, type Options } from "prettier";
import { InputError, reasonOf } from "../../src/base/input-error.js";
import { canonicalJson } from "../../src/base/json.js";

export interface Formatter {
  readonly options: Options;
  /** The options as text that is the same on every machine. */
  readonly fingerprint: string;
  readonly format: (source: string) => Promise<string>;
}

/** Call it before a run, so that a long-lived process sees changes to the configuration. */
export const forgetFormatters = clearConfigCache;

/** Prettier as the project has it set up for this file. Its parsers load only when something is formatted. */
export async function formatterFor(file: string): Promise<Formatter> {
  const filepath = resolve(file);
  const blamePrettier = (error: unknown): never => {
    // A syntax error is in the text that crdkit made, not in the project's configuration.
    if (error instanceof SyntaxError && "codeFrame" in error) throw error;
    throw new InputError({ file }, `cannot be formatted; fix prettier's configuration: ${reasonOf(error)}`);
  };
  const options: Options = (await resolveConfig(filepath, { editorconfig: true }).catch(blamePrettier)) ?? {};
  const plugins = options.plugins?.map((plugin) => (typeof plugin === "string" ? basename(plugin) : ""));
  // Babel gives TypeScript the same layout in much less time, but a plugin may hook only the default parser.
  const parser = filepath.endsWith(".ts") && !plugins?.length ? { parser: "babel-ts" } : {};
  // Generated code holds no CSS, GraphQL or the like for prettier to look for.
  const ours: Options = { filepath, embeddedLanguageFormatting: "off", ...parser };
  return {
    options,
    fingerprint: canonicalJson({ ...options, plugins }),
    format: (source) => format(source, { ...options, ...ours }).catch(blamePrettier),
  };
}
