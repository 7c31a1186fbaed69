import { toError } from "../base/to-error.js";
import { plan, type Effect, type TurnEnd } from "../core/plan.js";
import { runHandler } from "./effects/handler.js";
import { announce, reportFailure, reportRequestFailure, reportSuccesses } from "./effects/report.js";
import { cancelWriteSoon, refresh, write } from "./effects/write.js";
import type { Worker } from "./worker.js";

/** One turn for one object: it asks `plan` what to do, and does it, until the plan says stop. It never rejects. */
export async function takeTurn(worker: Worker): Promise<void> {
  worker.host.retries.leave(worker);
  worker.turnLane = "backlog";
  try {
    for (;;) {
      for (const effect of plan(worker.state, worker).effects) {
        if (effect.type === "sleep" || effect.type === "requeue" || effect.type === "retire")
          return endTurn(worker, effect);
        const pending = carryOut(worker, effect);
        if (pending) await pending;
      }
    }
  } catch (thrown) {
    // One object that cannot be planned for must not take the others down with it.
    requestFailed(worker, thrown);
    endTurn(worker, { type: "sleep", until: worker.state.retry?.at });
  }
}

function carryOut(worker: Worker, effect: Exclude<Effect, TurnEnd>): Promise<void> | void {
  switch (effect.type) {
    case "note":
      if (effect.fact.type === "startedOver")
        worker.readsSoFar(effect.fact.handler)?.clear("run", "children");
      return worker.dispatch(effect.fact);
    case "warn":
      return worker.warnOnce(
        effect.warning.message,
        effect.warning.error && { error: effect.warning.error.message },
      );
    case "announce":
      return announce(worker, effect.event);
    case "reportSuccesses":
      return reportSuccesses(worker);
    case "reportFailure":
      return reportFailure(worker, effect.failure, effect.callsOnError);
    case "stopDaemon":
      return worker.interrupt(
        "the daemon is no longer wanted for this object",
        (handler) => handler === effect.handler,
      );
    case "run":
      for (const [key, slots] of worker.host.slots) if (key !== effect.handler.key) slots.decline(worker);
      return runHandler(worker, effect);
    case "refresh":
      return refresh(worker).then(
        () => worker.dispatch({ type: "refreshed" }),
        (thrown) => requestFailed(worker, thrown),
      );
    case "checkNamespace":
      return worker.services.cluster.isTerminating(worker.object.metadata.namespace!).then(
        (terminating) => worker.dispatch({ type: "namespaceChecked", terminating, now: worker.now }),
        (thrown) => requestFailed(worker, thrown),
      );
    case "write":
      return write(worker, effect.results).then(
        () => (effect.results ? worker.dispatch({ type: "allStored" }) : undefined),
        (thrown) => requestFailed(worker, thrown),
      );
  }
}

function requestFailed(worker: Worker, thrown: unknown): void {
  const error = toError(thrown);
  worker.dispatch({ type: "requestFailed", error, now: worker.now });
  reportRequestFailure(worker, error);
}

function endTurn(worker: Worker, end: TurnEnd): void {
  const { host, turnLane, state } = worker;
  cancelWriteSoon(worker);
  if (state.retry && state.turn.end !== "failed") host.retries.succeeded();
  worker.dispatch({ type: "turnEnded", now: worker.now });
  // A retired worker keeps its turn for good, so that nothing wakes it.
  if (end.type === "retire") return host.retire(worker);
  worker.turnLane = undefined;
  for (const slots of host.slots.values()) slots.decline(worker);
  if (end.type === "requeue") worker.wake(turnLane);
  else worker.wakeAt(end.until, end.outage ? () => host.retries.join(worker) : undefined);
}
