import { doubling, type BackoffRange } from "../base/backoff.js";
import { isOutage } from "../client/errors.js";
import { PermanentError, TemporaryError } from "../handlers/errors.js";
import { InvalidResultError } from "../schema/status/operations.js";
import { nextState, withHandler, withTurn } from "./next.js";
import { handlerState, type LastRun, type ObjectState, type RunStart } from "./state.js";
import { traitsOf } from "./traits.js";

const refusalBackoff = { initial: 200, max: 30_000 };
/** Short, so that work resumes soon. It is the engine's retry line that spares the server. */
const outageBackoff = { initial: 200, max: 2_000 };
/** A change may be what a failing handler needs, so it cuts the back-off short, but only down to these. */
const afterFieldChange = { initial: 100, max: 1_000 };
const afterOtherChange = { initial: 100, max: 5_000 };

export function runFailed(state: ObjectState, run: RunStart, error: Error, now: number): ObjectState {
  const { handler, attempt } = run;
  const hopeless = error instanceof PermanentError || error instanceof InvalidResultError;
  // Giving up on a delete handler would leave either the object stuck or its clean-up undone.
  const final = (hopeless || attempt > handler.retries) && traitsOf(handler).stage !== "terminating";
  const asked = error instanceof TemporaryError ? error.delay : undefined;
  const dueAt = final ? undefined : now + (asked ?? delay(state, attempt, handler.backoff));
  const last: LastRun = {
    outcome: final ? "failed" : "retrying",
    reason: error.message,
    endedAt: now,
    dueAt,
    attempts: attempt,
    streak: (handlerState(state, handler).last?.streak ?? 0) + 1,
    outage: isOutage(error),
    scheduledTime: run.scheduledTime,
  };
  return nextState(withHandler(state, handler, { last }), {
    failures: [...state.failures, { run, error, dueAt }],
  });
}

/** The earliest time at which a change runs a failed handler again. After a first failure that is at once. */
export function earliestRerun({ streak, endedAt }: LastRun, fieldChanged: boolean): number {
  return streak < 2
    ? endedAt
    : endedAt + doubling(streak - 1, fieldChanged ? afterFieldChange : afterOtherChange, 0);
}

/** One of the runtime's own requests has failed, which ends the turn. */
export function requestFailed(state: ObjectState, error: Error, now: number): ObjectState {
  const failures = (state.retry?.failures ?? 0) + 1;
  const outage = isOutage(error);
  const at = now + delay(state, failures, outage ? outageBackoff : refusalBackoff);
  return nextState(withTurn(state, { end: "failed" }), {
    retry: { failures, at, outage, reason: error.message },
  });
}

/** The uid is random, so it serves as jitter. */
function delay({ object }: ObjectState, failures: number, range: BackoffRange): number {
  return doubling(failures, range, (parseInt(object.metadata.uid.slice(0, 4), 16) || 0) / 0x10000);
}
