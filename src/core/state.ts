import { RateLimit } from "../base/rate-limit.js";
import type { EventDetails } from "../handlers/context.js";
import type { AnyReads, Definition } from "../handlers/definition.js";
import type { Scope } from "../handlers/scope.js";
import type { Descriptor } from "../schema/kind.js";
import type { Stored } from "../schema/object.js";
import type { Problem } from "../schema/problem.js";
import type { Operation } from "../schema/status/operations.js";
import type { Annotation, HandlerRecord, Records } from "./annotation.js";
import { withSpec } from "./spec.js";
import type { FormerOperator } from "./take-over.js";

/** One kind as an operator handles it. It never changes. */
export interface HandledKind {
  /** The operator's name. */
  readonly operator: string;
  readonly descriptor: Descriptor;
  readonly handlers: readonly Definition[];
  readonly scopes: ReadonlyMap<Definition, Scope>;
  /** The key of the state annotation, if any handler uses that or the finalizer. */
  readonly annotationKey: string | undefined;
  /** The keys of the annotations that ask for a pause, if the operator is pausable, and for a reconcile. */
  readonly requestKeys: { readonly paused: string | undefined; readonly reconcile: string };
  readonly former: FormerOperator;
}

/** All that this process knows about one object, by uid. Only `reduce` makes the next one. */
export interface ObjectState {
  readonly kind: HandledKind;
  /**
   * - `active`: this process handles the object.
   * - `released`: it is another replica's now, or the operator is stopping. What has begun is finished and stored.
   * - `gone`: it was deleted. Nothing more is written.
   */
  readonly phase: "active" | "released" | "gone";
  /** The caches have caught up since this process took the object. Until then `object` may be far behind. */
  readonly ready: boolean;
  /** The object was there before this process began to handle it. */
  readonly preexisting: boolean;
  readonly firstSeenAt: number;

  /** Whether the status is written apart from the rest, as the last write showed. */
  readonly hasSubresource: boolean;
  /** How the watch has shown the object to be deleted, once it has. */
  readonly deletion: "orphan" | "cascade" | undefined;

  /** As the server has it. */
  readonly object: Stored;
  /** As handlers see it: with the `results`. */
  readonly projected: Stored;
  /** The results that are not stored yet, in the order in which they came. */
  readonly results: readonly Result[];
  /** Required status fields that no result has supplied yet. While there are any, nothing can be sent. */
  readonly missing: readonly Problem[];
  /** A turn has ended without storing the results. */
  readonly stalled: boolean;
  /** The last status that was sent, if the server did not say what became of it. */
  readonly unanswered: { readonly status: unknown; readonly results: readonly Result[] } | undefined;

  /** What the object's annotation says. Anyone may have changed that. */
  readonly annotation: Annotation;
  /** What it should say. A handler's record is changed here only once its result is stored. */
  readonly records: Records;

  readonly requests: Requests;
  /** Whether the object's namespace is being deleted. It is asked only while a pause holds up a deletion. */
  readonly namespace: { readonly terminating: boolean; readonly checkedAt: number } | undefined;

  /** In the order of the kind's handlers. */
  readonly handlers: readonly HandlerState[];
  /** Raw events that wait for an `onEvent` handler. */
  readonly events: readonly RawEvent[];
  /** Not reported yet. */
  readonly failures: readonly Failure[];
  /** Not reported yet, because their records may not be stored. `quiet` ones changed nothing. */
  readonly successes: readonly { readonly run: RunStart; readonly quiet: boolean }[];
  /** Calls that timed out and have not returned. No other handler starts meanwhile. */
  readonly overdue: number;

  /** Set while the runtime's own requests for this object fail. */
  readonly retry: Readonly<{ failures: number; at: number; outage: boolean; reason: string }> | undefined;
  /** Slows down an object whose changes keep leading to writes. */
  readonly pace: RateLimit;
  readonly turn: Turn;
}

export interface HandlerState {
  /** `in vain` if a result that the run builds on has been lost meanwhile, so that its own must not be stored. */
  readonly running: boolean | "in vain";
  readonly last: LastRun | undefined;
  /** The paths within `field` that have changed since its last run began, if any have. Only the first few are kept. */
  readonly changedPaths: readonly string[] | undefined;
  readonly fieldChangedAt: number;
  /** What else has happened since then that may call for another run, in words. */
  readonly cause: string | undefined;
  /** The digest of `field`, for a handler that compares it with its record. */
  readonly digest: string | undefined;
  /** It has recorded `field` on first sight of the object, and has not run since. */
  readonly onlyRecorded: boolean;
  /** The steps of a handler that does not store its progress. */
  readonly steps: HandlerRecord | undefined;
  /** For `reportReady`: its last result, which is not offered again if it was `refused`. */
  readonly reported: (Pick<Result, "operations" | "generation"> & { readonly refused?: true }) | undefined;
  /** Its last stored result, to tell when someone else undoes it. */
  readonly wrote: Pick<Result, "operations" | "generation"> | undefined;
}

/** What the object's annotations asked for when they were last looked at. That is compared in memory only. */
export interface Requests {
  readonly paused: boolean;
  readonly reconcile: string | undefined;
}

export interface LastRun extends Pick<RunStart, "scheduledTime"> {
  /** `retrying` and `failed` both failed, and only the first is tried again without a change. */
  readonly outcome: "succeeded" | "waiting" | "retrying" | "failed";
  readonly reason: string;
  readonly endedAt: number;
  /** When it runs again if nothing changes. */
  readonly dueAt: number | undefined;
  /** Failed attempts with the same `field`. */
  readonly attempts: number;
  /** Failed runs in a row, whatever changed between them. */
  readonly streak: number;
  /** It failed because the API server was away, so it need not wait once the server is back. */
  readonly outage: boolean;
}

/** What one run began with. */
export interface RunStart {
  readonly handler: Definition;
  readonly object: Stored;
  readonly attempt: number;
  /** Why it runs, in words. */
  readonly cause: string;
  /** For a timer with `cron`. */
  readonly scheduledTime?: number | undefined;
}

/** What one run wants stored. */
export interface Result {
  readonly run: RunStart;
  readonly operations: readonly Operation[];
  /** Of the object that the handler saw, which is what `observedGeneration` speaks of. */
  readonly generation: number | undefined;
  /** False for what `onError` or an unfinished run returned. */
  readonly success: boolean;
  /** Once the operations are stored, it replaces the handler's record after a success, and else adds to it. */
  readonly record: HandlerRecord | undefined;
}

/** What a `reportReady` handler wants stored. */
export interface Report extends Pick<Result, "operations" | "generation"> {
  readonly handler: Definition;
}

export interface RawEvent extends EventDetails {
  readonly handler: Definition;
  readonly object: Stored;
}

export interface Failure {
  readonly run: RunStart;
  readonly error: Error;
  readonly dueAt: number | undefined;
  /** What to log if only a result is lost, and the handler does not count as failed. */
  readonly dropped?: string;
}

/** What has happened since the queue last gave the object a turn. A turn is bounded, so that others get theirs. */
export interface Turn {
  readonly ran: readonly Definition[];
  /** Only the clock has asked for its runs. Undefined before the first. */
  readonly scheduled: boolean | undefined;
  /** It has changed something that may lead to the next turn. */
  readonly wrote: boolean;
  /** This process has changed a child, or through `client` the object or something that it reads. */
  readonly wroteElsewhere: boolean;
  /** It has changed the object itself through `client`, so a raw event may be the echo of an earlier one's run. */
  readonly echoes: boolean;
  /** The object was read from the server, and no handler has run since. */
  readonly refreshed: boolean;
  /** Raw events, and writes of metadata. */
  readonly steps: number;
  readonly end: "stored" | "failed" | undefined;
}

/** What `plan` may ask of the world beyond the object. */
export interface View {
  readonly now: number;
  /** Whether this process may start anything at all. */
  readonly holdsLease: boolean;
  /** Whether the watch has yet to report the object's deletion. */
  readonly isWatched: boolean;
  /** An earlier object of the same name, or an earlier claim on this one, still has handlers running. */
  readonly hasPredecessor: boolean;
  /** Why the caches do not show yet what the object's last owner did. */
  notReady(): string | undefined;
  /** Why nothing may be concluded from a kind that the handler depends on. */
  stale(handler: Definition): string | undefined;
  /** Whether as many objects are running the handler as its `concurrency` allows. */
  isBusy(handler: Definition): boolean;
  /** Whether the installed CRD would lose the handler's result. */
  isStopped(handler: Definition): boolean;
  /** Whether this is a dry run, which only lists the handler when it is due. */
  withholds(handler: Definition): boolean;
  /** For one evaluation of the handler's `when`. */
  reads(handler: Definition): AnyReads;
}

export const newTurn: Turn = {
  ran: [],
  scheduled: undefined,
  wrote: false,
  wroteElsewhere: false,
  echoes: false,
  refreshed: false,
  steps: 0,
  end: undefined,
};
export const noRequests: Requests = { paused: false, reconcile: undefined };
const none: readonly never[] = [];
const noAnnotation: Annotation = { records: {} };
/** An object gets this many turns at once that write, and then one a second. */
const fullPace = RateLimit.of(30, 1_000);

export function initialState(
  kind: HandledKind,
  object: Stored,
  preexisting: boolean,
  now: number,
): ObjectState {
  const handler: HandlerState = {
    running: false,
    last: undefined,
    changedPaths: undefined,
    fieldChangedAt: now,
    cause: undefined,
    digest: undefined,
    onlyRecorded: false,
    steps: undefined,
    reported: undefined,
    wrote: undefined,
  };
  return {
    kind,
    phase: "active",
    ready: false,
    preexisting,
    firstSeenAt: now,
    hasSubresource: kind.descriptor.statusSubresource ?? false,
    deletion: undefined,
    object,
    projected: withSpec(kind.descriptor, object),
    results: none,
    missing: none,
    stalled: false,
    unanswered: undefined,
    annotation: noAnnotation,
    records: noAnnotation.records,
    requests: noRequests,
    namespace: undefined,
    handlers: kind.handlers.map(() => handler),
    events: none,
    failures: none,
    successes: none,
    overdue: 0,
    retry: undefined,
    pace: fullPace,
    turn: newTurn,
  };
}

export function handlerState({ kind, handlers }: ObjectState, handler: Definition): HandlerState {
  return handlers[kind.handlers.indexOf(handler)]!;
}

/** The handler's record as it will be once all results are stored. */
export function recordOf({ records, results }: ObjectState, handler: Definition): HandlerRecord {
  const pending = results.findLast(
    ({ run, success, record }) => run.handler === handler && success && record,
  );
  return pending?.record ?? records[handler.key] ?? {};
}

export function hasPendingResult({ results }: ObjectState, handler: Definition): boolean {
  return results.some(({ run }) => run.handler === handler);
}
