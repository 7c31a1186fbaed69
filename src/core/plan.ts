import type { EventInput } from "../handlers/context.js";
import type { Definition } from "../handlers/definition.js";
import { isTerminating } from "../schema/content.js";
import { formatPath } from "../schema/problem.js";
import { mismatch, type Warning } from "./filters.js";
import { metadataChange, preparedRecords, type MetadataChange } from "./metadata.js";
import { owedReports } from "./ready.js";
import type { Fact } from "./reduce.js";
import { namespaceCheckAt, newRequest, whyPaused } from "./requests.js";
import { withSpec } from "./spec.js";
import { handlerState, type Failure, type ObjectState, type RawEvent, type View } from "./state.js";
import { traitsOf } from "./traits.js";
import { Verdicts } from "./verdicts.js";

/** What the engine is to do. It tells `reduce` what came of it, and asks `plan` again until the turn is over. */
export type Effect =
  /** Pass a conclusion on to `reduce`. */
  | { readonly type: "note"; readonly fact: Fact }
  | { readonly type: "warn"; readonly warning: Warning }
  /** Say it in the log, and in an Event. */
  | { readonly type: "announce"; readonly event: Required<EventInput> }
  | { readonly type: "reportSuccesses" }
  /** Log it, post an Event, and perhaps call `onError`. */
  | { readonly type: "reportFailure"; readonly failure: Failure; readonly callsOnError: boolean }
  | { readonly type: "stopDaemon"; readonly handler: Definition }
  /** Read the object from the server. */
  | { readonly type: "refresh" }
  /** Ask the server whether the object's namespace is being deleted. */
  | { readonly type: "checkNamespace" }
  | RunEffect
  /** Store the finalizer and the annotation, and with `results` the status first. */
  | { readonly type: "write"; readonly results: boolean }
  | TurnEnd;

export interface RunEffect {
  readonly type: "run";
  readonly handler: Definition;
  readonly cause: string;
  /** Only the clock has asked for it. */
  readonly scheduled: boolean;
  readonly event?: RawEvent;
}

export type TurnEnd =
  /** Until a change, or at the latest `until`. After an `outage`, objects try again one by one. */
  | { readonly type: "sleep"; readonly until?: number | undefined; readonly outage?: boolean }
  /** There is more to do, but other objects go first. */
  | { readonly type: "requeue" }
  /** Forget the object. */
  | { readonly type: "retire" };

export interface Plan {
  readonly verdicts: Pick<Verdicts, "of">;
  /** In order. All but the last are over at once. */
  readonly effects: readonly Effect[];
}

const stepsPerTurn = 100;
const sleep: TurnEnd = { type: "sleep" };
const slowedDown =
  "the object keeps changing after each write, and is slowed to one pass a second; " +
  "is another controller undoing them, or does a handler change what it reads?";

/** Decides what happens next to one object. It changes nothing, and only users' predicates are called. */
export function plan(state: ObjectState, view: View): Plan {
  const notReady = state.ready || state.phase === "released" ? undefined : view.notReady();
  if (notReady !== undefined || (view.hasPredecessor && !state.ready)) {
    const reason = notReady ?? "its predecessor's handlers have not ended";
    return { verdicts: { of: () => ({ state: "blocked", reason }) }, effects: [sleep] };
  }
  const verdicts = new Verdicts(state, view);
  const effects: Effect[] = [];
  const last = nextEffect(state, view, verdicts, effects);
  for (const warning of verdicts.warnings) effects.push({ type: "warn", warning });
  effects.push(last);
  return { verdicts, effects };
}

/** @param before Takes the effects that go before the one that is returned. */
function nextEffect(state: ObjectState, view: View, verdicts: Verdicts, before: Effect[]): Effect {
  const { phase, turn } = state;
  const [failure] = state.failures;
  if (!state.ready) return phase === "released" ? { type: "retire" } : note({ type: "caughtUp" });
  if (failure) return { type: "reportFailure", failure, callsOnError: phase !== "gone" && view.holdsLease };
  if (phase !== "active") return windDown(state, view, verdicts, before);
  // A process that was paused past its Lease may get here before anything has released the object.
  if (!view.holdsLease) return sleep;
  if (turn.end === "failed")
    return { type: "sleep", until: state.retry?.at, outage: state.retry?.outage ?? false };

  const request = newRequest(state);
  if (request) {
    before.push({ type: "announce", event: request });
    return note({ type: "requestNoticed" });
  }
  if ((namespaceCheckAt(state) ?? Infinity) <= view.now) return { type: "checkNamespace" };

  // Two controllers that fight over a field would otherwise go as fast as the server can.
  const pause = isTerminating(state.object) ? 0 : state.pace.delay(view.now);
  if (pause > 0 && turn.scheduled === undefined && turn.steps === 0) {
    before.push(warn(slowedDown));
    return { type: "sleep", until: view.now + pause };
  }
  const working = turn.end === undefined && turn.steps < stepsPerTurn;
  const event = working && !turn.echoes ? nextEvent(state, view) : undefined;
  return event ?? handle(state, view, verdicts, before, working);
}

/** @param working Whether the turn may start more work. If not, it only stores what it has. */
function handle(
  state: ObjectState,
  view: View,
  verdicts: Verdicts,
  before: Effect[],
  working: boolean,
): Effect {
  const { turn, annotation, missing } = state;
  const records = preparedRecords(state, verdicts.passes, view.now);
  if (records !== state.records) return note({ type: "prepared", records });
  const metadata = metadataChange(state, view, verdicts.passes);
  if (metadata?.urgent && working && turn.steps < 3) return { type: "write", results: false };
  if (!metadata && state.successes.length > 0) before.push({ type: "reportSuccesses" });
  if (annotation.problem === "corrupt")
    before.push(warn("the state annotation is corrupt, and counts as empty"));
  if (annotation.problem === "newer")
    before.push(
      warn("the state annotation is from a newer crdkit; handlers that need it wait for an upgrade"),
    );

  let next: Definition | undefined;
  let more = state.events.length > 0 && !view.isBusy(state.events[0]!.handler);
  let until = namespaceCheckAt(state) ?? Infinity;
  for (const handler of state.kind.handlers) {
    const { state: verdict, wakeAt = Infinity, withheld } = verdicts.of(handler);
    before.push(...consequences(state, handler, verdicts));
    until = Math.min(until, wakeAt);
    if (verdict !== "due" || withheld) continue;
    more = true;
    // A handler runs once a turn, so that one object cannot keep its place.
    if (!turn.ran.includes(handler)) next ??= handler;
  }
  if (next && working && !metadata?.urgent && state.overdue === 0) return run(state, next, verdicts);

  const held = missing.length > 0 && !isTerminating(state.object);
  if (held) {
    const paths = missing.map(({ path }) => formatPath(path)).join(", ");
    before.push(warn(`results are held until a handler supplies ${paths}, which the schema requires`));
  }
  const owesWrite =
    metadata !== undefined ||
    (state.results.length > 0 && !held) ||
    owedReports(state, verdicts, view.now).length > 0;
  if (owesWrite && turn.end === undefined) return { type: "write", results: true };
  if (owesWrite || (more && state.overdue === 0)) return { type: "requeue" };
  return until === Infinity ? sleep : { type: "sleep", until };
}

/** What follows from a verdict that runs nothing. */
function consequences(state: ObjectState, handler: Definition, verdicts: Verdicts): Effect[] {
  const { state: verdict, startsOver, follows } = verdicts.of(handler);
  const { running, last, steps, cause } = handlerState(state, handler);
  if (running) return verdict === "filtered" || verdict === "paused" ? [{ type: "stopDaemon", handler }] : [];
  if (startsOver && (last || steps)) return [note({ type: "startedOver", handler })];
  // What it comes after is running again, and it may build on that result.
  const isOvertaken =
    follows && !cause && last?.outcome === "succeeded" && traitsOf(handler).reruns === "any input";
  return isOvertaken
    ? [note({ type: "invalidated", handler, cause: "a handler that it comes after has run" })]
    : [];
}

function run(state: ObjectState, handler: Definition, verdicts: Verdicts): Effect {
  const confirms =
    traitsOf(handler).stage === "terminating" && state.phase !== "gone" && !state.turn.refreshed;
  const { reason: cause, scheduled = false } = verdicts.of(handler);
  return confirms ? { type: "refresh" } : { type: "run", handler, cause, scheduled };
}

function nextEvent(state: ObjectState, view: View): Effect | undefined {
  const { kind, overdue, phase } = state;
  const [event] = state.events;
  if (!event || (overdue > 0 && phase !== "gone")) return undefined;
  const object = withSpec(kind.descriptor, event.object);
  const { handler, type } = event;
  const dropped =
    !view.holdsLease || whyPaused(state) || view.withholds(handler) || mismatch(kind, view, handler, object);
  if (dropped) return note({ type: "eventTaken" });
  if (view.isBusy(handler)) return undefined;
  return { type: "run", handler, cause: `${type} event`, scheduled: false, event: { ...event, object } };
}

/** Finishes with an object that is gone, or that is no longer this process's to handle. */
function windDown(state: ObjectState, view: View, verdicts: Verdicts, before: Effect[]): Effect {
  const { phase, turn, overdue } = state;
  const event = nextEvent(state, view);
  if (event) return event;
  const owesWrite =
    phase === "released" &&
    turn.end === undefined &&
    (state.results.length > 0 || metadataChange(state, view, verdicts.passes));
  if (owesWrite && view.holdsLease) return { type: "write", results: true };
  if (owesWrite)
    before.push(warn("a last write failed for want of the Lease, so its handlers will run again"));
  const stored = !owesWrite && turn.end !== "failed";
  if (stored && state.successes.length > 0) before.push({ type: "reportSuccesses" });

  const busy = state.handlers.some(({ running }) => running) || state.events.length > 0;
  if (busy || (phase === "gone" ? view.isWatched : overdue > 0)) return sleep;
  // Optional delete handlers hold no finalizer, so the object often goes before they have run. They get one attempt.
  const owed = state.kind.handlers.filter(
    (handler) =>
      phase === "gone" && handler.optional && overdue === 0 && view.holdsLease && !turn.ran.includes(handler),
  );
  const optional = owed.find((handler) => verdicts.of(handler).state === "due" && !view.withholds(handler));
  if (optional) return run(state, optional, verdicts);
  return owed.some((handler) => verdicts.of(handler).queued) ? sleep : { type: "retire" };
}

/** What is still to be written to the object's finalizer and annotation. */
export function owedMetadata(state: ObjectState, view: View): MetadataChange | undefined {
  return state.phase === "gone" ? undefined : metadataChange(state, view, new Verdicts(state, view).passes);
}

/** Whether the object's next turn is for a handler that keeps failing. Such turns may hang, so they are rationed. */
export function isRetrying(state: ObjectState, now: number): boolean {
  const stage = isTerminating(state.object) ? "terminating" : "live";
  return (
    state.phase === "active" &&
    state.handlers.some(({ last, changedPaths, cause }, index) => {
      if (!last?.streak || changedPaths || traitsOf(state.kind.handlers[index]!).stage !== stage)
        return false;
      // A timer may fire a moment early.
      return cause !== undefined || (last.dueAt ?? Infinity) < now + 100;
    })
  );
}

function note(fact: Fact): Effect {
  return { type: "note", fact };
}

function warn(message: string): Effect {
  return { type: "warn", warning: { message } };
}
