import { statSync } from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";
import { InputError, reasonOf } from "../../src/base/input-error.js";
import { listFiles, sourceType } from "../read/sources.js";
import { headerOf } from "./crd-files.js";
import { defaultOut, generate, type GenerateOptions, type GenerateResult } from "./generate.js";
import { readLock } from "./lock.js";
import { identify, nameOf } from "./suppliers.js";

export interface WatchOptions extends GenerateOptions {
  readonly signal?: AbortSignal;
  readonly onResult: (result: GenerateResult) => void;
  readonly onError: (error: InputError) => void;
}

const pollMilliseconds = 300;

/**
 * Generates now, and again whenever a file of a source changes, until `signal` aborts. It polls, which also
 * works for editors that replace files, folders that do not exist yet, and mounts that send no events.
 */
export async function generateOnChange({ signal, onResult, onError, ...first }: WatchOptions): Promise<void> {
  const paths = watchedPaths(first);
  const stateOfModules = await moduleFollower(first.crdModules);
  let options: GenerateOptions = first;
  let seen: string | undefined;
  while (!signal?.aborted) {
    const state = [stateOfModules(), ...(await Promise.all(paths.map(stateOf)))].join();
    if (state !== seen) {
      seen = state;
      try {
        onResult(await generate(options));
        options = { ...first, crds: [], fromCluster: [], only: [], forget: [] };
      } catch (error) {
        if (!(error instanceof InputError)) throw error;
        onError(error);
      }
    }
    await sleep(pollMilliseconds);
  }
}

function watchedPaths({ out = defaultOut, crds = [], crdModules = [] }: GenerateOptions): string[] {
  if (crds.some((source) => sourceType(source) === "stream")) {
    throw new InputError({ file: "--watch" }, "cannot watch a pipe; save its output to a file");
  }
  const sources = [...crds.map((source) => identify(source, out)), ...(readLock(out)?.sources ?? [])];
  const paths = new Set(sources.filter(({ type }) => type === "path").map((source) => nameOf(source, out)));
  if (paths.size > 0 || crdModules.length > 0) return withoutOwnOutput([...paths], crdModules);
  throw new InputError({ file: "--watch" }, "has nothing to watch; name a file, folder or glob with --crd");
}

/** The YAML that a run writes from modules must not start another run. */
export function withoutOwnOutput(paths: readonly string[], modules: readonly string[]): string[] {
  return paths.filter((path) => modules.length === 0 || headerOf(path) === undefined);
}

/** Gives a text that changes whenever the modules or their imports do. Only with modules does it load the compiler. */
export async function moduleFollower(modules: readonly string[] = []): Promise<() => string> {
  return modules.length > 0 ? (await import("../read/imports.js")).followModules(modules) : () => "";
}

/** A text that changes whenever a file of the source does. */
export async function stateOf(source: string): Promise<string> {
  try {
    const files = (await listFiles(source)).map((file) => ({ file, stats: statSync(file) }));
    return files.map(({ file, stats }) => [file, stats.ino, stats.size, stats.ctimeMs]).join();
  } catch (error) {
    return reasonOf(error);
  }
}
