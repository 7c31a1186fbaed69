import { createHash } from "node:crypto";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { lockFileName } from "../../src/base/files.js";
import { InputError, reasonOf } from "../../src/base/input-error.js";
import { isList, isRecord } from "../../src/base/json.js";
import { type SourceType } from "../read/sources.js";

export const lockVersion = 1;

/** `crdkit.lock.json`: where an output folder came from, and which of its files are crdkit's. */
export interface Lock {
  readonly lockVersion: number;
  readonly sources: readonly LockedSource[];
  /** By path inside the output folder. */
  readonly files: Readonly<Record<string, LockedFile>>;
}

export interface LockedSource {
  readonly type: SourceType | "cluster";
  /** A path relative to the output folder, a URL, `-`, or the name that was asked of the cluster. */
  readonly location: string;
  readonly only?: readonly string[] | undefined;
  /** Of the source's text and the version of crdkit that read it. While it holds, so does `kinds`. */
  readonly digest?: string;
  /** The digest of each definition, by `<apiVersion>/<kind>`. */
  readonly kinds: Readonly<Record<string, string>>;
}

export interface LockedFile {
  /** The digest of the definition that the file was made from. An index has none. */
  readonly definition?: string | undefined;
  /** The digest of all else that shaped it: crdkit's version, prettier's options, an index's text. */
  readonly settings: string;
  readonly content: string;
}

export const emptyLock: Lock = { lockVersion, sources: [], files: {} };

export function kindKey({ apiVersion, kind }: { apiVersion: string; kind: string }): string {
  return `${apiVersion}/${kind}`;
}

export function kindOfKey(key: string): { apiVersion: string; kind: string } {
  const slash = key.lastIndexOf("/");
  return { apiVersion: key.slice(0, slash), kind: key.slice(slash + 1) };
}

/** The lock of an output folder, or undefined if it has none. */
export function readLock(out: string): Lock | undefined {
  const file = join(out, lockFileName);
  let text;
  try {
    text = readFileSync(file, "utf8");
  } catch (error) {
    if ((error as NodeJS.ErrnoException).code === "ENOENT") return undefined;
    throw new InputError({ file }, `cannot be read: ${reasonOf(error)}`);
  }
  return parseLock(text.replace(/^\uFEFF/, ""), file);
}

function parseLock(text: string, file: string): Lock {
  function damaged(what: string, line?: number): never {
    const fix = "restore it from version control, or delete it and run `crdkit gen --crd` with all sources";
    throw new InputError({ file, line }, `${what}; ${fix}`);
  }

  let lock: unknown;
  try {
    lock = JSON.parse(text);
  } catch (error) {
    const conflict = text.search(/^<{7} /m);
    const offset = conflict >= 0 ? conflict : Number(/position (\d+)/.exec(reasonOf(error))?.[1] ?? 0);
    const line = text.slice(0, offset).split("\n").length;
    damaged(conflict >= 0 ? "has an unresolved merge conflict" : "is not valid JSON", line);
  }
  if (!isRecord(lock) || typeof lock.lockVersion !== "number") damaged("has no lockVersion");
  if (lock.lockVersion > lockVersion) {
    const versions = `has lockVersion ${lock.lockVersion}, and this crdkit knows only ${lockVersion}`;
    throw new InputError({ file }, `${versions}; upgrade crdkit`);
  }
  if (!isList(lock.sources) || !lock.sources.every(isLockedSource)) damaged("has a damaged list of sources");
  if (!isRecord(lock.files)) damaged("has no list of files");
  for (const [path, entry] of Object.entries(lock.files)) {
    if (!ownablePath.test(path)) damaged(`lists ${JSON.stringify(path)}, which crdkit never writes`);
    if (!isRecord(entry) || typeof entry.content !== "string") damaged(`has no digest for ${path}`);
  }
  return lock as unknown as Lock;
}

// No step starts with a dot, so neither a path nor a kind's name can lead out of the folder.
const ownablePath = /^(\w[\w.-]*\/){0,2}\w[\w-]*\.ts$/;
const validKindKey = /^([a-z\d][a-z\d.-]*\/){1,2}[A-Za-z][A-Za-z\d-]*$/;

function isLockedSource(source: unknown): boolean {
  if (!isRecord(source)) return false;
  const { type, location, only = [], kinds } = source;
  return (
    ["path", "url", "stream", "cluster"].includes(type as string) &&
    typeof location === "string" &&
    isList(only) &&
    only.every((name) => typeof name === "string") &&
    isRecord(kinds) &&
    Object.entries(kinds).every(([key, value]) => validKindKey.test(key) && typeof value === "string")
  );
}

/** Tells whether texts have changed. Line endings do not count, since git may convert them. */
export function digest(...texts: readonly string[]): string {
  const hash = createHash("sha256");
  for (const text of texts) hash.update(text.replaceAll("\r\n", "\n")).update("\0");
  return hash.digest("hex").slice(0, 32);
}
