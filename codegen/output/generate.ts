import { join } from "node:path";
import { lockFileName } from "../../src/base/files.js";
import { InputError, type Notify } from "../../src/base/input-error.js";
import { jsonEqual } from "../../src/base/json.js";
import { checkOptions, type OptionNames } from "../../src/base/options.js";
import type { KindDefinition } from "../../src/crd/crd.js";
import { checkLists, checkNames } from "../arguments.js";
import { shellWord } from "../words.js";
import { OutputFolder } from "./folder.js";
import { formatterFor } from "./formatter.js";
import { emptyLock, readLock, type Lock } from "./lock.js";
import { findOrigins, type Origins, type SourceRequest } from "./origins.js";
import { planOutput, type Plan } from "./plan.js";

export const defaultOut = "generated";

/** The options of `generate`. */
export interface GenerateOptions extends SourceRequest {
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
}

/**
 * `crdkit gen`: adds the kinds of some sources to an output folder, and brings the rest of it up to date.
 * If it throws an `InputError`, the folder is as it was.
 */
export async function generate(options: GenerateOptions = {}): Promise<GenerateResult> {
  checkOptions("generate", options, optionNames);
  const { out = defaultOut, cache = true, onNotice: notify, onProgress } = options;
  const { crds, only, fromCluster, forget } = options;
  checkNames("generate", { out });
  checkLists("generate", { crds, only, fromCluster, forget });

  const before = readLock(out);
  const origins = await findOrigins(options, before ?? emptyLock, { out, cache, notify });
  if (!forget?.length) requireSomethingReadable(origins, out);
  const plan = await planOutput(origins, before ?? emptyLock, { out, cache, onProgress });
  const rulesLeftToServer = await countRulesLeftToServer(plan.emitted);

  const { written, removed } = await carryOut(plan, before, out);
  if (notify) reportWhatWasKept(origins, plan, out, notify);
  return { kinds: [...origins.byKind.keys()], written, removed, rulesLeftToServer };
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
