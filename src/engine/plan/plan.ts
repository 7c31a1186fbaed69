import { converges, keepsBooks, runsOnce, type Definition } from "../../handlers/definition.js";
import { isTerminating, type Situation } from "./situation.js";
import type { HandlerRecord } from "./state.js";

/**
 * Where one handler stands with one object.
 *
 * - `inactive`: filtered out, or not for this stage of the object's life.
 * - `needless`: active, with nothing to do.
 * - `blocked`: waits for another handler.
 * - `due`: runs now. It is `scheduled` if only the clock asks for it.
 * - `succeeded`, `waiting`, `failed`: has run for the current inputs, and may run again at `wakeAt`.
 */
export interface Verdict {
  readonly standing: "inactive" | "needless" | "blocked" | "due" | "succeeded" | "waiting" | "failed";
  readonly scheduled?: boolean;
  readonly wakeAt?: number | undefined;
}

/** A verdict for each handler. */
export type Plan = ReadonlyMap<Definition, Verdict>;

/** Level-triggered and pure: it looks at the object as it is now, never at the events that led there. */
export function plan(situation: Situation): Plan {
  const verdicts = new Map<Definition, Verdict>();
  const verdictOf = (handler: Definition): Verdict => {
    let verdict = verdicts.get(handler);
    if (!verdict) verdicts.set(handler, (verdict = judge(situation, handler, verdictOf)));
    return verdict;
  };
  situation.handlers.forEach(verdictOf);
  return verdicts;
}

function judge(
  situation: Situation,
  handler: Definition,
  verdictOf: (other: Definition) => Verdict,
): Verdict {
  const deletes = handler.type === "onDelete";
  if (handler.type === "onEvent" || deletes !== isTerminating(situation.object))
    return { standing: "inactive" };
  if (situation.state.problem === "newer" && keepsBooks(handler)) return { standing: "blocked" };

  const record = situation.state.records[handler.key] ?? {};
  const { progress, running } = situation.memory(handler);
  if (runsOnce(handler) && (record.done || progress?.outcome === "succeeded"))
    return { standing: "succeeded" };
  if (!(deletes && record.armed) && !situation.passes(handler)) return { standing: "inactive" };
  if (isNeedless(situation, handler, record)) return { standing: "needless" };
  // Each change has a result of its own, which the next must not push out.
  if (running || (handler.type === "onUpdate" && situation.awaitsWrite(handler)))
    return { standing: "waiting" };

  const letsThrough = ({ standing }: Verdict): boolean =>
    // A delete handler that was never armed would otherwise hold the finalizer for ever.
    standing === "succeeded" || standing === "needless" || (deletes && standing === "inactive");
  const daemonsRun = deletes && situation.handlers.some((other) => situation.memory(other).running);
  if (daemonsRun || !handler.after.map(verdictOf).every(letsThrough)) return { standing: "blocked" };

  return judgeTiming(situation, handler, record);
}

function isNeedless(situation: Situation, handler: Definition, { done, seen }: HandlerRecord): boolean {
  switch (handler.type) {
    case "onCreate":
      return done !== false && situation.isDone(handler);
    case "onUpdate":
      return seen === undefined || seen === situation.input(handler);
    case "onResume":
      return !situation.preexisting;
    default:
      return false;
  }
}

function judgeTiming(situation: Situation, handler: Definition, record: HandlerRecord): Verdict {
  const { progress, stale, changedAt } = situation.memory(handler);
  const dueAt = (time: number | undefined, standing: "succeeded" | "waiting"): Verdict => {
    // A new result would push out the one that has not been stored yet.
    if (time === undefined || situation.awaitsWrite(handler)) return { standing };
    const wakeAt = handler.idle > 0 ? Math.max(time, changedAt + handler.idle) : time;
    return wakeAt <= situation.now ? { standing: "due", scheduled: true } : { standing, wakeAt };
  };

  if (!progress) {
    if (record.failed !== undefined && record.failed === situation.input(handler))
      return { standing: "failed" };
    const delayed = handler.initialDelay > 0 || handler.idle > 0;
    return delayed ? dueAt(situation.firstSeenAt + handler.initialDelay, "waiting") : { standing: "due" };
  }
  const changed = stale || progress.input !== situation.input(handler);
  if (progress.outcome === "succeeded") {
    const reruns = handler.type === "onUpdate" || (changed && converges(handler));
    return reruns ? { standing: "due" } : dueAt(progress.dueAt, "succeeded");
  }
  if (changed) return handler.idle > 0 ? dueAt(situation.now, "waiting") : { standing: "due" };
  return progress.outcome === "failed" ? { standing: "failed" } : dueAt(progress.dueAt, "waiting");
}
