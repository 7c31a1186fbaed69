/** A place in a file, as exact as is known. Lines count from 1. */
export interface Place {
  readonly file: string;
  readonly line?: number | undefined;
}

/** Takes a remark about the input that does not stop the command. */
export type Notify = (place: Place, message: string) => void;

/** A command could not run on what it was given. The message says where, why and how to fix it. */
export class InputError extends Error {
  override readonly name = "InputError";
  /** The file, folder, URL or cluster at fault. */
  readonly file: string;
  /** The line at fault, if one is. */
  readonly line: number | undefined;
  /** The message without its place. */
  readonly reason: string;

  constructor(place: Place, reason: string, options?: ErrorOptions) {
    super(`${formatPlace(place)}: ${reason}`, options);
    this.file = place.file;
    this.line = place.line;
    this.reason = reason;
  }
}

export function formatPlace({ file, line }: Place): string {
  return line === undefined ? file : `${file}:${line}`;
}

const systemReasons: Readonly<Record<string, string>> = {
  EACCES: "permission denied",
  EISDIR: "it is a folder",
  ELOOP: "its symbolic links form a loop",
  ENOENT: "no such file or folder",
  ENOTDIR: "a part of the path is not a folder",
};

/** Why something failed, in words. `fetch` hides its reason in `cause`. */
export function reasonOf(error: unknown): string {
  if (!(error instanceof Error)) return String(error);
  if (error.message === "fetch failed" && error.cause !== undefined) return reasonOf(error.cause);
  const { code = error.name } = error as NodeJS.ErrnoException;
  return systemReasons[code] ?? (error.message || code);
}
