import { createReadStream, existsSync, statSync } from "node:fs";
import { dirname, join, relative, sep } from "node:path";
import process from "node:process";
import {
  decode,
  filesUnder,
  lockFileName,
  readFile,
  tooLarge,
  type SourceFile,
} from "../../src/base/files.js";
import { InputError, reasonOf } from "../../src/base/input-error.js";
import { limits } from "../../src/base/limits.js";
import { exclusion, type Entry } from "./entries.js";
import { gitEntries, isGit } from "./git.js";

/**
 * A `path` is a file, folder or glob. A `stream` is not read again: it is standard input, a pipe, or a commit,
 * which another checkout may lack.
 */
export type SourceType = "path" | "url" | "stream";

/** The source is not there, or does not answer. */
export class UnavailableSource extends InputError {}

export function sourceType(source: string): SourceType {
  if (isUrl(source)) return "url";
  if (source === "-" || source === "/dev/stdin" || isGit(source)) return "stream";
  return existsSync(source) && statSync(source).isFIFO() ? "stream" : "path";
}

export function isUrl(source: string): boolean {
  return /^https?:\/\//i.test(source);
}

export function requireOnePipe(sources: readonly string[]): void {
  if (sources.filter((source) => source === "-").length < 2) return;
  throw new InputError({ file: "<stdin>" }, "can be read only once; put one of the two inputs in a file");
}

/** As messages show it. */
export function sourceName(source: string): string {
  return source === "-" ? "<stdin>" : withoutCredentials(source);
}

/** The text of a source's files, in an order that is the same on every machine. */
export async function readSource(source: string, exclude?: readonly string[]): Promise<SourceFile[]> {
  return (await listSource(source, exclude)).map(({ name, found, read }) => ({ name, text: read(), found }));
}

/** The same files, to be read one by one. `exclude` has globs of files and folders to leave out. */
export async function listSource(source: string, exclude?: readonly string[]): Promise<Entry[]> {
  const name = sourceName(source);
  const explained = (error: unknown): InputError => {
    if (error instanceof InputError) return error;
    const file = (error as NodeJS.ErrnoException).path ?? name;
    const Failure = file === name ? UnavailableSource : InputError;
    return new Failure({ file }, `cannot be read: ${reasonOf(error)}`, { cause: error });
  };
  const onDisk = (path: string): Entry => ({
    name: path,
    path,
    found: path !== source,
    read() {
      try {
        return readFile(path, false).text;
      } catch (error) {
        throw explained(error);
      }
    },
  });

  try {
    const type = sourceType(source);
    if (type === "path" || isGit(source)) {
      const isExcluded = exclusion(exclude);
      const entries = isGit(source) ? gitEntries(source) : (await listFiles(source)).map(onDisk);
      return entries.filter(({ path = "" }) => !isExcluded(path));
    }
    const bytes = await (type === "url" ? fetchSource(source, name) : collect(openStream(source), name));
    return [{ name, found: false, read: () => decode(bytes, name) }];
  } catch (error) {
    throw explained(error);
  }
}

/**
 * A URL without the parts that may hold a token. Other parameters stay, since one such as `ref` picks the file,
 * unless they may be part of a signature. Anything else is returned as it is.
 */
export function withoutCredentials(source: string): string {
  if (!isUrl(source)) return source;
  if (!URL.canParse(source)) return source.replace(/\/\/.*@/s, "//").replace(/\?.*/s, "");
  const url = new URL(source);
  const keys = [...url.searchParams.keys()];
  const isSigned = keys.some((key) => /sig/i.test(key));
  const secrets = isSigned
    ? keys
    : keys.filter((key) => /token|key|secret|password|auth|credential/i.test(key));
  if (secrets.length === 0 && !url.username && !url.password) return source;
  for (const key of secrets) url.searchParams.delete(key);
  return `${url.origin}${url.pathname}${url.search}`;
}

/** The files that a file name, a folder or a glob stands for. */
export async function listFiles(source: string): Promise<string[]> {
  const isGlob = !existsSync(source) && /[*?[{]/.test(source);
  const seen = new Set<string>();
  return (isGlob ? await expand(source) : [source]).flatMap((root) => filesUnder(root, seen));
}

/** The part of the pattern that exists is taken literally, so that a folder may be called `crds [old]`. */
async function expand(pattern: string): Promise<string[]> {
  let base = dirname(pattern);
  while (!existsSync(base) && base !== dirname(base)) base = dirname(base);
  const { glob } = await import("tinyglobby");
  const matches = await glob(relative(base, pattern).replaceAll(sep, "/"), {
    cwd: base,
    onlyFiles: false,
    expandDirectories: false,
    ignore: ["**/node_modules/**", `**/${lockFileName}`],
  });
  if (matches.length === 0) throw new UnavailableSource({ file: pattern }, "matches no file");
  return matches.sort().map((match) => join(base, match));
}

async function fetchSource(source: string, name: string): Promise<Buffer> {
  const { ReplyTooLargeError } = await import("../../src/client/errors.js");
  const { download } = await import("../../src/client/net/download.js");
  const options = { timeout: limits.downloadSeconds * 1000, mostBytes: limits.fileBytes };
  const { code, status, body } = await download(source, options).catch((error: unknown) => {
    throw error instanceof ReplyTooLargeError ? tooLarge(name) : error;
  });
  if (code < 300) return body;
  const hint = [401, 403].includes(code) ? " (the URL needs a valid login or token each time)" : "";
  throw new Error(`the server answered ${status}${hint}`);
}

function openStream(source: string): AsyncIterable<Uint8Array> {
  if (source !== "-") return createReadStream(source);
  if (process.stdin.isTTY) throw new Error("nothing is piped in");
  return process.stdin;
}

async function collect(chunks: AsyncIterable<Uint8Array>, name: string): Promise<Buffer> {
  const parts: Uint8Array[] = [];
  let size = 0;
  for await (const chunk of chunks) {
    size += chunk.length;
    if (size > limits.fileBytes) throw tooLarge(name);
    parts.push(chunk);
  }
  return Buffer.concat(parts);
}
