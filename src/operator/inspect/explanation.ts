import { isList, valueAt } from "../../base/json.js";
import type { Read } from "../../cache/store.js";
import { isOwnFinalizer, preparedRecords } from "../../core/metadata.js";
import { keysOfParent } from "../../core/ownership.js";
import { plan } from "../../core/plan.js";
import { handlerState, type ObjectState } from "../../core/state.js";
import { traitsOf } from "../../core/traits.js";
import { Verdicts, type Verdict } from "../../core/verdicts.js";
import type { Controller } from "../../engine/controller.js";
import { Worker } from "../../engine/worker.js";
import { isUsersOwn, typeOf, type Definition } from "../../handlers/definition.js";
import { isTerminating, statusOf } from "../../schema/content.js";
import type { Ref, Stored } from "../../schema/object.js";
import { formatPath } from "../../schema/problem.js";
import { readinessOf, type Readiness } from "../../schema/readiness.js";
import type { RecentEvent } from "../events.js";

/** Where an operator stands with one object, and why. */
export interface Explanation extends Ref {
  readonly kind: string;
  readonly handlers: readonly HandlerExplanation[];
  /** What holds the object up apart from its handlers, such as a write that fails or another party's finalizer. */
  readonly problems: readonly string[];
  readonly conditions: readonly Readonly<Record<"type" | "status" | "reason" | "message", string>>[];
  readonly children: readonly (Ref & Readiness & { readonly kind: string })[];
  /** Oldest first. */
  readonly events: readonly RecentEvent[];
}

export interface HandlerExplanation {
  readonly id: string;
  /** The method that made it, such as `onCreate`. A clean-up that crdkit adds has the id of the handler that it serves. */
  readonly type: string;
  readonly state: "filtered" | "blocked" | "due" | "done" | "waiting" | "failed" | "paused";
  readonly reason: string;
  /** What its filter and its latest run have read. Only the process that handles the object knows this. */
  readonly reads?: readonly string[];
  /** Its runs among the object's last few, oldest first. Only the process that handles the object knows these. */
  readonly runs?: readonly Readonly<Record<"cause" | "outcome" | "message" | "endedAt", string>>[];
}

const onlyTheOperatorKnows = "only the running operator knows how its last run ended, if it has had one";

/** Undefined if there is no such object. */
export async function explainObject(
  controller: Controller,
  { name, namespace: given }: Ref,
  eventsOf: (object: Stored) => Promise<readonly RecentEvent[]>,
): Promise<Explanation | undefined> {
  const { descriptor, store, services } = controller;
  const ref = { name, ...(descriptor.namespaced && { namespace: given }) };
  const subject = { kind: descriptor.kind, ...ref };
  const key = store.keyOf(ref);
  const worker = controller.current(key);
  const feed = services.cache.watches.feedOf(store, ref.namespace);
  if (!worker && feed?.isRefused) {
    const verdict = { state: "blocked", reason: feed.problem } as const;
    const handlers = controller.kind.handlers.filter(isUsersOwn).map((one) => explained(one, verdict));
    return { ...subject, handlers, problems: [], conditions: [], children: [], events: [] };
  }

  const object = worker?.object ?? (await services.cluster.read(descriptor, ref)).object;
  if (!object) return undefined;
  const events = await eventsOf(object);
  const { handlers, state } = worker
    ? fromInside(worker)
    : fromOutside(new Worker(controller, key, object, true), events);
  return {
    ...subject,
    handlers,
    problems: [...storageProblems(state), ...(worker ? [] : lateReports(state)), ...foreignFinalizers(state)],
    conditions: conditionsOf(object),
    children: await childrenOf(controller, object),
    events,
  };
}

/** Why results that handlers have returned are not stored. */
export function storageProblems({ retry, missing }: ObjectState): string[] {
  const paths = missing.map(({ path }) => formatPath(path)).join(", ");
  return [
    ...(retry ? [`a request for the object has failed: ${retry.reason}`] : []),
    ...(paths ? [`results are held until a handler supplies ${paths}, which the schema requires`] : []),
  ];
}

type Standing = Pick<Explanation, "handlers"> & { readonly state: ObjectState };

function fromInside(worker: Worker): Standing {
  const handlers = verdictsOf(worker).map(([handler, verdict]) => {
    const tracked = worker.readsSoFar(handler);
    const reads = (["filter", "run", "children"] as const).flatMap((purpose) => tracked?.of(purpose) ?? []);
    const runs = (worker.history ?? [])
      .filter((run) => run.handler === handler)
      .map(({ cause, last: { outcome, reason, endedAt } }) => ({
        cause,
        outcome: outcome === "retrying" ? "failed" : outcome,
        message: reason,
        endedAt: new Date(endedAt).toISOString(),
      }));
    return { ...explained(handler, verdict), reads: [...new Set(reads.map(describeRead))], runs };
  });
  return { handlers, state: worker.state };
}

/** The worker is never woken, so it runs nothing. It knows what a process that has just started would. */
function fromOutside(worker: Worker, events: readonly RecentEvent[]): Standing {
  try {
    if (worker.notReady() === undefined) {
      worker.dispatch({ type: "caughtUp" });
      const { passes } = new Verdicts(worker.state, worker);
      worker.dispatch({ type: "prepared", records: preparedRecords(worker.state, passes, worker.now) });
      worker.dispatch({ type: "handledElsewhere", now: worker.now });
    }
    const verdicts = new Map(verdictsOf(worker));
    const handlers = [...verdicts.keys()].map((handler) =>
      explained(handler, asSeenFromOutside(worker.state, verdicts, handler, events)),
    );
    return { handlers, state: worker.state };
  } finally {
    worker.dispose();
  }
}

/** Says so where a verdict rests on a run that has left no trace on the object. */
function asSeenFromOutside(
  state: ObjectState,
  verdicts: ReadonlyMap<Definition, Verdict>,
  handler: Definition,
  events: readonly RecentEvent[],
): Verdict {
  const verdict = verdicts.get(handler)!;
  const isGuess = (one: Definition): boolean =>
    verdicts.get(one)?.state === "due" && !handlerState(state, one).last && !one.schedule;
  const storesProgress = (one: Definition): boolean => traitsOf(one).stores === "progress";
  if (isGuess(handler)) {
    const known = storesProgress(handler)
      ? `${verdict.reason}, and no success is stored`
      : "it runs at each start";
    return { ...verdict, reason: `${known}; ${onlyTheOperatorKnows}` };
  }
  const earlier = verdict.follows && handler.after.find((one) => verdicts.get(one)?.state !== "done");
  if (earlier && isGuess(earlier) && !storesProgress(earlier))
    return {
      ...verdict,
      reason: `${verdict.reason}; only the running operator knows whether that has succeeded`,
    };

  // During a deletion the condition gives the reason, and only an Event shows that it is a failure.
  const prefix = `Handler "${handler.id}" failed: `;
  const hasFailed = events.some(
    ({ message }) => message.startsWith(prefix) && verdict.reason.startsWith(message.slice(prefix.length)),
  );
  return verdict.state === "waiting" && hasFailed ? { ...verdict, state: "failed" } : verdict;
}

/** A handler that crdkit has added is left out until it has work. */
function verdictsOf(worker: Worker): [Definition, Verdict][] {
  const { state } = worker;
  const { verdicts } = plan(state, worker);
  return state.kind.handlers
    .map((handler): [Definition, Verdict] => [handler, verdicts.of(handler)])
    .filter(([handler, verdict]) => isUsersOwn(handler) || (state.ready && verdict.state !== "filtered"));
}

function explained(handler: Definition, { state, reason }: Verdict): HandlerExplanation {
  return { id: handler.id, type: typeOf(handler), state, reason };
}

function describeRead([{ by, store }, key]: Read): string {
  const { kind, plural } = store.descriptor;
  if (by === "name") return `${kind} ${key}`;
  if (by === "index") return `${plural} under ${JSON.stringify(key)}`;
  return by === "parent" ? `its own ${plural}` : `whether ${plural} are installed`;
}

/** The operator reports on a new generation within moments, whatever its handlers do. */
function lateReports({ kind, object }: ObjectState): string[] {
  const { generation = 0 } = object.metadata;
  return storedConditions(object).flatMap((condition) => {
    const [type, observed] = ["type", "observedGeneration"].map((name) => valueAt(condition, [name]));
    const isOurs = kind.handlers.some(({ id, variant }) => variant === "report" && id === type);
    return isOurs && typeof observed === "number" && observed < generation
      ? `condition ${String(type)} is for generation ${observed}, and the object is at ${generation}; is the operator running?`
      : [];
  });
}

function foreignFinalizers({ kind, object }: ObjectState): string[] {
  const names = isTerminating(object) ? (object.metadata.finalizers ?? []) : [];
  return names
    .filter((name) => !isOwnFinalizer(kind, name))
    .map((name) => `the deletion waits for finalizer ${name}, which is not this operator's`);
}

function storedConditions(object: Stored): readonly unknown[] {
  const conditions = valueAt(statusOf(object), ["conditions"]);
  return isList(conditions) ? conditions : [];
}

function conditionsOf(object: Stored): Explanation["conditions"] {
  return storedConditions(object).map((condition) => {
    const text = (name: string): string => {
      const value = valueAt(condition, [name]) ?? "";
      return typeof value === "string" ? value : JSON.stringify(value);
    };
    return { type: text("type"), status: text("status"), reason: text("reason"), message: text("message") };
  });
}

async function childrenOf({ kind, services }: Controller, parent: Stored): Promise<Explanation["children"]> {
  const { sources, cluster } = services;
  const stores = new Set(kind.handlers.flatMap((handler) => sources.of(handler, "owns")));
  const children = new Map<string, Explanation["children"][number]>();
  for (const store of stores)
    for (const shown of keysOfParent(parent).flatMap((key) => sources.children(store).read(key))) {
      const { namespace, name, uid } = shown.metadata;
      // Metadata does not tell how ready a child is.
      const child = store.loaded ? await cluster.get(store.descriptor, shown.metadata) : shown;
      if (child)
        children.set(uid, { kind: child.kind, namespace, name, ...readinessOf(child, store.descriptor) });
    }
  return [...children.values()];
}
