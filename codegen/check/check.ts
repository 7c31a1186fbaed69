import { join } from "node:path";
import { lockFileName } from "../../src/base/files.js";
import { InputError } from "../../src/base/input-error.js";
import { checkOptions } from "../../src/base/options.js";
import { checkLists, checkNames } from "../arguments.js";
import { planCrdFiles, type CrdFile } from "../output/crd-files.js";
import { looksGenerated, OutputFolder } from "../output/folder.js";
import { defaultOut, type GenerateOptions } from "../output/generate.js";
import { kindOfKey, readLock, type Lock } from "../output/lock.js";
import { findOrigins } from "../output/origins.js";
import { planOutput, type Change } from "../output/plan.js";
import type { Supplier } from "../output/suppliers.js";
import { counted, countedKinds } from "../words.js";
import { finding, type Finding, type Report } from "./findings.js";
import { genCommand, regenerateCommand } from "./gen-command.js";

/** The options of `check`. */
export interface CheckOptions extends Pick<
  GenerateOptions,
  "out" | "crdModules" | "writeCrds" | "cache" | "kubeConfig" | "onNotice" | "onProgress"
> {
  /** Whether to compare with the installed CRDs as well. Default: true if `kubeConfig` is given. */
  readonly cluster?: boolean | undefined;
}

/** `crdkit check`: finds generated code that is missing, edited, left over or out of date. It writes nothing. */
export async function check(options: CheckOptions = {}): Promise<Report> {
  checkOptions("check", options, {
    out: true,
    crdModules: true,
    writeCrds: true,
    cache: true,
    cluster: true,
    kubeConfig: true,
    onNotice: true,
    onProgress: true,
  });
  const { out = defaultOut, cache = true, onNotice: notify, onProgress } = options;
  const { cluster = options.kubeConfig !== undefined } = options;
  const { crdModules = [], writeCrds } = options;
  checkNames("check", { out, ...(writeCrds !== undefined && { writeCrds }) });
  checkLists("check", { crdModules });
  const moduleFlags = [
    ...(crdModules.length > 0 ? ["--crd-module", ...crdModules] : []),
    ...(writeCrds === undefined ? [] : ["--write-crds", writeCrds]),
  ];
  const lock = readLock(out);
  if (!lock) {
    const flags = moduleFlags.length > 0 ? moduleFlags : ["--crd", "SOURCE"];
    const fix = `run \`${genCommand(out, ...flags)}\`, or name the generated folder with --out`;
    throw new InputError({ file: join(out, lockFileName) }, `does not exist; ${fix}`);
  }

  const crdFiles = await planCrdFiles(options, lock, out);
  const outdated = crdFiles.flatMap((file) => crdFileFinding(file, genCommand(out, ...moduleFlags)));
  // The classes come from these files, so there is nothing sound to compare them with yet.
  if (outdated.length > 0)
    return { findings: outdated, summary: `Checked ${counted(crdFiles.length, "CRD file")}` };

  const origins = await findOrigins({ crds: crdFiles.map(({ path }) => path) }, lock, { out, cache, notify });
  const plan = await planOutput(origins, lock, { out, cache, onProgress });

  const unread = origins.suppliers.filter(({ unread }) => unread !== undefined);
  const findings = [
    ...plan.changes.map((change) => fileFinding(change, out, cache)),
    ...unlistedFiles(lock, plan.lock, out, cache),
    ...unread.filter(({ entry }) => !cluster || entry.type !== "cluster").map((one) => notCompared(one, out)),
  ];
  if (cluster) {
    const { driftFindings } = await import("./drift.js");
    findings.push(...(await driftFindings(origins, out, options)));
  }
  const against = cluster ? " and the cluster" : "";
  return { findings, summary: `Checked ${countedKinds([...origins.byKind.keys()])} in ${out}${against}` };
}

const states: Readonly<Record<Change["state"], string>> = {
  missing: "is missing",
  edited: "was edited after it was generated",
  stale: "is out of date",
  unneeded: "is left over: no source needs it any more",
};

function crdFileFinding({ path, state }: CrdFile, command: string): Finding[] {
  return state === "current"
    ? []
    : [finding("error", { file: path }, { message: `${states[state]}; run \`${command}\`` })];
}

function fileFinding({ path, state, key, supplier }: Change, out: string, cache: boolean): Finding {
  const command = regenerateCommand(out, supplier, cache);
  const kind = key === undefined ? "" : kindOfKey(key).kind;
  return finding(
    "error",
    { file: join(out, path) },
    { kind, message: `${states[state]}; run \`${command}\`` },
  );
}

/** Generated files that the lock file does not list, as after a merge that took only one side of it. */
function unlistedFiles(lock: Lock, planned: Lock, out: string, cache: boolean): Finding[] {
  const folder = new OutputFolder(out);
  const unlisted = folder
    .kindFiles()
    .filter((path) => !(path in lock.files) && looksGenerated(folder.read(path) ?? ""));
  return unlisted.map((path) => {
    const fix =
      path in planned.files
        ? `run \`${regenerateCommand(out, undefined, cache)}\``
        : "delete it, or name its source to `crdkit gen`";
    return finding(
      "error",
      { file: join(out, path) },
      { message: `is left over: ${lockFileName} does not list it; ${fix}` },
    );
  });
}

/** A file that is gone will not come back by itself, so it fails the check. A server may. */
function notCompared({ entry, name, unread }: Supplier, out: string): Finding {
  const kinds = [...new Set(Object.keys(entry.kinds).map((key) => kindOfKey(key).kind))].join(", ");
  const fixes = {
    path: `restore it, name its new place with --crd, or run \`${genCommand(out, "--forget", name)}\``,
    url: "check again when it answers, or generate from a copy in the repository",
    stream: "generate from a file to have it compared",
    cluster: "add --cluster",
  };
  const message = `could not compare ${kinds} with the source: ${unread}; ${fixes[entry.type]}`;
  return finding(entry.type === "path" ? "error" : "warning", { file: join(out, lockFileName) }, { message });
}
