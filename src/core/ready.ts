import { isList, isRecord, jsonEqual, valueAt } from "../base/json.js";
import { findStatusField } from "../handlers/define.js";
import type { Definition } from "../handlers/definition.js";
import { isTerminating, statusOf } from "../schema/content.js";
import { applyOperations } from "../schema/status/apply.js";
import { eachField } from "../schema/status/operations.js";
import { finalizerName } from "./annotation.js";
import { handlerState, type ObjectState, type Report } from "./state.js";
import { traitsOf } from "./traits.js";
import type { Verdicts } from "./verdicts.js";

type Condition = Readonly<Record<"status" | "reason" | "message", string>>;

/** The reports that differ from the last ones, or from what the object shows. */
export function owedReports(state: ObjectState, verdicts: Pick<Verdicts, "of">, now: number): Report[] {
  const reports: Report[] = [];
  for (const handler of state.kind.handlers) {
    if (
      handler.variant !== "report" ||
      (verdicts.of(handler).state === "filtered" && !isTerminating(state.object))
    )
      continue;
    const condition = isTerminating(state.object)
      ? whileDeleting(state, verdicts)
      : whileAlive(state, handler, verdicts);
    const report = condition && reportOf(state, handler, condition, now);
    const { reported } = handlerState(state, handler);
    const isRepeat =
      report &&
      reported?.generation === report.generation &&
      jsonEqual(reported?.operations, report.operations);
    if (report && !(isRepeat && (reported?.refused || isShown(state, report, now)))) reports.push(report);
  }
  return reports;
}

/** Undefined if the stored condition stands. */
function whileAlive(
  state: ObjectState,
  report: Definition,
  verdicts: Pick<Verdicts, "of">,
): Condition | undefined {
  const open = report.after.filter((handler) => !["done", "filtered"].includes(verdicts.of(handler).state));
  if (open.length === 0)
    return { status: "True", reason: "Succeeded", message: "all handlers have succeeded" };
  const isUnderWay = (handler: Definition): boolean =>
    verdicts.of(handler).state === "due" || Boolean(handlerState(state, handler).running);
  const ended = open.filter((handler) => !isUnderWay(handler) && verdicts.of(handler).state !== "blocked");
  const culprit = ended.find((handler) => verdicts.of(handler).state === "failed") ?? ended[0];

  // A run that is under way, after a restart or on a timer, says nothing yet.
  const stored = storedStatus(state, report);
  const isNews = culprit && handlerState(state, culprit).last && !open.some(isUnderWay);
  if (stored === "True" ? !culprit : stored !== undefined && !isNews) return undefined;
  const handler = culprit ?? open.find(isUnderWay) ?? open[0]!;
  const { state: verdict, reason } = verdicts.of(handler);
  return {
    status: "False",
    reason: verdict === "failed" ? "Failed" : "Waiting",
    message: `${handler.id}: ${verdict === "due" ? "it is about to run" : reason}`,
  };
}

function whileDeleting(state: ObjectState, verdicts: Pick<Verdicts, "of">): Condition | undefined {
  const { kind, object } = state;
  const open = kind.handlers.filter(
    (handler) =>
      traitsOf(handler).stage === "terminating" && !["done", "filtered"].includes(verdicts.of(handler).state),
  );
  // The next write removes the object.
  if (open.length === 0 && jsonEqual(object.metadata.finalizers, [finalizerName(kind.operator)]))
    return undefined;
  const culprit = open.find((handler) => handlerState(state, handler).last);
  const message = culprit
    ? `${culprit.id}: ${handlerState(state, culprit).last!.reason}`
    : "the object is being deleted";
  return { status: "False", reason: "Deleting", message };
}

/** The status of the stored condition, if that speaks of the current generation. */
function storedStatus(state: ObjectState, report: Definition): unknown {
  const status = statusOf(state.projected);
  const conditions = valueAt(status, ["conditions"]);
  const condition = isList(conditions)
    ? conditions.find((one) => isRecord(one) && one.type === report.id)
    : undefined;
  const { generation } = state.object.metadata;
  const observed =
    valueAt(condition, ["observedGeneration"]) ??
    valueAt(status, ["observedGeneration"]) ??
    handlerState(state, report).reported?.generation;
  return typeof observed === "number" && observed < (generation ?? 0)
    ? undefined
    : valueAt(condition, ["status"]);
}

function reportOf(state: ObjectState, handler: Definition, condition: Condition, now: number): Report {
  const { schema } = state.kind.descriptor;
  const known = findStatusField(schema, "conditions")?.items?.properties;
  const fitting = Object.entries({ type: handler.id, ...condition }).filter(
    ([name]) => !known || name in known,
  );
  const at = (generation: number | undefined): Report => {
    const observedGeneration = findStatusField(schema, "observedGeneration") && generation;
    return {
      handler,
      generation,
      operations: eachField("set", { conditions: [Object.fromEntries(fitting)], observedGeneration }),
    };
  };
  const { generation } = state.object.metadata;
  const report = at(generation);
  // Without a subresource, the write that stores the status makes a new generation.
  const writes = (): boolean =>
    statusOf(state.projected) !== statusOf(state.object) || !isShown(state, report, now);
  return !state.hasSubresource && generation !== undefined && writes() ? at(generation + 1) : report;
}

function isShown({ kind, projected }: ObjectState, { operations, generation }: Report, now: number): boolean {
  const status = statusOf(projected);
  return jsonEqual(
    applyOperations(kind.descriptor, status, operations, { generation, now: new Date(now) }),
    status,
  );
}
