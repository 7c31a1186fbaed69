import { checkOptions } from "../../base/options.js";
import { toError } from "../../base/to-error.js";
import { Client } from "../../client/client.js";
import { newNamespace } from "../new-namespace.js";
import type { CrashTestOptions, CrashTestResult } from "./options.js";
import { compare, type Snapshot } from "./snapshot.js";
import { Trial, type CrashPoint, type Lag, type Outcome } from "./trial.js";
import { Workloads } from "./workloads.js";

type StepCrash = CrashPoint & { readonly step: string };
type StepLag = Lag & { readonly step: string };

/**
 * Runs a scenario once cleanly, and then again for each write that the operator made: once with a crash
 * just before it, and once with a crash just after. Each step must end as it did in the clean run, and an
 * operator that is restarted then must write nothing. Rejects with the first crash for which that fails.
 * With `laggingWatches` it then does the same for each kind whose watch could lag in each step.
 */
export async function crashTest(options: CrashTestOptions): Promise<CrashTestResult> {
  checkOptions("crashTest", options, {
    kubeConfig: true,
    operator: true,
    operatorKubeConfig: true,
    steps: true,
    outside: true,
    ignore: true,
    writesOnRestart: true,
    laggingWatches: true,
    timeout: true,
    logger: true,
  });
  if (!options.kubeConfig) throw new TypeError("crashTest needs the kubeconfig of a test cluster.");
  const client = new Client({ kubeConfig: options.kubeConfig });
  try {
    const clean = await record(options, client);
    const points = [...clean].flatMap(([step, { writes }]) =>
      writes.flatMap((_, i) => (["before", "after"] as const).map((when) => ({ step, when, write: i + 1 }))),
    );
    if (points.length === 0) {
      throw new Error(
        "The operator wrote nothing, so there is nowhere to crash. Do the steps use `namespace`?",
      );
    }
    const crashes: string[] = [];
    for (const point of points) {
      const crash = await replay(options, client, clean, point);
      if (crash !== undefined) crashes.push(crash);
    }
    const result = { crashes, unreached: points.length - crashes.length };
    if (!options.laggingWatches) return result;

    const lags: string[] = [];
    for (const lag of lagsIn(clean)) lags.push(await replayLagging(options, client, clean, lag));
    return { ...result, lags };
  } finally {
    await client.close();
  }
}

async function record(options: CrashTestOptions, client: Client): Promise<Map<string, Outcome>> {
  const outcomes = new Map<string, Outcome>();
  await playSteps(
    options,
    client,
    () => "Without any crash",
    async (trial, step) => {
      const outcome = await trial.step(options.steps[step]!);
      outcomes.set(step, outcome);
      await checkRestart(options, trial, outcome.snapshot);
    },
  );
  return outcomes;
}

/** Resolves to the crash in words, unless the replay never got to that write. */
async function replay(
  options: CrashTestOptions,
  client: Client,
  clean: ReadonlyMap<string, Outcome>,
  point: StepCrash,
): Promise<string | undefined> {
  const describe = ({ crashedAt }: Trial): string | undefined =>
    crashedAt && `${point.when} write ${point.write} of step "${point.step}" (${crashedAt})`;
  const cause = (trial: Trial): string =>
    trial.crashedAt ? `With a crash ${describe(trial)}` : "In a second run without any crash";

  const trial = await playSteps(options, client, cause, async (trial, step) => {
    const crashes = step === point.step;
    const { snapshot } = await trial.step(options.steps[step]!, crashes ? point : undefined);
    checkSame(options, clean.get(step)!.snapshot, snapshot, "the result differs from the clean run's");
    if (crashes) await checkRestart(options, trial, snapshot);
  });
  return describe(trial);
}

/** The watch of a kind that does not change in a step has nothing to lag behind. */
function lagsIn(clean: ReadonlyMap<string, Outcome>): StepLag[] {
  return [...clean].flatMap(([step, { changed }]) =>
    changed.flatMap((resource) => [false, true].map((restart) => ({ step, resource, restart }))),
  );
}

/** Resolves to the lag in words. */
async function replayLagging(
  options: CrashTestOptions,
  client: Client,
  clean: ReadonlyMap<string, Outcome>,
  lag: StepLag,
): Promise<string> {
  const restart = lag.restart ? ", and a restart before it caught up" : "";
  const description = `the watch of ${lag.resource} lagging in step "${lag.step}"${restart}`;
  let lagged = false;
  const cause = (): string => (lagged ? `With ${description}` : "In a second run without any lag");

  await playSteps(options, client, cause, async (trial, step) => {
    const [act, expected] = [options.steps[step]!, clean.get(step)!];
    lagged ||= step === lag.step;
    const { snapshot, recreated } = await (step === lag.step ? trial.laggingStep(act, lag) : trial.step(act));
    const lines = [
      ...compare(expected.snapshot, snapshot, options.ignore ?? []),
      ...recreated
        .filter((name) => !expected.recreated.includes(name))
        .map((name) => `${name} was deleted and made again, but the clean run kept it`),
    ];
    if (lines.length > 0) fail("the result differs from the clean run's", lines);
  });
  return description;
}

/** Plays each step in a new namespace, and puts any failure into words that begin with `cause`. */
async function playSteps(
  options: CrashTestOptions,
  client: Client,
  cause: (trial: Trial) => string,
  play: (trial: Trial, step: string) => Promise<void>,
): Promise<Trial> {
  const namespace = await newNamespace(client, "crash-test-");
  const workloads = await Workloads.find(client, namespace);
  const trial = new Trial(options, { namespace, client }, workloads);
  let stage = "the start";
  try {
    await trial.restart();
    for (const step of Object.keys(options.steps)) {
      stage = `step "${step}"`;
      await play(trial, step);
    }
    return trial;
  } catch (error) {
    const lines = [
      `${cause(trial)}, ${stage} went wrong: ${toError(error).message}`,
      ...(trial.lastFailure ? [`Along the way, ${trial.lastFailure}`] : []),
      `The run's objects are in namespace ${namespace}.`,
    ];
    throw new Error(lines.join("\n"), { cause: error });
  } finally {
    await trial.end();
  }
}

async function checkRestart(options: CrashTestOptions, trial: Trial, before: Snapshot): Promise<void> {
  const { snapshot, writes } = await trial.restart();
  checkSame(options, before, snapshot, "a restart of the settled operator changed the result");
  if (writes.length > 0 && !options.writesOnRestart)
    fail("the settled operator wrote again when it was restarted (`writesOnRestart` allows that)", writes);
}

function checkSame(
  { ignore = [] }: CrashTestOptions,
  expected: Snapshot,
  actual: Snapshot,
  complaint: string,
): void {
  const lines = compare(expected, actual, ignore);
  if (lines.length > 0) fail(complaint, lines);
}

function fail(complaint: string, lines: readonly string[]): never {
  throw new Error([`${complaint}.`, ...lines].join("\n  "));
}
