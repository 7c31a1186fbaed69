import { createRequire } from "node:module";
import { relative, sep } from "node:path";

/** A file that a source stands for, before it is read. */
export interface Entry {
  /** As messages show it. */
  readonly name: string;
  /** Where it is, or was, on disk. Undefined for a URL or a pipe. */
  readonly path?: string;
  /** Met in a folder or through a glob, so it may be about something else altogether. */
  readonly found: boolean;
  /** @throws {InputError} If it cannot be read as text. */
  readonly read: () => string;
}

type Matcher = (path: string) => boolean;

const require = createRequire(import.meta.url);

export function globMatcher(patterns: readonly string[]): Matcher {
  const picomatch = require("picomatch") as (globs: readonly string[], options: object) => Matcher;
  return picomatch(patterns, { dot: true, nonegate: true });
}

/** As in `.gitignore`, a pattern matches at any depth, and a folder's name stands for all that is in it. */
export function exclusion(patterns: readonly string[] = []): Matcher {
  if (patterns.length === 0) return () => false;
  const tidy = (path: string): string =>
    relative(".", path)
      .replaceAll(sep, "/")
      .replace(/^(\.\.\/)+/, "");
  const matches = globMatcher(patterns.map(tidy).flatMap((glob) => [`**/${glob}`, `**/${glob}/**`]));
  return (path) => matches(tidy(path));
}
