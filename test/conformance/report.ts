import { mkdtempSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { agrees, describeTrial, type Trial } from "./differential.js";

const requiredAgreement = 0.999;
/** A run that is nearly all valid values, or all invalid ones, proves little. */
const leastShare = 0.2;

function tally(trials: readonly Trial[]) {
  const valid = trials.filter(({ refusal }) => refusal === undefined);
  const invalid = trials.filter(({ refusal }) => refusal !== undefined);
  return {
    values: trials.length,
    valid: valid.length,
    invalid: invalid.length,
    "valid, but refused": valid.filter((trial) => !agrees(trial)).length,
    "invalid, but passed": invalid.filter((trial) => !agrees(trial)).length,
  };
}

/** Prints the outcome of a differential run, and says whether it meets the bar. */
export function reportTrials(trials: readonly Trial[], leastValues: number): boolean {
  const disagreements = trials.filter((trial) => !agrees(trial));
  for (const trial of disagreements.slice(0, 30)) console.log(describeTrial(trial));
  if (disagreements.length > 0) {
    const file = join(mkdtempSync(join(tmpdir(), "crdkit-conformance-")), "disagreements.json");
    writeFileSync(
      file,
      JSON.stringify(
        disagreements.map(({ kind, ...rest }) => rest),
        undefined,
        2,
      ),
    );
    console.log(`The values are in ${file}`);
  }

  const all = tally(trials);
  const rows = ["create", "update", "status"].map((write) => [
    write,
    tally(trials.filter((trial) => trial.write === write)),
  ]);
  console.table({ ...Object.fromEntries(rows), all });
  const rules = trials.flatMap(({ problems }) => [...new Set(problems.map(({ rule }) => rule))]);
  const counts = [...new Set(rules)]
    .sort()
    .map((rule) => `${rule} ${rules.filter((other) => other === rule).length}`);
  console.log(`Values refused, by rule: ${counts.join(", ")}`);

  const agreement = 1 - disagreements.length / trials.length;
  console.log(`Agreement with the API server: ${(100 * agreement).toFixed(2)}%`);
  if (Math.min(all.valid, all.invalid) < leastShare * all.values)
    console.log("Warning: the values were one-sided");
  const failures = [
    all.values < leastValues && `fewer than ${leastValues} values were tried`,
    all["valid, but refused"] > 0 && "a valid value was refused",
    agreement < requiredAgreement && `agreement is below ${100 * requiredAgreement}%`,
  ].filter(Boolean);
  for (const failure of failures) console.log(`FAILED: ${failure}`);
  return failures.length === 0;
}
