import { diff, validate, type Finding } from "../../cli/index.js";
import { select } from "../../codegen/output/select.js";
import { readCrds } from "../../codegen/read/crds.js";
import { findSamples } from "./samples.js";

/** Whether the CRDs under a folder give no finding against themselves, and `validate` passes the samples there. */
export async function checkCommands(dir: string): Promise<boolean> {
  const selfDiff = await diff(dir, dir);
  print(`diff: ${selfDiff.summary} with themselves`, selfDiff.findings);

  const samples = await findSamples(dir, select(await readCrds([dir])));
  const files = [...new Set(samples.map(({ place }) => place.replace(/:\d+$/, "")))];
  const validation = await validate(files, { crds: [dir] });
  const errors = validation.findings.filter(({ severity }) => severity === "error");
  print(`validate: ${validation.summary}`, errors);

  return selfDiff.findings.length === 0 && errors.length === 0;
}

function print(summary: string, failures: readonly Finding[]): void {
  for (const { file, line, path, message } of failures)
    console.log(`FAILED: ${file}:${line}: ${path}: ${message}`);
  console.log(`${summary}; ${failures.length} failed`);
}
