import { jsonEqual, type JsonObject } from "../../base/json.js";
import type { Definition } from "../../handlers/definition.js";
import { scopeOf } from "../../handlers/scope.js";
import type { Stored } from "../../schema/object.js";
import { seenRecord } from "./fields.js";
import { isTerminating, type Situation } from "./situation.js";
import {
  finalizerName,
  readState,
  stateAnnotation,
  writeState,
  type HandlerRecord,
  type Records,
  type State,
} from "./state.js";

/** What the object's metadata must hold before a handler may run. */
export interface Books {
  readonly records: Records;
  readonly finalizer: boolean;
}

export function planBooks(situation: Situation): Books {
  let { records } = situation.state;
  let finalizer = false;
  for (const handler of situation.handlers) {
    const before = records[handler.key];
    const record = prepare(situation, handler, before ?? inherited(records, handler));
    if (record !== before) records = withRecord(records, handler, record);
    finalizer ||= holdsObject(situation, handler, record);
  }
  return { records, finalizer };
}

/** An empty record is dropped, unless that would bring a former id's record back. */
export function withRecord(records: Records, handler: Definition, record: HandlerRecord = {}): Records {
  const { [handler.key]: replaced, ...others } = records;
  const worthless = jsonEqual(record, {}) && !inherited(records, handler);
  return worthless ? others : { ...records, [handler.key]: record };
}

function inherited(records: Records, { formerKeys }: Definition): HandlerRecord | undefined {
  return formerKeys.map((key) => records[key]).find((record) => record);
}

function prepare(
  situation: Situation,
  handler: Definition,
  record?: HandlerRecord,
): HandlerRecord | undefined {
  if (isTerminating(situation.object)) return record;
  if (record?.failed !== undefined && record.failed !== situation.input(handler)) {
    const { failed, ...rest } = record;
    return rest;
  }
  if (handler.type === "onUpdate" && record?.seen === undefined && situation.passes(handler)) {
    return seenRecord(handler, situation.object);
  }
  if (handler.type === "onDelete" && !record?.armed && hasFilters(handler) && situation.passes(handler)) {
    return { ...record, armed: true };
  }
  return record;
}

/** A handler without filters always passes them, so there is nothing to remember. */
function hasFilters({ when, labels, annotations, kind }: Definition): boolean {
  return Boolean(when ?? labels ?? annotations ?? scopeOf(kind).labels);
}

function holdsObject(situation: Situation, handler: Definition, record: HandlerRecord = {}): boolean {
  if (handler.type !== "onDelete" || handler.optional || record.done) return false;
  return record.armed ?? situation.passes(handler);
}

/** The merge patch of `metadata` that brings an object in line with the books, if it is not. */
export function metadataPatch(operator: string, object: Stored, books: Books): JsonObject | undefined {
  const annotation = stateAnnotation(operator);
  const stored = readState(object, annotation);
  if (stored.problem === "newer") return undefined;

  let patch: JsonObject | undefined;
  if (!jsonEqual(stored.records, books.records)) {
    const text = writeState(object, annotation, books.records);
    if (text !== (object.metadata.annotations?.[annotation] ?? null))
      patch = { annotations: { [annotation]: text } };
  }
  const finalizers = nextFinalizers(operator, object, books);
  return finalizers ? { ...patch, finalizers } : patch;
}

/** Whether the books call for more than `state` and the object's finalizers hold. */
export function isUnprepared(operator: string, object: Stored, state: State, books: Books): boolean {
  if (state.problem === "newer") return false;
  return books.records !== state.records || nextFinalizers(operator, object, books) !== undefined;
}

function nextFinalizers(operator: string, object: Stored, books: Books): string[] | undefined {
  const ours = finalizerName(operator);
  const { finalizers = [] } = object.metadata;
  if (books.finalizer === finalizers.includes(ours)) return undefined;
  if (!books.finalizer) return finalizers.filter((name) => name !== ours);
  return isTerminating(object) ? undefined : [...finalizers, ours];
}
