import { isNamespaceTerminating } from "../../client/errors.js";
import { updateDetails } from "../../core/fields.js";
import type { RunEffect } from "../../core/plan.js";
import { nextAttempt, scheduledTimeOf, type Ending } from "../../core/runs.js";
import { handlerState, recordOf } from "../../core/state.js";
import { traitsOf } from "../../core/traits.js";
import type { Worker } from "../worker.js";
import { inTerminatingNamespace } from "./apply.js";
import { contextOf } from "./context.js";
import { Control } from "./control.js";
import { pruneChildren } from "./prune.js";
import { reportSuccesses } from "./report.js";
import { Run } from "./run.js";
import { writeSoon } from "./write.js";

const runsRemembered = 8;

/** Runs a handler, and tells the core how that ended. It does not wait for a daemon, and never rejects. */
export function runHandler(
  worker: Worker,
  { handler, cause, scheduled, event }: RunEffect,
): Promise<void> | void {
  const { state } = worker;
  const { needs, reruns, background } = traitsOf(handler);
  const run = new Run(worker, {
    handler,
    object: event?.object ?? state.projected,
    attempt: nextAttempt(state, handler),
    cause,
    scheduledTime: scheduledTimeOf(state, handler, worker.now),
  });
  const details =
    needs === "a change"
      ? updateDetails(handler, run.object, recordOf(state, handler).old)
      : event
        ? { type: event.type }
        : run.scheduledTime === undefined
          ? undefined
          : { scheduledTime: new Date(run.scheduledTime) };

  if (event) worker.dispatch({ type: "eventTaken" });
  worker.dispatch({ type: "runStarted", handler, scheduled });
  const loadedBefore = worker.readsSoFar(handler)?.beginRun();
  if (reruns === "any input" && handler.owns.length > 0) worker.readsOf(handler).trackChildren();
  writeSoon(worker, () => reportSuccesses(worker));

  const called = callHandler(run, details);
  const ended = loadedBefore ? called.then(() => loadedBefore.release()) : called;
  return background ? void ended.then(() => worker.wake()) : ended;
}

async function callHandler(run: Run, details: object | undefined): Promise<void> {
  const { worker, handler, cause } = run;
  const { background, reruns } = traitsOf(handler);
  const prune = handler.prune ? () => pruneChildren(run) : undefined;
  const call = (): Promise<Ending> =>
    run.call(() => handler.run(contextOf(run, details), new Control(run)), background, prune);
  let ending = await (worker.services.observer.around?.(run, call) ?? call());

  const waiting = "error" in ending && isNamespaceTerminating(ending.error) && inTerminatingNamespace(run);
  if (waiting) ending = { waiting };
  if ("waiting" in ending) {
    const { message, delay } = ending.waiting;
    const isNews = delay > 0 && message !== handlerState(worker.state, handler).last?.reason;
    run.log[isNews ? "info" : "debug"]({ cause }, `handler "${handler.id}" is not done: ${message}`);
  } else if ("error" in ending && run.interrupted)
    run.log.debug({ error: ending.error.message }, "interrupted");

  while (worker.writing) await worker.writing;
  const before = handlerState(worker.state, handler).last;
  worker.dispatch({ type: "runEnded", run, ending, now: worker.now });
  const { last } = handlerState(worker.state, handler);
  if (last && last !== before)
    worker.history = (worker.history?.slice(1 - runsRemembered) ?? []).concat({ handler, cause, last });
  if (reruns !== "any input" && last?.outcome === "succeeded")
    worker.readsSoFar(handler)?.clear("run", "filter");
}
