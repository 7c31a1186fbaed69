import { isRecord, jsonEqual, own, setOwn, valueAt, type Json } from "../base/json.js";
import { contentOfMetadata } from "../schema/content.js";
import type { Change, UpdateDetails } from "../handlers/context.js";
import type { Definition } from "../handlers/definition.js";
import type { Stored } from "../schema/object.js";
import { formatPath } from "../schema/problem.js";
import type { HandlerRecord } from "./annotation.js";
import { digest } from "./digest.js";

type Selection = Record<string, unknown>;

/** The part of an object that a handler's `field` names, in the object's own shape. */
export function selectFields(fields: Definition["fields"], object: Stored): Selection {
  if (!fields) {
    const { apiVersion, kind, metadata, status, ...rest } = object as Stored & { status?: unknown };
    return metadata.labels ? { ...rest, metadata: { labels: metadata.labels } } : rest;
  }
  const content = { ...object, metadata: contentOfMetadata(object.metadata) };
  return fields.reduce<Selection>(
    (selection, path) => withValue(selection, path, valueAt(content, path)),
    {},
  );
}

/** Whether two versions of an object agree in the part that `field` names. */
export function sameFields(fields: Definition["fields"], a: Stored, b: Stored): boolean {
  if (fields) return jsonEqual(selectFields(fields, a), selectFields(fields, b));
  // The default is asked for at each change of each object, so it makes no copies.
  const same = (key: string): boolean =>
    key === "metadata" ||
    key === "status" ||
    jsonEqual(own(a as object as Selection, key), own(b as object as Selection, key));
  return (
    Object.keys(a).every(same) &&
    Object.keys(b).every(same) &&
    jsonEqual(a.metadata.labels, b.metadata.labels)
  );
}

function withValue(target: unknown, [key, ...rest]: readonly string[], value: unknown): Selection {
  const copy = isRecord(target) ? { ...target } : {};
  if (value !== undefined)
    setOwn(copy, key!, rest.length > 0 ? withValue(own(copy, key!), rest, value) : value);
  return copy;
}

export function digestFields(fields: Definition["fields"], object: Stored): string {
  return digest(object.metadata.uid, selectFields(fields, object));
}

/** What an update handler remembers of an object that it has dealt with. */
export function seenRecord({ fields, kind }: Definition, object: Stored): HandlerRecord {
  const selection = selectFields(fields, object);
  const seen = digest(object.metadata.uid, selection);
  return kind.apiVersion === "v1" && kind.kind === "Secret" ? { seen } : { seen, old: selection as Json };
}

export function updateDetails(handler: Definition, object: Stored, old: unknown): UpdateDetails<unknown> {
  const selection = selectFields(handler.fields, object);
  if (old !== undefined) {
    const diff = differences(old, selection);
    return { old: handler.loneField ? valueAt(old, handler.fields![0]!) : old, diff };
  }
  const paths =
    handler.fields ?? Object.keys(selection).map((key) => (key === "metadata" ? [key, "labels"] : [key]));
  const diff = paths.map((path): Change => ({
    op: "change",
    path: formatPath(path),
    old: undefined,
    new: valueAt(selection, path),
  }));
  return { old: undefined, diff };
}

/** Goes down to the values that are not objects, so a path is the same whether or not its parent existed. */
export function differences(old: unknown, next: unknown, path: readonly string[] = []): Change[] {
  if (jsonEqual(old, next)) return [];
  const [before, after] = [old ?? {}, next ?? {}];
  if (isRecord(before) && isRecord(after)) {
    const keys = [...new Set([...Object.keys(before), ...Object.keys(after)])].sort();
    const within = keys.flatMap((key) => differences(own(before, key), own(after, key), [...path, key]));
    if (within.length > 0) return within;
  }
  const op = old === undefined ? "add" : next === undefined ? "remove" : "change";
  return [{ op, path: formatPath(path), old, new: next }];
}
