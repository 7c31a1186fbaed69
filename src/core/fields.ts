import { isList, isRecord, jsonEqual, own, setOwn, valueAt, type Json } from "../base/json.js";
import { contentOfMetadata } from "../schema/content.js";
import type { Change, UpdateDetails } from "../handlers/context.js";
import type { Definition } from "../handlers/definition.js";
import type { Stored } from "../schema/object.js";
import { formatPath, type Path } from "../schema/problem.js";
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

/** Few enough for a line of the log. One more is kept, to tell that there are more. */
const namedPaths = 3;

/** `earlier`, and the paths at which two selections differ. */
export function changedPaths(before: unknown, after: unknown, earlier: readonly string[] = []): string[] {
  const paths = differences(before, after).map(({ path }) => path);
  return [...new Set([...earlier, ...paths])].slice(0, namedPaths + 1);
}

/** `spec.size and spec.colour changed` */
export function describeChange(paths: readonly string[]): string {
  const named = paths.length > namedPaths ? [...paths.slice(0, namedPaths), "more"] : paths;
  return `${[named.slice(0, -1).join(", "), named.at(-1)].filter(Boolean).join(" and ")} changed`;
}

/** The paths that `field` names, for a message. */
export function describeFields({ fields }: Definition): string {
  return fields?.map(formatPath).join(", ") ?? "the spec or labels";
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

/**
 * Goes down to the values that are not objects, so a path is the same whether or not its parent existed.
 * A list changes as a whole, unless `byItem`.
 */
export function differences(old: unknown, next: unknown, byItem = false, path: Path = []): Change[] {
  if (jsonEqual(old, next)) return [];
  if (byItem && isList(old) && isList(next)) return itemDifferences(old, next, path);
  const [before, after] = [old ?? {}, next ?? {}];
  if (isRecord(before) && isRecord(after)) {
    const keys = [...new Set([...Object.keys(before), ...Object.keys(after)])].sort();
    const within = keys.flatMap((key) =>
      differences(own(before, key), own(after, key), byItem, [...path, key]),
    );
    if (within.length > 0) return within;
  }
  const op = old === undefined ? "add" : next === undefined ? "remove" : "change";
  return [{ op, path: formatPath(path), old, new: next }];
}

/** Items are paired by position, short of an equal tail, so that one insertion is one difference. */
function itemDifferences(old: readonly unknown[], next: readonly unknown[], path: Path): Change[] {
  let tail = 0;
  while (tail < Math.min(old.length, next.length) && jsonEqual(old.at(-1 - tail), next.at(-1 - tail))) tail++;
  const [before, after] = [old.slice(0, old.length - tail), next.slice(0, next.length - tail)];
  return (before.length > after.length ? before : after).flatMap((_, index): Change[] => {
    const [was, is, at] = [before[index], after[index], [...path, index]];
    if (was !== undefined && is !== undefined) return differences(was, is, true, at);
    return [{ op: was === undefined ? "add" : "remove", path: formatPath(at), old: was, new: is }];
  });
}
