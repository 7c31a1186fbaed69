import { jsonEqual, own, type JsonObject } from "../base/json.js";
import type { Definition } from "../handlers/definition.js";
import { scopeOf } from "../handlers/scope.js";
import { isTerminating } from "../schema/content.js";
import type { Stored } from "../schema/object.js";
import { finalizerName, readState, writeState, type HandlerRecord, type Records } from "./annotation.js";
import { digestFields, seenRecord } from "./fields.js";
import { nextHandler, nextState } from "./next.js";
import type { HandledKind, ObjectState, View } from "./state.js";
import { hasFormerFinalizer, kopfRecord } from "./take-over.js";
import { traitsOf } from "./traits.js";

/** Whether a handler's filters pass. */
export type Passes = (handler: Definition) => boolean;

/** What the object's finalizer and state annotation should be, where they are not. */
export interface MetadataChange {
  readonly records: Records | undefined;
  /** Whether ours should be on. A former operator's go in the same write. */
  readonly finalizer: boolean | undefined;
  /** No handler may run, and no result be stored, before this is. Any other change can share a later write. */
  readonly urgent: boolean;
}

/**
 * Takes in the annotation as this process first finds it. Another uid's records say nothing about this object,
 * but if our finalizer came with them it is a restored one, whose clean-up is still owed.
 */
export function adoptRecords(state: ObjectState): ObjectState {
  const { annotationKey, operator } = state.kind;
  if (annotationKey === undefined) return state;
  const annotation = readState(state.object, annotationKey);
  if (!annotation.copied || !hasFinalizer(operator, state.object))
    return nextState(state, { annotation, records: annotation.records });
  const owed = Object.entries(annotation.copied).map(
    ([key, { armed, createdAt }]): [string, HandlerRecord] => [
      key,
      { ...(armed && { armed }), ...(createdAt !== undefined && { createdAt }) },
    ],
  );
  return nextState(state, {
    annotation,
    records: Object.fromEntries(owed.filter(([, record]) => !isEmpty(record))),
  });
}

/**
 * Takes in a change to the annotation. Others copy it, drop it and roll it back, so what this process knows of
 * its own handlers stands, and is written back. Records of other handlers are another release's to keep.
 */
export function mergeRecords(state: ObjectState, before: Stored): ObjectState {
  const { annotationKey: key, handlers } = state.kind;
  if (
    key === undefined ||
    own(before.metadata.annotations, key) === own(state.object.metadata.annotations, key)
  )
    return state;
  const annotation = readState(state.object, key);
  const accepted = Object.entries(annotation.records).filter(([name, stored]) => {
    const known = own(state.records, name);
    // What is done stays done, so no older copy can say that falsely.
    return (
      !known || stored.done || sameRecord(known, stored) || !handlers.some((handler) => handler.key === name)
    );
  });
  return nextState(state, { annotation, records: { ...state.records, ...Object.fromEntries(accepted) } });
}

/** The records with all that must be noted before a handler runs: first sights, armed handlers, former ids and operators. */
export function preparedRecords(state: ObjectState, passes: Passes, now: number): Records {
  let { records } = state;
  if (state.kind.annotationKey === undefined || state.annotation.problem === "newer") return records;
  const orphans = state.deletion === "orphan" && hasFinalizer(state.kind.operator, state.object);
  for (const handler of state.kind.handlers) {
    const before = records[handler.key];
    const known =
      before ?? inherited(records, handler) ?? kopfRecord(state.kind.former, handler, state.projected);
    const record = prepare(handler, known, state, passes, now);
    if (record && record !== before) records = { ...records, [handler.key]: record };
    // Kubernetes keeps no trace of the policy, and the clean-up may be a restart away, behind other delete handlers.
    const cleansUp = traitsOf(handler).stage === "terminating" && handler.ownsElsewhere.length > 0;
    if (cleansUp && orphans && !record?.orphans && !record?.done)
      records = { ...records, [handler.key]: { ...record, orphans: true } };
  }
  return records;
}

export function recordsPrepared(state: ObjectState, records: Records): ObjectState {
  const handlers = state.handlers.map((one, index) => {
    const { key } = state.kind.handlers[index]!;
    const isFirstSight = state.records[key]?.seen === undefined && records[key]?.seen !== undefined;
    return isFirstSight ? nextHandler(one, { onlyRecorded: true }) : one;
  });
  return nextState(state, { records, handlers });
}

export function metadataChange(state: ObjectState, view: View, passes: Passes): MetadataChange | undefined {
  const { kind, object, annotation } = state;
  const has = hasFinalizer(kind.operator, object);
  const hasFormer = hasFormerFinalizer(kind.former, object);
  if ((kind.annotationKey === undefined && !has && !hasFormer) || annotation.problem === "newer")
    return undefined;

  const prepared = preparedRecords(state, passes, view.now);
  const holds = (handler: Definition): boolean => {
    const { done, armed } = prepared[handler.key] ?? {};
    if (traitsOf(handler).stage !== "terminating" || handler.optional || done) return false;
    // A filter that reads a stale kind cannot be trusted to say no.
    return armed ?? (passes(handler) || (has && view.stale(handler) !== undefined));
  };
  const terminating = isTerminating(object);
  const isHeld = kind.handlers.some(holds);
  const wants = isHeld && (has || !terminating);
  // No finalizer can be added to a terminating object, so there the former operator's stands in for ours.
  const changesFinalizers = wants !== has || (hasFormer && wants === isHeld);
  const records = worthStoring(prepared, kind.handlers);
  const differing = Object.keys({ ...annotation.records, ...records }).filter(
    (key) => !sameRecord(own(records, key), own(annotation.records, key)),
  );
  if (!changesFinalizers && differing.length === 0) return undefined;

  const comesFirst = (key: string): boolean => {
    const [{ armed, seen, done } = {}, stored = {}] = [own(records, key), own(annotation.records, key)];
    return (
      Boolean(armed && !stored.armed) ||
      (seen !== undefined && stored.seen === undefined) ||
      (done === false && stored.done !== false)
    );
  };
  return {
    records: differing.length > 0 ? records : undefined,
    finalizer: changesFinalizers ? wants : undefined,
    urgent: terminating
      ? differing.some((key) => own(records, key)?.orphans && !own(annotation.records, key)?.orphans)
      : (wants && !has) || differing.some(comesFirst),
  };
}

/** The merge patch that makes the change. */
export function metadataPatch(
  { kind, object }: ObjectState,
  { records, finalizer }: MetadataChange,
): JsonObject {
  const ours = finalizerName(kind.operator);
  const others = (object.metadata.finalizers ?? []).filter((name) => !isOwnFinalizer(kind, name));
  const key = kind.annotationKey!;
  return {
    metadata: {
      ...(records && { annotations: { [key]: writeState(object, key, records) } }),
      ...(finalizer !== undefined && { finalizers: finalizer ? [...others, ours] : others }),
    },
  };
}

/** Whether the object, as a write has just returned it, shows the change. */
export function hasKept(
  { kind, object, annotation, phase }: ObjectState,
  { records, finalizer }: MetadataChange,
): boolean {
  const recorded = Object.entries(records ?? {}).every(([key, record]) =>
    sameRecord(record, own(annotation.records, key)),
  );
  return (
    phase === "gone" ||
    (recorded &&
      (finalizer === undefined ||
        (finalizer === hasFinalizer(kind.operator, object) && !hasFormerFinalizer(kind.former, object))))
  );
}

/** Ours, or one that we have taken over. */
export function isOwnFinalizer({ operator, former }: HandledKind, name: string): boolean {
  return name === finalizerName(operator) || former.finalizers.includes(name);
}

export function hasFinalizer(operator: string, { metadata }: Stored): boolean {
  return metadata.finalizers?.includes(finalizerName(operator)) ?? false;
}

function prepare(
  handler: Definition,
  record: HandlerRecord | undefined,
  { kind, projected: object }: ObjectState,
  passes: Passes,
  now: number,
): HandlerRecord | undefined {
  const { needs, stage } = traitsOf(handler);
  const mayArm = stage === "terminating" && !record?.armed && !record?.done && hasFilters(handler);
  if (mayArm && hasFormerFinalizer(kind.former, object)) return { ...record, armed: true };
  if (isTerminating(object)) return record;
  if (
    record?.failed !== undefined &&
    stage === "live" &&
    !handler.schedule &&
    record.failed !== digestFields(handler.fields, object)
  ) {
    const { failed, ...rest } = record;
    return rest;
  }
  if (needs === "a change" && record?.seen === undefined && passes(handler))
    return seenRecord(handler, object);
  if (handler.schedule && record?.scheduledAt === undefined && passes(handler)) return { scheduledAt: now };
  return mayArm && passes(handler) ? { ...record, armed: true } : record;
}

/** A handler without filters always passes them, so there is nothing to remember. */
function hasFilters({ when, labels, annotations, kind }: Definition): boolean {
  return Boolean(when ?? labels ?? annotations ?? scopeOf(kind).labels);
}

function inherited(records: Records, { formerKeys }: Definition): HandlerRecord | undefined {
  return formerKeys.map((key) => records[key]).find((record) => record);
}

/** An empty record is left out, unless that would bring a former id's record back. */
function worthStoring(records: Records, handlers: readonly Definition[]): Records {
  const isWorthless = (key: string): boolean =>
    handlers.some((handler) => handler.key === key && !inherited(records, handler));
  return Object.fromEntries(
    Object.entries(records).filter(([key, record]) => !(isEmpty(record) && isWorthless(key))),
  );
}

/** Old values are stored only while they fit, and `seen` stands for them. */
function sameRecord(a: HandlerRecord | undefined, b: HandlerRecord | undefined): boolean {
  return (
    a === b ||
    (a !== undefined && b !== undefined && jsonEqual({ ...a, old: undefined }, { ...b, old: undefined }))
  );
}

function isEmpty(record: HandlerRecord): boolean {
  return jsonEqual(record, {});
}
