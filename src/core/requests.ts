// What people ask of the operator with `kubectl annotate`: to leave an object alone, or to reconcile it now.
import { own } from "../base/json.js";
import type { EventInput } from "../handlers/context.js";
import { isTerminating } from "../schema/content.js";
import type { Stored } from "../schema/object.js";
import { nextHandler, nextState } from "./next.js";
import { noRequests, type HandledKind, type HandlerState, type ObjectState, type Requests } from "./state.js";
import { traitsOf } from "./traits.js";

/** How often a paused deletion asks whether its namespace is being deleted, which no watch of ours shows. */
const namespaceRecheck = 10_000;

export function requestKeys(operator: string, pausable: boolean): HandledKind["requestKeys"] {
  return {
    paused: pausable ? `${operator}/crdkit-paused` : undefined,
    reconcile: `${operator}/crdkit-reconcile`,
  };
}

/** Why nothing may run for the object, if it is paused. A pause never holds up the deletion of a namespace. */
export function whyPaused({ kind, object, namespace }: ObjectState): string | undefined {
  const key = kind.requestKeys.paused;
  if (key === undefined || own(object.metadata.annotations, key) !== "true" || namespace?.terminating)
    return undefined;
  return `annotation ${key} is "true"${isTerminating(object) ? ", so the deletion waits" : ""}`;
}

/** When to ask next whether the object's namespace is being deleted, if that matters. */
export function namespaceCheckAt(state: ObjectState): number | undefined {
  const { object, namespace } = state;
  if (!isTerminating(object) || object.metadata.namespace === undefined || !whyPaused(state))
    return undefined;
  return namespace ? namespace.checkedAt + namespaceRecheck : 0;
}

/** A value that is there at the start asks for nothing new. */
export function firstRequests(kind: HandledKind, object: Stored): Requests {
  const reconcile = own(object.metadata.annotations, kind.requestKeys.reconcile);
  return reconcile === undefined ? noRequests : { paused: false, reconcile };
}

/** What to say of a request that has not been noticed yet, if there is one. */
export function newRequest(state: ObjectState): Required<EventInput> | undefined {
  const paused = whyPaused(state);
  const said = (reason: string, message: string): Required<EventInput> => ({
    type: "Normal",
    reason,
    message,
  });
  if (state.requests.paused !== (paused !== undefined)) {
    if (paused) return said("Paused", `no handler runs, because ${paused}`);
    return said(
      "Resumed",
      state.namespace?.terminating ? "resumed, as its namespace is being deleted" : "resumed",
    );
  }
  const { reconcile } = firstRequests(state.kind, state.object);
  return reconcile === undefined || reconcile === state.requests.reconcile
    ? undefined
    : said("ReconcileRequested", `annotation ${state.kind.requestKeys.reconcile} has a new value`);
}

/** Acts on the request that `newRequest` has found. */
export function requestNoticed(state: ObjectState): ObjectState {
  const { kind, requests } = state;
  const paused = whyPaused(state) !== undefined;
  const withCause = (cause: string, alsoStuck: boolean): HandlerState[] =>
    state.handlers.map((one, index) => {
      const handler = kind.handlers[index]!;
      const isStuck = one.last ? one.last.outcome !== "succeeded" : state.records[handler.key]?.failed;
      return traitsOf(handler).reruns === "any input" || (alsoStuck && isStuck)
        ? nextHandler(one, { cause })
        : one;
    });
  if (paused !== requests.paused) {
    const handlers = paused ? state.handlers : withCause("resumed", false);
    return nextState(state, { requests: { ...requests, paused }, handlers });
  }
  const retried = kind.handlers.flatMap(({ key, schedule }) => {
    const { failed, ...record } = state.records[key] ?? {};
    return failed === undefined || schedule ? [] : [[key, record] as const];
  });
  return nextState(state, {
    requests: { ...firstRequests(kind, state.object), paused },
    handlers: withCause("reconcile requested", true),
    records: { ...state.records, ...Object.fromEntries(retried) },
  });
}
