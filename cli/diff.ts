import { checkLists, checkNames } from "../codegen/arguments.js";
import { withBaseline, type BaselineOptions } from "../codegen/check/baseline.js";
import { changeFinding, compareCrds } from "../codegen/check/crd-changes.js";
import type { Report } from "../codegen/check/findings.js";
import { isSkipped, sharedOptionNames, type InputOptions } from "../codegen/check/options.js";
import { readCrds, readEarlierCrds } from "../codegen/read/crds.js";
import { requireOnePipe } from "../codegen/read/sources.js";
import { counted } from "../codegen/words.js";
import { checkOptions } from "../src/base/options.js";
import type { Crd } from "../src/crd/crd.js";

/** The options of `diff`. */
export interface DiffOptions extends BaselineOptions, InputOptions {
  /** A file that default-exports an `Operator`. Only what breaks it is then an error. Default: none. */
  readonly operator?: string | undefined;
}

/**
 * `crdkit diff`: finds what breaks when the CRDs of one source are replaced by those of another. A change that
 * may or may not break a client is a warning, and one that cannot is not reported.
 */
export async function diff(oldSource: string, newSource: string, options: DiffOptions = {}): Promise<Report> {
  checkOptions("diff", options, { ...sharedOptionNames, operator: true });
  checkNames("diff", { oldSource, newSource });
  checkLists("diff", { exclude: options.exclude, skip: options.skip });
  requireOnePipe([oldSource, newSource]);
  return withBaseline("diff", options, () => compareSources(oldSource, newSource, options));
}

async function compareSources(oldSource: string, newSource: string, options: DiffOptions): Promise<Report> {
  const { exclude, skip, onNotice: notify } = options;
  const isWanted = ({ versions }: Crd): boolean =>
    !versions.some(({ definition }) => isSkipped(definition, skip));
  const before = (await readEarlierCrds(oldSource, notify, exclude)).filter(isWanted);
  const after = await readCrds([newSource], notify, exclude);
  const changes = compareCrds(before, after);
  const summary = `Compared ${counted(before.length, "CRD")}`;
  if (options.operator === undefined)
    return { findings: changes.map((change) => changeFinding(change)), summary };

  const { loadOperator } = await import("./load.js");
  const operator = await loadOperator(options.operator);
  const { operatorFindings } = await import("../codegen/check/operator/findings.js");
  const findings = await operatorFindings(options.operator, operator, before, after, changes);
  return { findings, summary: `${summary} for ${options.operator}` };
}
