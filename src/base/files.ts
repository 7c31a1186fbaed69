import { existsSync, readdirSync, readFileSync, realpathSync, statSync } from "node:fs";
import { join } from "node:path";
import { InputError } from "./input-error.js";
import { inMegabytes, limits } from "./limits.js";

export interface SourceFile {
  /** As messages show it. */
  readonly name: string;
  readonly text: string;
  /** Met in a folder or through a glob, so it may be about something else altogether. */
  readonly found: boolean;
}

export const lockFileName = "crdkit.lock.json";

export function hasDataExtension(name: string): boolean {
  return /\.(ya?ml|json)$/i.test(name);
}

export function readFile(name: string, found: boolean): SourceFile {
  const stats = statSync(name);
  if (!stats.isFile()) throw new InputError({ file: name }, "is not a regular file");
  if (stats.size > limits.fileBytes) throw tooLarge(name);
  return { name, text: decode(readFileSync(name), name), found };
}

/** Whether the search of a folder leaves out a file or folder of this name. */
export function isPassedOver(name: string): boolean {
  return name.startsWith(".") || name === "node_modules" || name === lockFileName;
}

/** A file, or a folder's YAML and JSON files. It follows symbolic links, and meets each real file and folder once. */
export function filesUnder(path: string, seen = new Set<string>()): string[] {
  const isFolder = statSync(path).isDirectory();
  const real = realpathSync.native(path);
  if (seen.has(real)) return [];
  seen.add(real);
  if (!isFolder) return [path];
  return readdirSync(path)
    .filter((name) => !isPassedOver(name))
    .sort()
    .map((name) => join(path, name))
    .filter((child) => hasDataExtension(child) || (existsSync(child) && statSync(child).isDirectory()))
    .flatMap((child) => (existsSync(child) ? filesUnder(child, seen) : [child])); // A broken link fails when it is read.
}

export function tooLarge(file: string): InputError {
  return new InputError({ file }, `is larger than the limit of ${inMegabytes(limits.fileBytes)}; split it`);
}

/** Text with plain line feeds and no byte order marks, so that every checkout of a file reads the same. */
export function toText(bytes: Buffer, fatal = false): string {
  const text = new TextDecoder(encodingOf(bytes), { fatal }).decode(bytes);
  // A byte order mark can start any line where files were concatenated.
  return text.replace(/\r\n?/g, "\n").replaceAll("\n\uFEFF", "\n");
}

/** As `toText`, for a file in which every character matters: what is not text is refused, with the cause. */
export function decode(bytes: Buffer, file: string): string {
  const foreign = foreignFormats.find(([signature]) => bytes.toString("hex", 0, 4).startsWith(signature));
  if (foreign) throw new InputError({ file }, foreign[1]);
  try {
    return toText(bytes, true);
  } catch {
    const line = toText(bytes).split("\uFFFD", 1)[0]!.split("\n").length;
    throw new InputError({ file, line }, `is not valid ${encodingOf(bytes)} text; save the file as UTF-8`);
  }
}

const foreignFormats = [
  ["1f8b", "is compressed with gzip; unpack it first"],
  ["504b0304", "is a zip archive; unpack it first"],
  ["fffe0000", "is UTF-32 text; save the file as UTF-8"],
  ["0000feff", "is UTF-32 text; save the file as UTF-8"],
] as const;

/** Windows PowerShell's `>` writes UTF-16. Without a mark, the zero half of the first character tells. */
function encodingOf([first, second]: Buffer): string {
  if ((first === 0xff && second === 0xfe) || (first !== 0 && second === 0)) return "UTF-16LE";
  if ((first === 0xfe && second === 0xff) || (first === 0 && second !== 0)) return "UTF-16BE";
  return "UTF-8";
}
