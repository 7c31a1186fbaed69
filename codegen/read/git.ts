import { execFileSync } from "node:child_process";
import { posix } from "node:path";
import { decode, hasDataExtension, isPassedOver, tooLarge } from "../../src/base/files.js";
import { InputError, reasonOf } from "../../src/base/input-error.js";
import { limits } from "../../src/base/limits.js";
import { globMatcher, type Entry } from "./entries.js";

/** The commit exists, but has nothing at that path. */
export class AbsentFromCommit extends InputError {}

export function isGit(source: string): boolean {
  return source.startsWith("git:");
}

/** The files of `git:REF:PATH`, where PATH is a file, a folder or a glob. */
export function gitEntries(source: string): Entry[] {
  const [, ref, written] = /^git:([^-:/][^:]*):(.*)$/s.exec(source) ?? [];
  if (ref === undefined || written === undefined)
    throw new InputError({ file: source }, "must have the form git:REF:PATH, as in git:origin/main:crds");
  const git = (...args: string[]): Buffer => runGit(source, args);
  const tree = [...String(git("ls-tree", "-r", "-l", "-z", "--full-tree", ref)).matchAll(regularFile)];

  // Like any other path, it starts where the user stands. Git's own `REF:PATH` starts at the root, so that works too.
  const here = String(git("rev-parse", "--show-prefix")).replace(/\n$/, "");
  for (const start of [here, ""]) {
    const target = posix.join(start, written).replace(/\/$/, "");
    const isWanted = isAtOrUnder(target);
    const entries = tree.flatMap(([, id = "", size, file = ""]): Entry[] => {
      if (!isWanted(file)) return [];
      const path = posix.relative(`/${start}`, `/${file}`);
      const name = `git:${ref}:${path}`;
      const read = (): string => {
        if (Number(size) > limits.fileBytes) throw tooLarge(name);
        return decode(git("cat-file", "blob", id), name);
      };
      return [{ name, path, found: file !== target, read }];
    });
    if (entries.length > 0) return entries;
  }
  throw new AbsentFromCommit(
    { file: source },
    `${ref} has no such file, and no such folder of YAML or JSON files`,
  );
}

const regularFile = /(?<=^|\0)100\d+ blob (\w+) +(\d+)\t([^\0]*)/g;

/** Picks what a folder or a glob would give on disk. */
function isAtOrUnder(target: string): (file: string) => boolean {
  const matchesGlob = globMatcher([target]);
  return (file) => {
    const steps = file.split("/");
    const roots = [".", ...steps.map((_, index) => steps.slice(0, index + 1).join("/"))];
    const depth = roots.findIndex((root) => root === target || (root !== "." && matchesGlob(root)));
    if (depth < 0) return false;
    return depth === steps.length || (hasDataExtension(file) && !steps.slice(depth).some(isPassedOver));
  };
}

function runGit(source: string, args: readonly string[]): Buffer {
  try {
    return execFileSync("git", args, { maxBuffer: Infinity, stdio: ["ignore", "pipe", "pipe"] });
  } catch (error) {
    const { stderr, code } = error as { stderr?: Buffer; code?: string };
    const said =
      stderr
        ?.toString()
        .trim()
        .replace(/^fatal: /, "") || reasonOf(error);
    const hint = /valid object name/.test(said) ? "; in CI, fetch it first, as with `fetch-depth: 0`" : "";
    const reason = code === "ENOENT" ? "git is not installed" : said + hint;
    throw new InputError({ file: source }, `cannot be read: ${reason}`, { cause: error });
  }
}
