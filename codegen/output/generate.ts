import { join } from "node:path";
import { lockFileName } from "../../src/base/files.js";
import { InputError, type Notify } from "../../src/base/input-error.js";
import { jsonEqual } from "../../src/base/json.js";
import { checkOptions, type OptionNames } from "../../src/base/options.js";
import type { KindDefinition } from "../../src/crd/crd.js";
import { checkLists, checkNames } from "../arguments.js";
import { shellWord } from "../words.js";
import { planCrdFiles, writeCrdFiles, type CrdModuleOptions } from "./crd-files.js";
import { OutputFolder } from "./folder.js";
import { formatterFor } from "./formatter.js";
import { emptyLock, readLock, type Lock } from "./lock.js";
import { findOrigins, type Origins, type SourceRequest } from "./origins.js";
import { planOutput, type Plan } from "./plan.js";
import { identify, isSameSource } from "./suppliers.js";

export const defaultOut = "generated";

/** The options of `generate`. */
export interface GenerateOptions extends SourceRequest, CrdModuleOptions {
  /** The output folder. Default: `generated`. */
  readonly out?: string | undefined;
  /** Whether to trust the lock file's digests, and skip what they show to be current. Default: true. */
  readonly cache?: boolean | undefined;
  /** Gets remarks that do not stop the run, such as a skipped file. Default: they are dropped. */
  readonly onNotice?: Notify | undefined;
  /** Called before each file that has to be made. Default: nothing. */
  readonly onProgress?: ((done: number, total: number) => void) | undefined;
}

const optionNames: OptionNames<GenerateOptions> = {
  crds: true,
  crdModules: true,
  writeCrds: true,
  only: true,
  fromCluster: true,
  kubeConfig: true,
  forget: true,
  out: true,
  cache: true,
  onNotice: true,
  onProgress: true,
};

/** What `generate` did. */
export interface GenerateResult {
  /** Every version of every kind that the folder now holds, as `<apiVersion>/<kind>`. */
  readonly kinds: readonly string[];
  /** The files that were created or changed, relative to the folder. */
  readonly written: readonly string[];
  /** The files that were removed, relative to the folder. */
  readonly removed: readonly string[];
  /** How many CEL rules of the kinds made in this run only the API server can evaluate. */
  readonly rulesLeftToServer: number;
  /** With `crdModules`: the YAML files that were written and removed, from the working directory. */
  readonly crdFiles?: { readonly written: readonly string[]; readonly removed: readonly string[] };
}

/**
 * `crdkit gen`: adds the kinds of some sources to an output folder, and brings the rest of it up to date.
 * If it throws an `InputError`, the folder is as it was.
 */
export async function generate(options: GenerateOptions = {}): Promise<GenerateResult> {
  checkOptions("generate", options, optionNames);
  const { out = defaultOut, cache = true, onNotice: notify, onProgress } = options;
  const { crds, crdModules, writeCrds, only, fromCluster, forget } = options;
  checkNames("generate", { out, ...(writeCrds !== undefined && { writeCrds }) });
  checkLists("generate", { crds, crdModules, only, fromCluster, forget });

  const before = readLock(out);
  const { request, crdFiles } = await withCrdFiles(options, before ?? emptyLock, out);
  const origins = await findOrigins(request, before ?? emptyLock, { out, cache, notify });
  if (!forget?.length) requireSomethingReadable(origins, out);
  const plan = await planOutput(origins, before ?? emptyLock, { out, cache, onProgress });
  const rulesLeftToServer = await countRulesLeftToServer(plan.emitted);

  const { written, removed } = await carryOut(plan, before, out);
  if (notify) reportWhatWasKept(origins, plan, out, notify);
  return {
    kinds: [...origins.byKind.keys()],
    written,
    removed,
    rulesLeftToServer,
    ...(crdFiles && { crdFiles }),
  };
}

/** Writes the modules' CRDs. From there on, their files are sources like any other. */
async function withCrdFiles(
  options: GenerateOptions,
  lock: Lock,
  out: string,
): Promise<{ request: SourceRequest } & Pick<GenerateResult, "crdFiles">> {
  const { crds = [], crdModules = [], only = [], forget = [] } = options;
  if (crdModules.length > 0 && only.length > 0) {
    throw new InputError({ file: "--only" }, "picks kinds from --crd; run --crd-module by itself");
  }
  const files = await planCrdFiles(options, lock, out);
  if (files.length === 0) return { request: options };
  const crdFiles = await writeCrdFiles(files);
  const kept = files.filter(({ state }) => state !== "unneeded").map(({ path }) => path);
  const gone = crdFiles.removed.filter((path) =>
    lock.sources.some((source) => isSameSource(source, identify(path, out))),
  );
  return { request: { ...options, crds: [...crds, ...kept], forget: [...forget, ...gone] }, crdFiles };
}

function requireSomethingReadable({ suppliers }: Origins, out: string): void {
  if (suppliers.length === 0) {
    const fix = "name a source with --crd or --from-cluster, or another folder with --out";
    throw new InputError({ file: out }, `has no recorded sources to regenerate from; ${fix}`);
  }
  const failure = suppliers.find((supplier) => supplier.failure)?.failure;
  if (failure && suppliers.every(({ unread }) => unread !== undefined)) throw failure;
}

async function carryOut(
  { changes, lock }: Plan,
  before: Lock | undefined,
  out: string,
): Promise<Pick<GenerateResult, "written" | "removed">> {
  const texts = new Map(changes.flatMap(({ path, text }) => (text === undefined ? [] : [[path, text]])));
  const written = [...texts.keys()].sort();
  const removed = changes.filter(({ state }) => state === "unneeded").map(({ path }) => path);

  if (!jsonEqual(lock, before)) {
    const { format } = await formatterFor(join(out, lockFileName));
    // It goes last, so that a run that is killed half-way is finished by the next one.
    texts.set(lockFileName, await format(`${JSON.stringify(lock, undefined, 2)}\n`));
  }
  if (!jsonEqual(readLock(out), before)) {
    throw new InputError({ file: out }, "was changed by another `crdkit gen` meanwhile; run this one again");
  }
  new OutputFolder(out).replace(texts, removed);
  return { written, removed };
}

function reportWhatWasKept({ suppliers }: Origins, { changes }: Plan, out: string, notify: Notify): void {
  for (const { failure, name } of suppliers) {
    const fix = `its output is kept, and \`--forget ${shellWord(name)}\` drops it`;
    if (failure) notify(failure, `${failure.reason}; ${fix}`);
  }
  // A run without sources is meant to bring everything up to date, but it contacts no cluster.
  const fromCluster = suppliers.filter(({ entry }) => entry.type === "cluster").map(({ name }) => name);
  if (fromCluster.length > 0 && !suppliers.some(({ named }) => named)) {
    const flag = `--from-cluster ${fromCluster.map(shellWord).join(" ")}`;
    notify({ file: out }, `keeps what came from a cluster as it is; \`${flag}\` reads that again`);
  }
  for (const { path, state, text, supplier } of changes) {
    if (text !== undefined || !supplier) continue;
    notify({ file: join(out, path) }, `is ${state}, but ${supplier.unread}; name its source again`);
  }
}

async function countRulesLeftToServer(definitions: readonly KindDefinition[]): Promise<number> {
  if (definitions.length === 0) return 0;
  const { rulesLeftToServer } = await import("../../src/schema/cel/index.js");
  return definitions.flatMap(({ schema }) => rulesLeftToServer(schema)).length;
}
