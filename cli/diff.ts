import { checkNames } from "../codegen/arguments.js";
import { changeFinding, compareCrds } from "../codegen/check/crd-changes.js";
import type { Report } from "../codegen/check/findings.js";
import { readCrds } from "../codegen/read/crds.js";
import { requireOnePipe } from "../codegen/read/sources.js";
import { counted } from "../codegen/words.js";
import type { Notify } from "../src/base/input-error.js";
import { checkOptions } from "../src/base/options.js";

/** The options of `diff`. */
export interface DiffOptions {
  /** A file that default-exports an `Operator`. Only what breaks it is then an error. Default: none. */
  readonly operator?: string | undefined;
  /** Gets remarks that are not findings, such as a skipped file. Default: they are dropped. */
  readonly onNotice?: Notify | undefined;
}

/**
 * `crdkit diff`: finds what breaks when the CRDs of one source are replaced by those of another. A change that
 * may or may not break a client is a warning, and one that cannot is not reported.
 */
export async function diff(oldSource: string, newSource: string, options: DiffOptions = {}): Promise<Report> {
  checkOptions("diff", options, { operator: true, onNotice: true });
  checkNames("diff", { oldSource, newSource });
  requireOnePipe([oldSource, newSource]);
  const before = await readCrds([oldSource], options.onNotice);
  const after = await readCrds([newSource], options.onNotice);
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
