import { copyWith, jsonEqual } from "../base/json.js";
import type { Definition } from "../handlers/definition.js";
import { contentOfMetadata, isTerminating } from "../schema/content.js";
import type { Stored } from "../schema/object.js";
import type { HandlerRecord } from "./annotation.js";
import { earliestRerun } from "./failures.js";
import { changedPaths, describeChange, describeFields, sameFields, selectFields } from "./fields.js";
import { isDone, mismatch, type Mismatch, type Warning } from "./filters.js";
import { hasFinalizer, type Passes } from "./metadata.js";
import { whyPaused } from "./requests.js";
import {
  handlerState,
  hasPendingResult,
  recordOf,
  type HandlerState,
  type ObjectState,
  type View,
} from "./state.js";
import { traitsOf, usesMetadata } from "./traits.js";

/** Where one handler stands with one object, and why. */
export interface Verdict {
  /**
   * - `filtered`: its filters do not pass, or it is not for this stage of the object's life.
   * - `blocked`: it would run, but for another handler or a stale kind.
   * - `due`: it runs now.
   * - `done`: it has succeeded, or has nothing to do.
   * - `waiting`: it is running, or will without a change.
   * - `failed`: its last run failed.
   * - `paused`: the object's annotation says to leave it alone.
   */
  readonly state: "filtered" | "blocked" | "due" | "done" | "waiting" | "failed" | "paused";
  /** For one that is due, the cause of its run. */
  readonly reason: string;
  /** When to ask again if nothing changes. */
  readonly wakeAt?: number | undefined;
  /** It is due only because of the clock. */
  readonly scheduled?: true;
  /** Its earlier runs no longer matter, so its next is a first one. */
  readonly startsOver?: true;
  /** It is blocked by a handler that it comes after. */
  readonly follows?: true;
  /** It is blocked only by its `concurrency`. */
  readonly queued?: true;
  /** It is due, but this is a dry run, which only lists it. */
  readonly withheld?: true;
  /** It is filtered only because the installed CRD would lose its result. */
  readonly stopped?: true | undefined;
}

/** Judges the handlers of one state. It is level-triggered: it never looks at the events that led there. */
export class Verdicts {
  readonly warnings: Warning[] = [];
  private readonly verdicts: (Verdict | undefined)[] = [];
  private readonly mismatches: (Mismatch | null | undefined)[] = [];

  constructor(
    private readonly state: ObjectState,
    private readonly view: View,
  ) {}

  of(handler: Definition): Verdict {
    return (this.verdicts[this.state.kind.handlers.indexOf(handler)] ??= this.judge(handler));
  }

  readonly passes: Passes = (handler) => !this.mismatch(handler);

  /** Why its `when` cannot be trusted to have said no, if it cannot. */
  doubt(handler: Definition): string | undefined {
    return this.mismatch(handler)?.byPredicate && this.view.stale(handler);
  }

  private mismatch(handler: Definition): Mismatch | null {
    const index = this.state.kind.handlers.indexOf(handler);
    let found = this.mismatches[index];
    if (found === undefined) {
      found = this.mismatches[index] =
        mismatch(this.state.kind, this.view, handler, this.state.projected) ?? null;
      if (found?.warning) this.warnings.push(found.warning);
    }
    return found;
  }

  private judge(handler: Definition): Verdict {
    const { state, view } = this;
    const { stage, reruns } = traitsOf(handler);
    const deletes = stage === "terminating";
    const reasonForPause = whyPaused(state);
    const paused = reasonForPause !== undefined && ({ state: "paused", reason: reasonForPause } as const);
    if (stage === "events") return paused || { state: "waiting", reason: "it runs for each event" };
    if (deletes !== isTerminating(state.projected))
      return {
        state: "filtered",
        reason: `the object is ${deletes ? "not " : ""}being deleted`,
        startsOver: true,
      };
    if (state.annotation.problem === "newer" && usesMetadata(handler))
      return { state: "blocked", reason: "the state annotation is from a newer crdkit" };

    const record = recordOf(state, handler);
    const { last, running } = handlerState(state, handler);
    if (reruns === "never" && (record.done || last?.outcome === "succeeded"))
      return { state: "done", reason: "it has succeeded" };
    const filtered = deletes && record.armed ? null : this.mismatch(handler);
    if (filtered) {
      const { reason, byPredicate, stopped } = filtered;
      const { every, schedule } = handler;
      const wakeAt = byPredicate && (every === undefined ? schedule?.next(view.now) : view.now + every);
      return { state: "filtered", reason, wakeAt, stopped, startsOver: true };
    }
    const needless = this.whyNeedless(handler, record);
    if (needless) return { state: "done", reason: needless, startsOver: true };
    if (paused) return paused;
    if (running) return { state: "waiting", reason: "it is running" };
    // Each change has a result of its own, which the next must not push out.
    if (reruns === "each change" && hasPendingResult(state, handler))
      return { state: "waiting", reason: "its last result is not stored yet" };

    const daemon =
      deletes || handler.variant === "sweep"
        ? state.kind.handlers.find(
            (other) => handlerState(state, other).running && (deletes || other.key === handler.key),
          )
        : undefined;
    if (daemon) return { state: "blocked", reason: `"${daemon.id}" has not stopped yet` };
    // A delete handler that was never armed would otherwise hold the finalizer for ever.
    const earlier = handler.after.find(
      (other) => !["done", deletes && "filtered"].includes(this.of(other).state),
    );
    if (earlier) return { state: "blocked", reason: `it comes after "${earlier.id}"`, follows: true };

    const verdict = this.judgeTiming(handler, record);
    if (verdict.state !== "due") return verdict;
    const stale = view.stale(handler);
    if (stale) return { state: "blocked", reason: stale };
    if (view.withholds(handler)) return { ...verdict, withheld: true };
    const reason = "it waits for other objects, which take up its `concurrency`";
    return view.isBusy(handler) ? { state: "blocked", reason, queued: true } : verdict;
  }

  private whyNeedless(handler: Definition, { done, seen }: HandlerRecord): string | undefined {
    switch (traitsOf(handler).needs) {
      case "not done": {
        const answer = done !== false && isDone(handler, this.state.projected);
        if (typeof answer === "object") this.warnings.push(answer);
        return answer === true ? "`done` holds" : undefined;
      }
      case "a change": {
        const { digest, onlyRecorded } = handlerState(this.state, handler);
        if (seen !== undefined && seen !== digest) return undefined;
        return seen === undefined || onlyRecorded
          ? `its filters passed for the first time, so it only recorded ${describeFields(handler)}`
          : `nothing in ${describeFields(handler)} has changed since it last ran, or first recorded the object`;
      }
      case "a takeover":
        return this.state.preexisting ? undefined : "the object was created while this process ran";
      case "no run":
        return "it reports on other handlers";
      case "nothing":
        return undefined;
    }
  }

  private judgeTiming(handler: Definition, record: HandlerRecord): Verdict {
    const { state, view } = this;
    const own = handlerState(state, handler);
    const { last } = own;
    const quietAt = own.fieldChangedAt + handler.idle;
    const at = (time: number | undefined, until: Verdict, due: Verdict): Verdict => {
      if (time === undefined) return until;
      const wakeAt = handler.idle > 0 ? Math.max(time, quietAt) : time;
      return wakeAt <= view.now ? due : copyWith(until, { wakeAt });
    };

    const { schedule } = handler;
    if (schedule && last?.outcome !== "waiting" && last?.outcome !== "retrying") {
      // A run that has failed for good is over, and a change brings no other before the next time.
      const next = schedule.next(last?.scheduledTime ?? record.scheduledAt ?? view.now);
      const until: Verdict = (last ? last.outcome === "failed" : record.failed !== undefined)
        ? { state: "failed", reason: last?.reason ?? "its last run has failed for good" }
        : { state: "done", reason: "its next time has not come" };
      const due: Verdict = { state: "due", reason: "schedule", scheduled: true };
      return at(hasPendingResult(state, handler) ? undefined : next, until, due);
    }
    if (!last) {
      if (record.failed !== undefined && traitsOf(handler).stage === "live")
        return {
          state: "failed",
          reason: `it has failed for good, and waits for a change in ${describeFields(handler)}`,
        };
      const due: Verdict = { state: "due", reason: firstCause(state, handler, own) };
      if (handler.initialDelay === 0 && handler.idle === 0) return due;
      const delayed: Verdict = { state: "waiting", reason: "its first run is delayed" };
      return at(state.firstSeenAt + handler.initialDelay, delayed, { ...due, scheduled: true });
    }

    const failed = last.outcome === "retrying" || last.outcome === "failed";
    const until: Verdict = {
      state: failed ? "failed" : last.outcome === "waiting" ? "waiting" : "done",
      reason: last.reason,
    };
    // A new result would push out the one that has not been stored yet.
    const dueAt = hasPendingResult(state, handler) ? undefined : last.dueAt;
    const cause = causeOf(state, handler, own);
    if (cause === undefined)
      return at(dueAt, until, {
        state: "due",
        reason: failed ? `retry ${last.attempts}` : last.outcome === "waiting" ? "recheck" : "timer",
        scheduled: true,
      });
    const earliest = failed
      ? Math.min(dueAt ?? Infinity, earliestRerun(last, own.changedPaths !== undefined))
      : -Infinity;
    return at(earliest, until, { state: "due", reason: cause });
  }
}

/** Why a handler runs that has not run for this object in this process, or whose runs no longer matter. */
function firstCause(state: ObjectState, handler: Definition, own: HandlerState): string {
  const { stage, reruns } = traitsOf(handler);
  if (stage === "terminating") return "deletion";
  if (reruns === "each change") return changeSinceRecord(state, handler);
  return own.changedPaths ? describeChange(own.changedPaths) : (own.cause ?? "start");
}

function changeSinceRecord(state: ObjectState, handler: Definition): string {
  const { old } = recordOf(state, handler);
  const paths = old === undefined ? [] : changedPaths(old, selectFields(handler.fields, state.projected));
  return describeChange(paths.length > 0 ? paths : [describeFields(handler)]);
}

/** What has changed since the handler's last run began, if that runs it again. */
function causeOf(
  state: ObjectState,
  handler: Definition,
  { last, changedPaths: paths, cause, wrote }: HandlerState,
): string | undefined {
  const { reruns } = traitsOf(handler);
  const succeeded = last?.outcome === "succeeded";
  if (succeeded && reruns === "the clock") return undefined;
  if (succeeded && reruns === "each change") return changeSinceRecord(state, handler);
  if (paths) return describeChange(paths);
  const followsSpec = state.hasSubresource && !state.kind.descriptor.builtIn;
  if (cause !== undefined || !wrote || !followsSpec || wrote.generation === state.object.metadata.generation)
    return cause;
  // The spec was changed and changed back unseen, and the stored `observedGeneration` is behind.
  return (handler.fields?.some((path) => path.join(".") === "spec") ?? true)
    ? "metadata.generation changed"
    : undefined;
}

/**
 * Why a run that has seen `seen` must not do what cannot be taken back. Ask just after reading the object from
 * the server. What `field` leaves out counts too, apart from the status, which others may change without pause.
 */
export function whyOutdated(
  state: ObjectState,
  view: View,
  handler: Definition,
  seen: Stored,
): string | undefined {
  const { kind, projected } = state;
  if (whyPaused(state)) return "the object is paused";
  if (isTerminating(projected) !== isTerminating(seen)) return "the object is being deleted";
  if (!sameFields(undefined, seen, projected) || !sameFields(handler.fields, seen, projected))
    return "the object has changed";
  if (handler.cleanup && !hasFinalizer(kind.operator, projected)) return "the finalizer was taken off";
  if (!isTerminating(seen)) return view.stale(handler) ?? mismatch(kind, view, handler, projected)?.reason;
  // An annotation may be what tells a delete handler to leave something be.
  const [before, after] = [seen, projected].map(({ metadata }) => contentOfMetadata(metadata).annotations);
  return jsonEqual(before, after) ? view.stale(handler) : "the object has changed";
}
