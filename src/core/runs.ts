import { isRecord } from "../base/json.js";
import { toError } from "../base/to-error.js";
import { findStatusField } from "../handlers/define.js";
import type { Definition } from "../handlers/definition.js";
import type { Waiting } from "../handlers/errors.js";
import { InvalidResultError, toOperations, type Operation } from "../schema/status/operations.js";
import type { HandlerRecord } from "./annotation.js";
import { runFailed } from "./failures.js";
import { digestFields, seenRecord } from "./fields.js";
import { addToRecord, forgetRuns, nextState, withHandler, withTurn } from "./next.js";
import { addResult, refuseResult } from "./results.js";
import {
  handlerState,
  recordOf,
  type Failure,
  type LastRun,
  type ObjectState,
  type Result,
  type RunStart,
} from "./state.js";
import { recurs, traitsOf } from "./traits.js";

export type Ending = { readonly value: unknown } | { readonly error: Error } | { readonly waiting: Waiting };

export interface EndedRun extends RunStart {
  /** It was asked to stop early. If it then throws, that is no failure. */
  readonly interrupted: boolean;
  /** From `requeueAfter`. */
  readonly requeueDelay: number | undefined;
}

/** The number of the attempt that a run would be now. */
export function nextAttempt(state: ObjectState, handler: Definition): number {
  const { last, changedPaths } = handlerState(state, handler);
  return last && last.outcome !== "failed" && !changedPaths ? last.attempts + 1 : 1;
}

/** The time that a run of a timer with `cron` would stand for. A run that is unfinished keeps its own. */
export function scheduledTimeOf(state: ObjectState, handler: Definition, now: number): number | undefined {
  const { last } = handlerState(state, handler);
  return last?.outcome === "waiting" || last?.outcome === "retrying"
    ? last.scheduledTime
    : handler.schedule?.latest(now);
}

export function runStarted(state: ObjectState, handler: Definition, scheduled: boolean): ObjectState {
  const { turn } = state;
  const started = withHandler(state, handler, {
    running: true,
    changedPaths: undefined,
    onlyRecorded: false,
    cause: undefined,
    wrote: undefined,
  });
  return withTurn(started, {
    ran: [...turn.ran, handler],
    scheduled: scheduled && turn.scheduled !== false,
    refreshed: false,
  });
}

export function runEnded(before: ObjectState, ended: EndedRun, ending: Ending, now: number): ObjectState {
  const { handler, object, attempt, cause, scheduledTime, interrupted, requeueDelay } = ended;
  const run = { handler, object, attempt, cause, scheduledTime };
  const state = withHandler(before, handler, { running: false });
  if (interrupted && !("value" in ending)) return state;
  if (handlerState(before, handler).running === "in vain") return forgetRuns(state, handler);
  if ("error" in ending) return runFailed(state, run, ending.error, now);
  if ("waiting" in ending) return runWaited(state, run, ending.waiting, now);

  const success = requeueDelay === undefined || recurs(handler) || traitsOf(handler).stage === "events";
  const delay = Math.min(requeueDelay ?? Infinity, handler.every ?? Infinity);
  const last = success
    ? lastRun(run, "succeeded", "it has succeeded", now, delay)
    : lastRun(run, "waiting", "it asked to run again", now, delay);
  const finished = withHandler(state, handler, success ? { last, steps: undefined } : { last });
  const result = resultOf(run, [], success, success ? successRecord(run) : undefined);
  try {
    const stored = addResult(
      finished,
      { ...result, operations: toOperations(ending.value, handler.into) },
      now,
    );
    // A daemon that was stopped starts afresh when it is wanted again.
    return interrupted && traitsOf(handler).background ? forgetRuns(stored, handler) : stored;
  } catch (thrown) {
    const deletes = traitsOf(handler).stage === "terminating";
    return deletes
      ? refuseResult(finished, result, toError(thrown), now)
      : runFailed(state, run, toError(thrown), now);
  }
}

function runWaited(before: ObjectState, run: RunStart, waiting: Waiting, now: number): ObjectState {
  const { handler, attempt } = run;
  const { message, delay, status } = waiting;
  // A raw event does not come again.
  if (traitsOf(handler).stage === "events") return runFailed(before, run, waiting, now);
  const streak = handlerState(before, handler).last?.streak ?? 0;
  const last = {
    ...lastRun(run, "waiting", message, now, Math.min(delay, handler.every ?? Infinity)),
    attempts: attempt - 1,
    streak,
  };
  // One that runs again at once is paced like one that writes.
  const state = withTurn(withHandler(before, handler, { last }), { wrote: before.turn.wrote || delay === 0 });
  try {
    const isFields =
      isRecord(status) &&
      Object.keys(status).every((field) => findStatusField(state.kind.descriptor.schema, field));
    const operations = toOperations(status, isFields ? undefined : handler.into);
    return operations.length > 0 ? addResult(state, resultOf(run, operations, false, undefined), now) : state;
  } catch (thrown) {
    return runFailed(before, run, toError(thrown), now);
  }
}

/**
 * The first failure has been reported, and `value` is what `onError` made of it.
 * @param hasReads What a tracked read said cannot be checked after a restart, so such a failure is not stored.
 */
export function failureHandled(
  before: ObjectState,
  value: unknown,
  hasReads: boolean,
  now: number,
): ObjectState {
  const [failure, ...failures] = before.failures;
  const state = nextState(before, { failures });
  if (!failure || failure.dropped || state.phase === "gone") return state;
  const record = failureRecord(failure, hasReads);
  const result = resultOf(failure.run, [], false, record);
  try {
    const operations = toOperations(value);
    return record || operations.length > 0 ? addResult(state, { ...result, operations }, now) : state;
  } catch (thrown) {
    return nextState(state, {
      failures: [{ ...failure, error: toError(thrown), dropped: "onError failed" }, ...failures],
    });
  }
}

/** The steps that earlier attempts at the same job have finished. */
export function finishedSteps(state: ObjectState, run: RunStart): readonly string[] {
  const record = storesSteps(state, run)
    ? recordOf(state, run.handler)
    : handlerState(state, run.handler).steps;
  return record?.steps && record.stepsFor === jobOf(run) ? record.steps : [];
}

export function stepFinished(state: ObjectState, run: RunStart, id: string): ObjectState {
  const job = jobOf(run);
  const steps = { steps: [...finishedSteps(state, run), id], ...(job !== undefined && { stepsFor: job }) };
  return storesSteps(state, run)
    ? addToRecord(state, run.handler, steps)
    : withHandler(state, run.handler, { steps });
}

function storesSteps({ phase }: ObjectState, { handler }: RunStart): boolean {
  return traitsOf(handler).stores === "progress" && phase !== "gone";
}

/** Creation and deletion happen once. For the other handlers, a new input is a new job. */
function jobOf({ handler, object, scheduledTime }: RunStart): string | undefined {
  const { reruns, stores } = traitsOf(handler);
  if (scheduledTime !== undefined) return String(scheduledTime);
  return reruns === "never" && stores === "progress" ? undefined : digestFields(handler.fields, object);
}

function successRecord({ handler, object, scheduledTime }: RunStart): HandlerRecord | undefined {
  const { stores, reruns } = traitsOf(handler);
  if (scheduledTime !== undefined) return { scheduledAt: scheduledTime };
  if (stores !== "progress") return undefined;
  return reruns === "each change" ? seenRecord(handler, object) : { done: true };
}

function failureRecord({ run, error, dueAt }: Failure, hasReads: boolean): HandlerRecord | undefined {
  const { handler, object, scheduledTime } = run;
  if (dueAt !== undefined) return undefined;
  const failed = digestFields(handler.fields, object);
  if (scheduledTime !== undefined) return { scheduledAt: scheduledTime, failed };
  // A new build may fix an invalid result.
  const lasts = !hasReads && !(error instanceof InvalidResultError);
  return lasts && traitsOf(handler).stores === "progress" ? { failed } : undefined;
}

function resultOf(
  run: RunStart,
  operations: readonly Operation[],
  success: boolean,
  record: HandlerRecord | undefined,
): Result {
  return { run, operations, generation: run.object.metadata.generation, success, record };
}

function lastRun(
  { scheduledTime }: RunStart,
  outcome: LastRun["outcome"],
  reason: string,
  now: number,
  delay: number,
): LastRun {
  const dueAt = delay === Infinity ? undefined : now + delay;
  return { outcome, reason, endedAt: now, dueAt, attempts: 0, streak: 0, outage: false, scheduledTime };
}
