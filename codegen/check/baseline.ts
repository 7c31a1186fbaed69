import { existsSync, mkdirSync, writeFileSync } from "node:fs";
import { dirname, relative, sep } from "node:path";
import { dump } from "js-yaml";
import { readFile } from "../../src/base/files.js";
import { InputError, reasonOf, type Place } from "../../src/base/input-error.js";
import { isRecord } from "../../src/base/json.js";
import { parseDocuments } from "../../src/crd/documents.js";
import { formatPath } from "../../src/schema/problem.js";
import type { Schema } from "../../src/schema/schema.js";
import { structureProblems } from "../../src/schema/structure/structure.js";
import { unknownFields } from "../../src/schema/structure/unknown-fields.js";
import { checkNames } from "../arguments.js";
import { isUrl } from "../read/sources.js";
import { finding, type Finding, type Report } from "./findings.js";

/** The options by which `diff` and `validate` accept findings. */
export interface BaselineOptions {
  /** A file of findings that are accepted, and so no longer reported. Default: none. */
  readonly baseline?: string | undefined;
  /** Accepts every finding, and writes them to this file. Entries that stay keep their reasons. Default: none. */
  readonly writeBaseline?: string | undefined;
}

const commands = ["diff", "validate"] as const;
type Command = (typeof commands)[number];

/** What tells one finding from another, in the order in which an entry is written. Lines are not part of it. */
const identifying = ["file", "kind", "name", "version", "path", "rule", "severity", "message"] as const;

type Entry = Partial<Record<(typeof identifying)[number], string>> & {
  /** How many findings it accepts. Default: 1. */
  readonly count?: number;
  readonly reason?: string | null;
};

interface Baseline {
  readonly sections: Partial<Record<Command, readonly Entry[] | null>>;
  readonly placeOf: (command: Command, position: number) => Place;
}

const baselineVersion = 1;
const header = `# Findings that crdkit accepts. Give each a reason, which --write-baseline keeps.\n`;

/** Runs a command, and takes out of its report what the baseline accepts. */
export async function withBaseline(
  command: Command,
  { baseline, writeBaseline }: BaselineOptions,
  run: () => Promise<Report>,
): Promise<Report> {
  for (const [name, file] of Object.entries({ baseline, writeBaseline }))
    if (file !== undefined) checkNames(command, { [name]: file });
  if (writeBaseline !== undefined) {
    const earlier = [baseline, writeBaseline].flatMap((file) =>
      file && existsSync(file) ? [read(file)] : [],
    );
    const report = await run();
    write(writeBaseline, command, report.findings, earlier);
    return {
      findings: [],
      accepted: report.findings,
      summary: `${report.summary}, and wrote ${writeBaseline}`,
    };
  }
  if (baseline === undefined) return run();
  const accepting = read(baseline);
  return subtract(await run(), baseline, command, accepting);
}

function subtract(report: Report, file: string, command: Command, { sections, placeOf }: Baseline): Report {
  const entries = sections[command] ?? [];
  const room = new Map<string, number>();
  for (const entry of entries) room.set(keyOf(entry), (room.get(keyOf(entry)) ?? 0) + (entry.count ?? 1));

  const [findings, accepted]: [Finding[], Finding[]] = [[], []];
  for (const found of report.findings) {
    const key = keyOf(entryOf(found, file));
    const left = room.get(key) ?? 0;
    if (left > 0) room.set(key, left - 1);
    (left > 0 ? accepted : findings).push(found);
  }

  for (const [position, entry] of entries.entries()) {
    const { kind = "", name = "", path = "", count = 1 } = entry;
    const unused = Math.min(count, room.get(keyOf(entry))!);
    if (unused === 0) continue;
    room.set(keyOf(entry), room.get(keyOf(entry))! - unused);
    const message =
      unused === count
        ? "this baseline entry no longer matches a finding: remove it"
        : `this baseline entry no longer matches ${count} findings: lower its count to ${count - unused}`;
    findings.push(
      finding("warning", placeOf(command, position), { kind, name, path, message, rule: "baseline" }),
    );
  }
  return { ...report, findings, accepted };
}

/** Leaves out all that moves when a file is edited elsewhere: lines, positions in lists, and counts of objects. */
function entryOf(found: Finding, baseline: string): Entry {
  // A change to a CRD is the same in whichever release's file or URL it is met.
  const isChange = found.breaks !== undefined;
  // What cannot be checked of a kind is reported once, in whichever file has the first of its objects.
  const isOfKind = /^(\d+ objects? not checked|only the API server can check)/.test(found.message);
  const isOnDisk = !isUrl(found.file) && !/^(<|git:)/.test(found.file);
  const stable = {
    ...found,
    file:
      isChange || isOfKind
        ? ""
        : isOnDisk
          ? relative(dirname(baseline), found.file).replaceAll(sep, "/")
          : found.file,
    path: found.path.replace(/\[\d+\]/g, "[]"),
    message: found.message
      .replace(/^\d+ objects? (?=not checked)/, "")
      .replace(/\bitem \d+:/, "an earlier item:"),
  };
  return Object.fromEntries(identifying.flatMap((field) => (stable[field] ? [[field, stable[field]]] : [])));
}

function keyOf(entry: Entry): string {
  // macOS may spell a file's name with separate accents, and Linux with joined ones.
  return identifying.map((field) => entry[field]?.normalize() ?? "").join("\0");
}

function write(
  file: string,
  command: Command,
  findings: readonly Finding[],
  earlier: readonly Baseline[],
): void {
  // A reason outlasts a change to the finding's wording or severity.
  const looseKeyOf = (entry: Entry): string => keyOf({ ...entry, severity: "", message: "" });
  const reasoned = earlier.flatMap(({ sections }) => sections[command] ?? []).filter(({ reason }) => reason);
  const reasons = new Map(
    reasoned.flatMap((one) => [keyOf, looseKeyOf].map((key) => [key(one), one.reason])),
  );

  const groups = new Map<string, { entry: Entry; count: number }>();
  for (const entry of findings.map((found) => entryOf(found, file)))
    groups.set(keyOf(entry), { entry, count: (groups.get(keyOf(entry))?.count ?? 0) + 1 });
  const entries = [...groups.keys()].sort().map((key) => {
    const { entry, count } = groups.get(key)!;
    return {
      ...entry,
      ...(count > 1 && { count }),
      reason: reasons.get(key) ?? reasons.get(looseKeyOf(entry)) ?? "",
    };
  });

  const sections = { ...(existsSync(file) && earlier.at(-1)?.sections), [command]: entries };
  const text = dump({ baselineVersion, ...sections }, { lineWidth: -1, noRefs: true, quoteStyle: "double" });
  try {
    mkdirSync(dirname(file), { recursive: true });
    writeFileSync(file, header + text.replace(/(?<!:)\n(?= {2}- |\w)/g, "\n\n"));
  } catch (error) {
    throw new InputError({ file }, `cannot be written: ${reasonOf(error)}`);
  }
}

const entriesSchema: Schema = {
  type: "array",
  nullable: true,
  items: {
    type: "object",
    required: ["severity", "message"],
    properties: {
      ...Object.fromEntries(identifying.map((field) => [field, { type: "string" }])),
      count: { type: "integer", minimum: 1 },
      reason: { type: "string", nullable: true },
    },
  },
};
const fileSchema: Schema = {
  type: "object",
  properties: Object.fromEntries(commands.map((name) => [name, entriesSchema])),
};

function read(file: string): Baseline {
  let text;
  try {
    text = readFile(file, false).text;
  } catch (error) {
    if (error instanceof InputError) throw error;
    throw new InputError({ file }, `cannot be read: ${reasonOf(error)}; --write-baseline makes one`);
  }
  const [document, ...more] = parseDocuments({ name: file, text });
  if (!document) return { sections: {}, placeOf: () => ({ file }) };

  const { baselineVersion: version, ...sections } = isRecord(document.value) ? document.value : {};
  if (typeof version !== "number" || more.length > 0)
    throw new InputError({ file }, "is not a baseline, which is one document with a baselineVersion");
  if (version > baselineVersion)
    throw new InputError({ file }, "was written by a newer crdkit; upgrade to read it");
  const [problem] = [...unknownFields(fileSchema, sections, []), ...structureProblems(fileSchema, sections)];
  if (problem) {
    const message = problem.message.replace(/is not in the schema.*?:/, "is not a field of a baseline:");
    throw new InputError(document.placeOf(problem.path), `${formatPath(problem.path)} ${message}`);
  }
  return { sections, placeOf: (command, position) => document.placeOf([command, position]) };
}
