import type { Definition } from "../handlers/definition.js";
import type { HandlerRecord } from "./annotation.js";
import type { HandlerState, ObjectState, Turn } from "./state.js";

export function withHandler(
  state: ObjectState,
  handler: Definition,
  changes: Partial<HandlerState>,
): ObjectState {
  const index = state.kind.handlers.indexOf(handler);
  const handlers = state.handlers.slice();
  handlers[index] = nextHandler(handlers[index]!, changes);
  return nextState(state, { handlers });
}

export function withTurn(state: ObjectState, changes: Partial<Turn>): ObjectState {
  return nextState(state, { turn: nextTurn(state.turn, changes) });
}

/** Makes the handler's next run a first one. */
export function forgetRuns(state: ObjectState, handler: Definition): ObjectState {
  return withHandler(state, handler, { last: undefined, steps: undefined, wrote: undefined });
}

export function addToRecord(state: ObjectState, { key }: Definition, additions: HandlerRecord): ObjectState {
  return nextState(state, { records: { ...state.records, [key]: { ...state.records[key], ...additions } } });
}

// `{ ...value, ...changes }` for the three values that each fact copies. V8 gives a spread's copy a shape of its own,
// so copying a copy takes its slowest path, as does all code that reads one. The compiler keeps these lists complete.

export function nextState(state: ObjectState, changes: Partial<ObjectState>): ObjectState {
  const copy: ObjectState = {
    kind: state.kind,
    phase: state.phase,
    ready: state.ready,
    preexisting: state.preexisting,
    firstSeenAt: state.firstSeenAt,
    hasSubresource: state.hasSubresource,
    deletion: state.deletion,
    object: state.object,
    projected: state.projected,
    results: state.results,
    missing: state.missing,
    stalled: state.stalled,
    unanswered: state.unanswered,
    annotation: state.annotation,
    records: state.records,
    requests: state.requests,
    namespace: state.namespace,
    handlers: state.handlers,
    events: state.events,
    failures: state.failures,
    successes: state.successes,
    overdue: state.overdue,
    retry: state.retry,
    pace: state.pace,
    turn: state.turn,
  };
  return Object.assign(copy, changes);
}

export function nextHandler(handler: HandlerState, changes: Partial<HandlerState>): HandlerState {
  const copy: HandlerState = {
    running: handler.running,
    last: handler.last,
    changedPaths: handler.changedPaths,
    fieldChangedAt: handler.fieldChangedAt,
    cause: handler.cause,
    digest: handler.digest,
    onlyRecorded: handler.onlyRecorded,
    steps: handler.steps,
    reported: handler.reported,
    wrote: handler.wrote,
  };
  return Object.assign(copy, changes);
}

export function nextTurn(turn: Turn, changes: Partial<Turn>): Turn {
  const copy: Turn = {
    ran: turn.ran,
    scheduled: turn.scheduled,
    wrote: turn.wrote,
    wroteElsewhere: turn.wroteElsewhere,
    echoes: turn.echoes,
    refreshed: turn.refreshed,
    steps: turn.steps,
    end: turn.end,
  };
  return Object.assign(copy, changes);
}
