import { jsonEqual } from "../base/json.js";
import type { Definition } from "../handlers/definition.js";
import { statusOf } from "../schema/content.js";
import type { Stored } from "../schema/object.js";
import type { HandlerRecord, Records } from "./annotation.js";
import { requestFailed } from "./failures.js";
import { digestFields } from "./fields.js";
import { adoptRecords, mergeRecords, recordsPrepared } from "./metadata.js";
import { forgetRuns, nextHandler, nextState, nextTurn, withHandler, withTurn } from "./next.js";
import { recallRuns } from "./ready.js";
import { firstRequests, requestNoticed } from "./requests.js";
import {
  addReport,
  loseResults,
  markStored,
  noticeUndone,
  project,
  refuseResult,
  type StatusWrite,
} from "./results.js";
import { failureHandled, runEnded, runStarted, stepFinished, type EndedRun, type Ending } from "./runs.js";
import {
  newTurn,
  type ObjectState,
  type RawEvent,
  type Report,
  type Result,
  type RunStart,
} from "./state.js";
import { traitsOf } from "./traits.js";

/** Undefined removes a member. */
export type RecordChanges = { readonly [Name in keyof HandlerRecord]?: HandlerRecord[Name] | undefined };

/** Something that has happened to one object. Those that depend on the time say when. */
export type Fact = Readonly<
  // From the cache and the operator.
  | { type: "observed"; object: Stored; now: number }
  | { type: "eventArrived"; event: RawEvent }
  | { type: "deletionWatched"; object: Stored }
  | { type: "invalidated"; handler: Definition; cause: string }
  | { type: "serverReturned" }
  | { type: "released" }
  | { type: "handledElsewhere"; now: number }
  | { type: "gone"; now: number }
  // From the plan.
  | { type: "caughtUp" }
  | { type: "prepared"; records: Records }
  | { type: "requestNoticed" }
  | { type: "startedOver"; handler: Definition }
  | { type: "reported"; report: Report; now: number }
  | { type: "eventTaken" }
  | { type: "turnEnded"; now: number }
  // From runs.
  | { type: "runStarted"; handler: Definition; scheduled: boolean }
  | { type: "stepFinished"; run: RunStart; id: string }
  | { type: "recordChanged"; handler: Definition; changes: RecordChanges }
  | { type: "wroteElsewhere" | "wroteThroughClient" }
  | { type: "runEnded"; run: EndedRun; ending: Ending; now: number }
  | { type: "callOverdue" | "overdueCallReturned" }
  | { type: "failureHandled"; value: unknown; hasReads: boolean; now: number }
  | { type: "successesReported" }
  // From requests.
  | { type: "refreshed" }
  | { type: "namespaceChecked"; terminating: boolean; now: number }
  | { type: "statusStored"; object: Stored; write: StatusWrite; hasSubresource: boolean; now: number }
  | { type: "statusUnanswered"; write: StatusWrite }
  | { type: "resultRefused"; result: Result; error: Error; now: number }
  | { type: "resultsDropped"; now: number }
  | { type: "metadataStored"; object: Stored; now: number }
  | { type: "allStored" }
  | { type: "requestFailed"; error: Error; now: number }
>;

/** The only way in which an object's state changes. */
export function reduce(state: ObjectState, fact: Fact): ObjectState {
  switch (fact.type) {
    case "observed":
      return observed(state, fact.object, fact.now);
    case "eventArrived":
      return nextState(state, { events: [...state.events, fact.event] });
    case "deletionWatched": {
      const orphans = state.deletion === "orphan" || fact.object.metadata.finalizers?.includes("orphan");
      return nextState(state, { deletion: orphans ? "orphan" : "cascade" });
    }
    case "invalidated":
      return withHandler(state, fact.handler, { cause: fact.cause });
    case "serverReturned": {
      const handlers = state.handlers.map((one) =>
        one.last?.outage ? nextHandler(one, { last: { ...one.last, dueAt: 0 } }) : one,
      );
      return nextState(state, { handlers });
    }
    case "released":
      return state.phase === "active" || !state.ready ? nextState(state, { phase: "released" }) : state;
    case "handledElsewhere":
      return recallRuns(state, fact.now);
    case "gone": {
      const { metadata } = state.object;
      const deletionTimestamp = metadata.deletionTimestamp ?? new Date(fact.now).toISOString();
      const object = { ...state.object, metadata: { ...metadata, deletionTimestamp } };
      return project(
        nextState(withTurn(state, { ran: [] }), { phase: "gone", object, results: [], retry: undefined }),
        fact.now,
      );
    }

    case "caughtUp": {
      const handlers = state.kind.handlers.map((handler, index) => {
        const digest =
          traitsOf(handler).needs === "a change" && digestFields(handler.fields, state.projected);
        return digest ? nextHandler(state.handlers[index]!, { digest }) : state.handlers[index]!;
      });
      const requests = firstRequests(state.kind, state.object);
      return adoptRecords(nextState(state, { ready: true, handlers, requests }));
    }
    case "prepared":
      return recordsPrepared(state, fact.records);
    case "requestNoticed":
      return requestNoticed(state);
    case "startedOver":
      return forgetRuns(state, fact.handler);
    case "reported":
      return addReport(state, fact.report, fact.now);
    case "eventTaken":
      return nextState(withTurn(state, { steps: state.turn.steps + 1 }), { events: state.events.slice(1) });
    case "turnEnded": {
      const { turn, pace, results } = state;
      const paced = (turn.wrote || (turn.wroteElsewhere && turn.ran.length > 0)) && !turn.scheduled;
      const retry = turn.end === "failed" ? state.retry : undefined;
      return nextState(state, {
        // What is left of a deleted object's life counts as one turn, in which each handler runs once.
        turn: state.phase === "gone" ? nextTurn(newTurn, { ran: turn.ran }) : newTurn,
        retry,
        stalled: results.length > 0,
        pace: paced ? pace.spent(fact.now) : pace,
      });
    }

    case "runStarted":
      return runStarted(state, fact.handler, fact.scheduled);
    case "stepFinished":
      return stepFinished(state, fact.run, fact.id);
    case "recordChanged": {
      const { key } = fact.handler;
      const members = Object.entries({ ...state.records[key], ...fact.changes }).filter(
        ([, value]) => value !== undefined,
      );
      return nextState(state, { records: { ...state.records, [key]: Object.fromEntries(members) } });
    }
    case "wroteElsewhere":
      return withTurn(state, { wroteElsewhere: true });
    case "wroteThroughClient":
      return withTurn(state, { wroteElsewhere: true, echoes: state.turn.ran.length > 0 });
    case "runEnded":
      return runEnded(state, fact.run, fact.ending, fact.now);
    case "callOverdue":
      return nextState(state, { overdue: state.overdue + 1 });
    case "overdueCallReturned":
      return nextState(state, { overdue: state.overdue - 1 });
    case "failureHandled":
      return failureHandled(state, fact.value, fact.hasReads, fact.now);
    case "successesReported":
      return nextState(state, { successes: [] });

    case "refreshed":
      return withTurn(state, { refreshed: true });
    case "namespaceChecked":
      return nextState(state, { namespace: { terminating: fact.terminating, checkedAt: fact.now } });
    case "statusStored": {
      const { object, write, hasSubresource, now } = fact;
      const changed = write.patch !== undefined;
      const stored = markStored(changed ? withTurn(state, { wrote: true }) : state, write.results, {
        changed,
      });
      return moveTo(nextState(stored, { hasSubresource, unanswered: undefined }), object, now);
    }
    case "statusUnanswered":
      return nextState(state, { unanswered: fact.write });
    case "resultRefused":
      return state.results.includes(fact.result)
        ? refuseResult(state, fact.result, fact.error, fact.now)
        : state;
    case "resultsDropped":
      return project(markStored(loseResults(state, state.results), state.results), fact.now);
    case "metadataStored":
      return observed(withTurn(state, { wrote: true, steps: state.turn.steps + 1 }), fact.object, fact.now);
    case "allStored":
      return withTurn(state, { end: "stored" });
    case "requestFailed":
      return requestFailed(state, fact.error, fact.now);
  }
}

function observed(state: ObjectState, object: Stored, now: number): ObjectState {
  const { unanswered, results } = state;
  const before = statusOf(state.object);
  if (object === state.object || state.phase === "gone") return state;
  // A write whose reply was lost may show up all the same, and `update` operations must not count twice.
  if (unanswered && jsonEqual(statusOf(object), unanswered.status)) {
    const landed = unanswered.results.filter((result) => results.includes(result));
    const stored = markStored(state, landed, { changed: true });
    return moveTo(nextState(stored, { unanswered: undefined }), object, now);
  }
  return noticeUndone(moveTo(state, object, now), before, now);
}

function moveTo(state: ObjectState, object: Stored, now: number): ObjectState {
  const moved = state.phase === "gone" ? state : nextState(state, { object });
  return project(state.ready ? mergeRecords(moved, state.object) : moved, now);
}
