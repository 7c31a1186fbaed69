import { isList, isRecord, own, type Json, parseJson } from "../base/json.js";
import { stateAnnotationSuffix } from "../schema/content.js";
import type { Stored } from "../schema/object.js";
import type { Inputs } from "./inputs.js";

/** What is remembered on an object about one handler. */
export interface HandlerRecord {
  /** `onCreate`, `onDelete`: it has succeeded. False if it has set its `into` field without succeeding. */
  readonly done?: boolean;
  /** `onDelete`: its filters have passed, so it runs whatever they say later. */
  readonly armed?: true;
  /** `onUpdate`: the digest of `field` when it last succeeded, or first saw the object. */
  readonly seen?: string;
  /** `onUpdate`: the values behind `seen`, if they could be kept. */
  readonly old?: Json;
  /** The digest of `field` with which it failed for good. */
  readonly failed?: string;
  /** The steps that have succeeded so far. */
  readonly steps?: readonly string[];
  /** `onUpdate`: the digest of `field` that `steps` belong to. */
  readonly stepsFor?: string;
  /** `external`: when `create` was called, in epoch milliseconds, until its outcome is observed. */
  readonly createdAt?: number;
  /** `external`, if it asks for `changed`: what it last acted on. */
  readonly inputs?: Inputs;
  /** A timer with `cron`: the time that its last successful run stood for, or when it first saw the object. */
  readonly scheduledAt?: number;
  /** The clean-up for `ownsElsewhere`: the object was deleted with the orphan policy. */
  readonly orphans?: true;
}

/** By handler key. Keys that this release does not know are kept, for a rollback. */
export type Records = Readonly<Record<string, HandlerRecord>>;

/** What an object's state annotation holds. */
export interface Annotation {
  readonly records: Records;
  /** The records of another uid, which came along with a copied manifest or a restored backup. */
  readonly copied?: Records;
  /** `newer` must not be written. `corrupt` counts as empty. */
  readonly problem?: "newer" | "corrupt";
}

const formatVersion = 1;
/** The most bytes that old values may bring the annotation to. */
const sizeBudget = 16 * 1024;
/** The server's limit for all annotations of an object together. */
const annotationsLimit = 256 * 1024;
/** The start of the year 3000. No time that crdkit stores is later. */
const latestTime = Date.UTC(3000);
const empty: Annotation = { records: {} };

export function stateAnnotation(operator: string): string {
  return operator + stateAnnotationSuffix;
}

export function finalizerName(operator: string): string {
  return `${operator}/finalizer`;
}

export function readState(object: Stored, annotation: string): Annotation {
  const text = own(object.metadata.annotations, annotation);
  if (text === undefined) return empty;
  const stored = parseJson(text);
  const { v, uid, handlers } = isRecord(stored) ? stored : {};
  if (typeof uid === "string" && uid !== object.metadata.uid)
    return v === formatVersion && isRecords(handlers) ? { ...empty, copied: handlers } : empty;
  if (typeof v === "number" && v > formatVersion) return { ...empty, problem: "newer" };
  const wellFormed = v === formatVersion && uid === object.metadata.uid && isRecords(handlers);
  return wellFormed ? { records: handlers } : { ...empty, problem: "corrupt" };
}

/** The annotation's text, or null if nothing needs remembering. Old values that do not fit are left out. */
export function writeState(object: Stored, annotation: string, records: Records): string | null {
  if (Object.keys(records).length === 0) return null;
  const handlers = { ...records };
  const text = (): string => JSON.stringify({ v: formatVersion, uid: object.metadata.uid, handlers });
  const room = Math.min(sizeBudget, annotationsLimit - otherAnnotationsSize(object, annotation));
  const oldSize = (record: HandlerRecord): number => JSON.stringify(record.old)?.length ?? 0;
  for (const [key, { old, ...rest }] of Object.entries(records).sort(
    ([, a], [, b]) => oldSize(b) - oldSize(a),
  )) {
    if (old === undefined || Buffer.byteLength(text()) <= room) break;
    handlers[key] = rest;
  }
  return text();
}

function otherAnnotationsSize({ metadata }: Stored, annotation: string): number {
  const entries = Object.entries({ ...metadata.annotations, [annotation]: "" });
  return entries.reduce((size, [key, value]) => size + Buffer.byteLength(key + value), 0);
}

function isRecords(value: unknown): value is Records {
  const isHandlerRecord = (record: unknown): boolean =>
    isRecord(record) &&
    isList(record.steps ?? []) &&
    [record.createdAt ?? 0, record.scheduledAt ?? 0].every(
      (time) => typeof time === "number" && time >= 0 && time < latestTime,
    );
  return isRecord(value) && Object.values(value).every(isHandlerRecord);
}
