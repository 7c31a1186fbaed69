import { copyWith, jsonEqual, valueAt, type JsonObject } from "../base/json.js";
import { toError } from "../base/to-error.js";
import { ApiError } from "../client/errors.js";
import type { Definition } from "../handlers/definition.js";
import { statusOf } from "../schema/content.js";
import { mergePatch } from "../schema/merge-patch.js";
import { applyOperations } from "../schema/status/apply.js";
import { judgeStatus } from "../schema/status/judge.js";
import { InvalidResultError } from "../schema/status/operations.js";
import { runFailed } from "./failures.js";
import { changedPaths, digestFields, sameFields, selectFields } from "./fields.js";
import { isDone } from "./filters.js";
import { addToRecord, forgetRuns, nextHandler, nextState, withHandler } from "./next.js";
import { withSpec } from "./spec.js";
import type { HandlerState, ObjectState, Report, Result } from "./state.js";
import { traitsOf } from "./traits.js";

type Projection = Pick<ObjectState, "projected" | "missing">;

export function dependsOn(handler: Definition, other: Definition): boolean {
  return handler.after.some((earlier) => earlier === other || dependsOn(earlier, other));
}

/** @throws InvalidResultError, or what an `update` callback throws. */
export function addResult(state: ObjectState, result: Result, now: number): ObjectState {
  const { handler } = result.run;
  // While nothing can be stored, a handler that recurs would pile its results up.
  if (state.stalled) {
    const others = state.results.filter(({ run }) => run.handler !== handler);
    if (others.length < state.results.length) state = project(nextState(state, { results: others }), now);
  }
  let added = show(state, extend(state, state, result, now), now);
  // What `done` shows needs no record, and a result that is no success must not pass for one.
  if (result.success && isDone(handler, added.projected) === true) result = { ...result, record: {} };
  const passesForDone = (): boolean =>
    result.operations.some(({ field }) => field === handler.doneField) ||
    (isDone(handler, added.projected) === true && isDone(handler, state.projected) !== true);
  if (!result.success && passesForDone()) added = addToRecord(added, handler, { done: false });
  const waits =
    result.operations.length > 0 || state.results.some(({ run }) => dependsOn(handler, run.handler));
  return waits && state.phase !== "gone"
    ? nextState(added, { results: [...state.results, result] })
    : markStored(added, [result]);
}

/** A report takes the place of an earlier one that is not stored yet. */
export function addReport(
  before: ObjectState,
  { handler, operations, generation }: Report,
  now: number,
): ObjectState {
  const results = before.results.filter(({ run }) => run.handler !== handler);
  const state = project(
    nextState(withHandler(before, handler, { reported: { operations, generation } }), { results }),
    now,
  );
  const result = {
    run: { handler, object: state.object, attempt: 1, cause: "the verdicts changed" },
    operations,
    generation,
    success: false,
    record: undefined,
  };
  try {
    return addResult(state, result, now);
  } catch (thrown) {
    return refuseResult(state, result, toError(thrown), now);
  }
}

/** Lays the results over the object anew, and refuses any that it has made invalid. */
export function project(state: ObjectState, now: number): ObjectState {
  let projection = unprojected(state);
  for (const result of state.results) {
    try {
      projection = extend(state, projection, result, now);
    } catch (thrown) {
      return refuseResult(state, result, toError(thrown), now);
    }
  }
  return show(state, projection, now);
}

/** Takes results off the list, and lets their records count. It leaves `projected` as it is. */
export function markStored(
  state: ObjectState,
  stored: readonly Result[],
  { changed = false } = {},
): ObjectState {
  let { records, successes } = state;
  const results = state.results.filter((result) => !stored.includes(result));
  for (const { run, operations, generation, success, record } of stored) {
    const { handler } = run;
    if (record)
      records = { ...records, [handler.key]: success ? record : { ...records[handler.key], ...record } };
    if (!success) continue;
    successes = [...successes, { run, quiet: !record && !(changed && operations.length > 0) }];
    if (traitsOf(handler).reruns !== "any input" || operations.length === 0) continue;
    state = withHandler(state, handler, { wrote: { operations, generation } });
  }
  return nextState(state, { results, records, successes, stalled: state.stalled && results.length > 0 });
}

/** A result cannot be stored. What ran on the strength of it must not be stored either. */
export function refuseResult(state: ObjectState, result: Result, error: Error, now: number): ObjectState {
  const { run, success } = result;
  if (!success || traitsOf(run.handler).stage === "terminating") {
    // An invalid result must not hold up a deletion.
    const dropped = success
      ? "its result is invalid, and is dropped so that the deletion can go on"
      : "a result was refused, and is dropped";
    const failures = [...state.failures, { run, error, dueAt: undefined, dropped }];
    const without = nextState(success ? state : loseResults(state, [result]), {
      failures,
      results: state.results.filter((other) => other !== result),
    });
    return project(success ? markStored(without, [{ ...result, operations: [] }]) : without, now);
  }
  const dependants = state.results.filter((other) => dependsOn(other.run.handler, run.handler));
  const results = state.results.filter((other) => other !== result && !dependants.includes(other));
  const forgotten = dependants.reduce(
    (next, other) => forgetRuns(next, other.run.handler),
    loseResults(state, [result]),
  );
  return project(nextState(runFailed(forgotten, run, error, now), { results }), now);
}

/** Spoils the runs that are building on results which will never be stored. A deletion goes on regardless. */
export function loseResults(state: ObjectState, lost: readonly Result[]): ObjectState {
  const handlers = state.kind.handlers.map((handler, index): HandlerState => {
    const own = state.handlers[index]!;
    if (own.reported && lost.some(({ run }) => run.handler === handler))
      return nextHandler(own, { reported: { ...own.reported, refused: true } });
    const spoiled =
      own.running &&
      traitsOf(handler).stage === "live" &&
      lost.some(({ run, success }) => success && dependsOn(handler, run.handler));
    return spoiled ? nextHandler(own, { running: "in vain" }) : own;
  });
  return nextState(state, { handlers });
}

/** Marks each handler whose stored result someone else has undone, now that the status is no longer `before`. */
export function noticeUndone(state: ObjectState, before: unknown, now: number): ObjectState {
  const status = statusOf(state.object);
  const isUndone = ({ operations, generation }: NonNullable<HandlerState["wrote"]>): boolean => {
    if (operations.every(({ field }) => jsonEqual(valueAt(before, [field]), valueAt(status, [field]))))
      return false;
    // Another party's item in a shared list, such as its own condition, undoes nothing.
    try {
      const stamp = { generation, now: new Date(now) };
      return !jsonEqual(applyOperations(state.kind.descriptor, status, operations, stamp), status);
    } catch {
      return true;
    }
  };
  const cause = "a status field that it wrote changed";
  return nextState(state, {
    handlers: state.handlers.map((one) =>
      one.wrote && isUndone(one.wrote) ? nextHandler(one, { cause }) : one,
    ),
  });
}

/** What one write of the status holds. */
export interface StatusWrite {
  readonly results: readonly Result[];
  readonly status: unknown;
  /** Undefined if the server has this status already. */
  readonly patch: JsonObject | undefined;
}

/**
 * The write that stores all results, or `only` one. It holds none while a required field is missing.
 * @throws InvalidResultError if `only` is not valid without the others.
 */
export function statusWrite(state: ObjectState, now: number, only?: Result): StatusWrite {
  const results = state.results.filter((result) => !only || result === only);
  const { projected, missing } = only ? extend(state, unprojected(state), only, now) : state;
  const [before, status] = [statusOf(state.object), statusOf(projected)];
  if (missing.length > 0 || results.length === 0) return { results: [], status: before, patch: undefined };
  return { results, status, patch: mergePatch({ status: before }, { status }) };
}

/** The server, or a webhook, objects to the request itself. Sending it again soon will not help. */
export function isRefusal(error: unknown): error is ApiError | InvalidResultError {
  return (
    error instanceof InvalidResultError ||
    (error instanceof ApiError && [400, 403, 406, 413, 422].includes(error.code))
  );
}

/** The refusal as the result's own fault, if the server points at the status or a field that it writes. */
export function blame(
  error: ApiError | InvalidResultError,
  { operations }: Result,
): InvalidResultError | undefined {
  if (error instanceof InvalidResultError) return error;
  if (error.code !== 422) return undefined;
  const pruned = [...error.message.matchAll(/unknown field \\?"([^"\\]+)/g)].map(([, field]) => field!);
  // Servers before 1.34 leave "status." out of most paths.
  const paths = [...pruned, ...error.causes.map(({ field }) => field ?? "")];
  const fields = paths.map((path) => path.replace(/^status\./, "").split(/[.[]/)[0]);
  const culprit = operations.find(({ field }) => fields.includes(field) || fields.includes("status"));
  return (
    culprit &&
    new InvalidResultError([{ path: ["status", culprit.field], rule: "server", message: error.message }])
  );
}

function unprojected({ kind, object }: ObjectState): Projection {
  return { projected: withSpec(kind.descriptor, object), missing: [] };
}

function extend({ kind, object }: ObjectState, before: Projection, result: Result, now: number): Projection {
  const { operations, generation } = result;
  if (operations.length === 0) return before;
  const current = statusOf(before.projected);
  const status = applyOperations(kind.descriptor, current, operations, { generation, now: new Date(now) });
  if (jsonEqual(status, current)) return before;
  const { invalid, missing } = judgeStatus(kind.descriptor, object, status);
  if (invalid.length > 0) throw new InvalidResultError(invalid);
  return { projected: copyWith(before.projected, { status }), missing };
}

/** Every change to what handlers see passes here, so this is where a change of `field` is noticed. */
function show(state: ObjectState, { projected, missing }: Projection, now: number): ObjectState {
  if (projected === state.projected) return missing === state.missing ? state : nextState(state, { missing });
  const handlers = state.handlers.map((one, index): HandlerState => {
    const { fields } = state.kind.handlers[index]!;
    if (sameFields(fields, state.projected, projected)) return one;
    return nextHandler(one, {
      changedPaths: changedPaths(
        selectFields(fields, state.projected),
        selectFields(fields, projected),
        one.changedPaths,
      ),
      fieldChangedAt: now,
      digest: one.digest && digestFields(fields, projected),
    });
  });
  return nextState(state, { projected, missing, handlers });
}
