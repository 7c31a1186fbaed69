import { isList, isRecord, jsonEqual, valueAt } from "../base/json.js";
import { findStatusField } from "../handlers/define.js";
import type { Definition } from "../handlers/definition.js";
import { isTerminating, statusOf } from "../schema/content.js";
import { applyOperations } from "../schema/status/apply.js";
import { eachField } from "../schema/status/operations.js";
import { isOwnFinalizer } from "./metadata.js";
import { whyPaused } from "./requests.js";
import { withHandler } from "./next.js";
import { handlerState, type LastRun, type ObjectState, type Report } from "./state.js";
import { traitsOf } from "./traits.js";
import type { Verdicts } from "./verdicts.js";

type Condition = Readonly<Record<"status" | "reason" | "message", unknown>>;
type Judge = Pick<Verdicts, "of" | "passes" | "doubt">;

/** What can be said of a handler that has not succeeded. */
interface Open {
  readonly handler: Definition;
  /** `under way` and `held` say nothing of how it will end. */
  readonly state: "failed" | "waiting" | "under way" | "held";
  readonly reason: string;
  /** An earlier process saw it fail, and knew more about why. */
  readonly recalled?: boolean;
}

/** The reports that differ from the last ones, or from what the object shows. */
export function owedReports(state: ObjectState, verdicts: Judge, now: number): Report[] {
  const { kind, object, projected, hasSubresource } = state;
  const { generation } = object.metadata;
  const handlers = kind.handlers.filter((one) => one.variant === "report" && verdicts.passes(one));
  if (handlers.length === 0) return [];
  const paused = whyPaused(state);
  const wanted = handlers.flatMap((handler) => {
    const stored = storedCondition(state, handler);
    const condition = paused
      ? { status: "False", reason: "Paused", message: paused }
      : (isTerminating(object) ? whileDeleting : whileAlive)(state, verdicts, stored, handler);
    // A dry run cannot know how a handler that it only lists would end.
    const isUnknown = (isTerminating(object) ? kind.handlers : handler.after).some(
      (one) => verdicts.of(one).withheld,
    );
    if (!condition || isUnknown) return [];
    const at = (seen: number | undefined): Report => reportOf(state, handler, condition, seen);
    return wasRefused(state, at(generation)) ? [] : [{ at, stands: condition === stored }];
  });

  let reports = wanted.filter(({ stands }) => !stands).map(({ at }) => at(generation));
  // Without a subresource, any write of the status makes a new generation, which all conditions must speak of.
  const writes = (): boolean =>
    !jsonEqual(statusOf(projected), statusOf(object)) || reports.some((one) => !isShown(state, one, now));
  if (!hasSubresource && generation !== undefined && writes())
    reports = wanted.map(({ at }) => at(generation + 1));
  return reports.filter((report) => {
    const { reported } = handlerState(state, report.handler);
    const isRepeat =
      reported?.generation === report.generation && jsonEqual(reported?.operations, report.operations);
    return !isRepeat || !isShown(state, report, now);
  });
}

/** It is `stored` itself if that stands. */
function whileAlive(
  state: ObjectState,
  verdicts: Judge,
  stored: Condition | undefined,
  report: Definition,
): Condition {
  const open = report.after.flatMap((handler) => openOf(state, verdicts, handler) ?? []);
  if (open.length === 0)
    return { status: "True", reason: "Succeeded", message: "all handlers have succeeded" };
  const first = (wanted: Open["state"]): Open | undefined => open.find((one) => one.state === wanted);
  const culprit = first("failed") ?? first("waiting");

  // A run that is under way, after a restart or on a timer, says nothing yet.
  const isBlamed = ({ id }: Definition): boolean => String(stored?.message).startsWith(`${id}: `);
  const isCleared =
    stored?.reason === "Paused" ||
    (report.after.some(isBlamed) && !open.some(({ handler }) => isBlamed(handler)));
  const isNews =
    stored?.status === "True" ? culprit : isCleared || (culprit && !culprit.recalled && !first("under way"));
  if (stored && !isNews) return stored;
  const { handler, state: outcome, reason } = culprit ?? first("under way") ?? open[0]!;
  return {
    status: "False",
    reason: outcome === "failed" ? "Failed" : "Waiting",
    message: `${handler.id}: ${reason}`,
  };
}

function openOf(state: ObjectState, verdicts: Judge, handler: Definition): Open | undefined {
  const { state: verdict, reason, stopped } = verdicts.of(handler);
  const { running, last, changedPaths } = handlerState(state, handler);
  if (stopped) return { handler, state: "failed", reason };
  const doubt = verdict === "filtered" && verdicts.doubt(handler);
  if (doubt) return { handler, state: "held", reason: doubt };
  if (verdict === "done" || verdict === "filtered") return undefined;
  if (running) return { handler, state: "under way", reason };
  if (verdict === "failed") return { handler, state: "failed", reason, recalled: !last };

  // A run that has just ended counts even if another is due, as it is whenever the first has made a child.
  const justRan = state.turn.ran.includes(handler) && !changedPaths;
  if (last && justRan && last.outcome !== "waiting")
    return last.outcome === "succeeded" ? undefined : { handler, state: "failed", reason: last.reason };
  // A run that was put off, to begin again at once, waits for nothing.
  if (last?.outcome === "waiting" && (justRan || verdict === "waiting") && last.dueAt !== last.endedAt)
    return { handler, state: "waiting", reason: last.reason };
  return verdict === "due"
    ? { handler, state: "under way", reason: "it is about to run" }
    : { handler, state: "held", reason };
}

function whileDeleting(
  state: ObjectState,
  verdicts: Judge,
  stored: Condition | undefined,
): Condition | undefined {
  const { kind, object } = state;
  const open = kind.handlers.filter(
    (handler) =>
      traitsOf(handler).stage === "terminating" && !["done", "filtered"].includes(verdicts.of(handler).state),
  );
  // The next write removes the object.
  if (open.length === 0 && object.metadata.finalizers?.every((name) => isOwnFinalizer(kind, name)))
    return undefined;
  const culprit = open.find((handler) => handlerState(state, handler).last);
  if (!culprit && open.length > 0 && stored?.reason === "Deleting") return stored;
  const message = culprit
    ? `${culprit.id}: ${handlerState(state, culprit).last!.reason}`
    : "the object is being deleted";
  return { status: "False", reason: "Deleting", message };
}

/**
 * What the stored conditions say of the last runs of handlers that store nothing themselves. That is for a
 * process which does not run them: the operator would find out anew.
 */
export function recallRuns(before: ObjectState, now: number): ObjectState {
  const { handlers } = before.kind;
  let state = before;
  for (const report of handlers.filter(({ variant }) => variant === "report")) {
    const recall = (handler: Definition, outcome: LastRun["outcome"], said: string): void => {
      const reason = `${said}, says condition ${report.id}`;
      const last = { outcome, reason, endedAt: now, dueAt: undefined, attempts: 0, streak: 0, outage: false };
      if (outcome !== "succeeded" || traitsOf(handler).reruns === "any input")
        state = withHandler(state, handler, { last });
      handler.after.forEach(succeeded);
    };
    const succeeded = (handler: Definition): void => recall(handler, "succeeded", "it has succeeded");

    const { status, reason, message } = storedCondition(state, report) ?? {};
    if (status === "True") report.after.forEach(succeeded);
    const stage = reason === "Deleting" ? "terminating" : "live";
    const culprit = handlers.find(
      (handler) => traitsOf(handler).stage === stage && String(message).startsWith(`${handler.id}: `),
    );
    const outcome = reason === "Failed" ? "failed" : "waiting";
    if (culprit) recall(culprit, outcome, String(message).slice(`${culprit.id}: `.length));
  }
  return state;
}

/** The condition that the object shows, if that speaks of the current generation. */
function storedCondition(state: ObjectState, report: Definition): Condition | undefined {
  const status = statusOf(state.projected);
  const conditions = valueAt(status, ["conditions"]);
  const condition = isList(conditions)
    ? conditions.find((one) => valueAt(one, ["type"]) === report.id)
    : undefined;
  const observed =
    // One that is not stored yet may name the generation that its write was to make, and someone else's has.
    state.results.find(({ run }) => run.handler === report)?.run.object.metadata.generation ??
    valueAt(condition, ["observedGeneration"]) ??
    valueAt(status, ["observedGeneration"]) ??
    handlerState(state, report).reported?.generation;
  const isBehind = typeof observed === "number" && observed < (state.object.metadata.generation ?? 0);
  return isRecord(condition) && !isBehind
    ? { status: condition.status, reason: condition.reason, message: condition.message }
    : undefined;
}

function reportOf(
  { kind }: ObjectState,
  handler: Definition,
  condition: Condition,
  generation: number | undefined,
): Report {
  const { schema } = kind.descriptor;
  const known = findStatusField(schema, "conditions")?.items?.properties;
  const fitting = Object.entries({ type: handler.id, ...condition }).filter(
    ([name, value]) => value !== undefined && (!known || name in known),
  );
  const observedGeneration = findStatusField(schema, "observedGeneration") && generation;
  const operations = eachField("set", { conditions: [Object.fromEntries(fitting)], observedGeneration });
  return { handler, generation, operations };
}

/** A new generation earns a refused condition another try, unless writes of the status make generations too. */
function wasRefused(state: ObjectState, { handler, operations, generation }: Report): boolean {
  const { reported } = handlerState(state, handler);
  return (
    reported?.refused === true &&
    jsonEqual(reported.operations[0], operations[0]) &&
    (reported.generation === generation || !state.hasSubresource)
  );
}

function isShown({ kind, projected }: ObjectState, { operations, generation }: Report, now: number): boolean {
  const status = statusOf(projected);
  return jsonEqual(
    applyOperations(kind.descriptor, status, operations, { generation, now: new Date(now) }),
    status,
  );
}
