import { createHash } from "node:crypto";
import { join } from "node:path";
import { OutputFolder } from "../../codegen/output/folder.js";
import { InputError } from "../../src/base/input-error.js";
import { isRecord, parseJson, valueAt } from "../../src/base/json.js";

/** Holds a digest of each file as crdkit wrote it, which tells a user's edits from earlier output. */
const recordName = ".crdkit-manifests.json";
const recordVersion = 1;

/** Paths in the folder. */
export interface Outcome {
  readonly written: string[];
  readonly removed: string[];
  /** Edited by the user, and left so, because crdkit has nothing new for them. */
  readonly kept: string[];
}

/**
 * Brings a folder up to date, and touches no file that is not crdkit's.
 *
 * @throws without writing anything if that would lose a user's file or edit, unless `force` is set.
 */
export function writeFolder(root: string, files: ReadonlyMap<string, string>, force = false): Outcome {
  const folder = new OutputFolder(root);
  const record = folder.read(recordName);
  const recorded = record === undefined ? new Map<string, string>() : parseRecord(record, root);
  const digests = new Map([...files].map(([path, text]) => [path, digestOf(text)]));

  const outcome: Outcome = { written: [], removed: [], kept: [] };
  const conflicts: string[] = [];
  for (const path of [...new Set([...digests.keys(), ...recorded.keys()])].sort()) {
    const text = folder.read(path);
    const present = text === undefined ? undefined : digestOf(text);
    const [before, wanted] = [recorded.get(path), digests.get(path)];
    if (present === wanted) continue;
    const edited = present !== undefined && present !== before;
    if (edited && wanted === before) outcome.kept.push(path);
    else if (edited && !force) conflicts.push(path);
    else (wanted === undefined ? outcome.removed : outcome.written).push(path);
  }
  if (conflicts.length > 0) {
    throw new InputError(
      { file: root },
      `your own version of ${conflicts.join(", ")} would be lost, so nothing was written. ` +
        "Commit or move it, run again with --force, and then put your changes back",
    );
  }

  const texts = new Map(outcome.written.map((path) => [path, files.get(path)!]));
  const sorted = Object.fromEntries([...digests].sort());
  const newRecord = `${JSON.stringify({ version: recordVersion, files: sorted }, null, 2)}\n`;
  if (newRecord !== record) texts.set(recordName, newRecord);
  folder.replace(texts, outcome.removed);
  return outcome;
}

/** Line ends and a byte order mark are the doing of git or an editor, and are no edit. */
function digestOf(text: string): string {
  const plain = text.replace(/^\uFEFF/, "").replaceAll("\r\n", "\n");
  return createHash("sha256").update(plain).digest("hex").slice(0, 16);
}

function parseRecord(text: string, root: string): Map<string, string> {
  const file = join(root, recordName);
  const record = parseJson(text.trim());
  const [version, files] = [valueAt(record, ["version"]), valueAt(record, ["files"])];
  if (typeof version === "number" && version > recordVersion)
    throw new InputError({ file }, "was written by a newer crdkit; upgrade crdkit");
  const inside = (path: string): boolean => path.split("/").every((step) => /^\.?\w[\w.-]*$/.test(step));
  if (isRecord(files) && Object.keys(files).every(inside))
    return new Map(Object.entries(files).map(([path, digest]) => [path, String(digest)]));
  const fix = "after a merge conflict take either side, or else delete it";
  throw new InputError({ file }, `is not as crdkit wrote it; ${fix}`);
}
