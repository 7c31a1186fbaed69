import { select } from "../../codegen/output/select.js";
import { readCrds } from "../../codegen/read/crds.js";
import { ApiError } from "../../src/client/errors.js";
import { rulesLeftToServer } from "../../src/schema/cel/index.js";
import type { Descriptor } from "../../src/schema/kind.js";
import { formatPath } from "../../src/schema/problem.js";
import { validateObject } from "../../src/schema/validate.js";
import { runTrials, type Trial } from "./differential.js";
import type { Fields } from "./mutate.js";
import { reportTrials } from "./report.js";
import { findSamples, type Sample } from "./samples.js";
import { type Judge, namespace } from "./server.js";

const kindsAtOnce = 4;

/** Checks the samples under `dir`, and compares the validator with the server on `values` values for its CRDs. */
export async function checkValidation(
  judge: Judge,
  dir: string,
  values: number,
  seed: string,
): Promise<boolean> {
  const crds = await readCrds([dir]);
  const kinds: Descriptor[] = [];
  for (const crd of crds) {
    try {
      await judge.install(crd);
      kinds.push(...select([crd]));
    } catch (error) {
      if (!(error instanceof ApiError)) throw error;
      console.log(`Left out ${crd.name}, which the API server refuses: ${error.message.slice(0, 300)}`);
    }
  }
  const samples = await findSamples(dir, select(crds));
  const unchecked = kinds.flatMap(({ schema }) => rulesLeftToServer(schema));
  console.log(
    `${crds.length} CRDs, ${kinds.length} versions installed, ${unchecked.length} CEL rules left to the server`,
  );

  const trials: Trial[] = [];
  const waiting = kinds.values();
  const work = async (): Promise<void> => {
    for (const kind of waiting) {
      await judge.waitUntilServed(kind);
      const own = samples.filter((sample) => sample.kind === kind).map(({ value }) => value);
      trials.push(...(await runTrials(judge, kind, own, Math.ceil(values / kinds.length), seed)));
      if (process.stderr.isTTY) process.stderr.write(`${trials.length} values\r`);
    }
  };
  await Promise.all(Array.from({ length: kindsAtOnce }, work));

  const samplesPass = await checkSamples(judge, samples, kinds);
  return reportTrials(trials, values) && samplesPass;
}

/** A sample may be refused only if it is really invalid, which the server decides. */
async function checkSamples(
  judge: Judge,
  samples: readonly Sample[],
  installed: readonly Descriptor[],
): Promise<boolean> {
  let [invalid, wronglyRefused] = [0, 0];
  for (const { kind, value, place } of samples) {
    const [problem] = validateObject(kind, value);
    if (!problem) continue;
    const isInvalid = installed.includes(kind) && (await isRefusedWhole(judge, kind, value));
    if (isInvalid) invalid++;
    else wronglyRefused++;
    console.log(
      `${isInvalid ? "Invalid on the server too" : "FAILED"}: ${place}: ${formatPath(problem.path)}: ${problem.message}`,
    );
  }
  console.log(`${samples.length - invalid - wronglyRefused} of ${samples.length} samples validate`);
  return wronglyRefused === 0;
}

async function isRefusedWhole(judge: Judge, kind: Descriptor, sample: Fields): Promise<boolean> {
  const value = { ...sample, metadata: { ...sample.metadata, namespace, resourceVersion: undefined } };
  if (await judge.refusal(kind, "create", value)) return true;
  if (!kind.statusSubresource) return false;
  const stored = await judge.store(kind, {
    ...value,
    metadata: { name: `sample-${crypto.randomUUID()}` },
    status: undefined,
  });
  return (
    stored !== undefined &&
    (await judge.refusal(kind, "status", { ...stored, status: sample.status })) !== undefined
  );
}
