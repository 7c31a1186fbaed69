import { isList, isRecord, jsonEqual, own } from "../base/json.js";
import { fieldSchema, itemIdentity, presentKeys } from "./nodes.js";
import type { Path } from "./problem.js";
import type { Schema } from "./schema.js";

/** A part of the new object, and the part of the old one that it replaces. */
export interface Change {
  readonly schema: Schema;
  readonly value: unknown;
  readonly old: unknown;
}

/**
 * Whether an update leaves the value at `path` as it was, in which case the server lets it stay invalid.
 * Where the path has no counterpart in the old object, its nearest ancestor that has one decides.
 */
export function isUntouched(change: Change, path: Path): boolean {
  let nearest = change;
  for (const step of path) {
    const next = descend(nearest, step);
    if (!next) break;
    nearest = next;
  }
  return isSame(nearest);
}

const isScalar = (value: unknown): boolean => value !== undefined && typeof value !== "object";

/** Makes a search for the old item that a new one replaces. Only the items of map lists can be followed. */
export function previousItems(list: Schema, oldList: unknown): (item: unknown) => unknown {
  if (list.listType !== "map" || !isList(oldList)) return () => undefined;
  const hasKeys = (item: unknown): boolean =>
    isRecord(item) && (list.listMapKeys ?? []).every((key) => isScalar(own(item, key)));
  const byIdentity = new Map(
    oldList
      .filter(hasKeys)
      .map((item) => [itemIdentity(list, item), item] as const)
      .reverse(),
  );
  return (item) => byIdentity.get(itemIdentity(list, item));
}

function descend({ schema, value, old }: Change, step: string | number): Change | undefined {
  if (isList(value) && typeof step === "number") {
    const previous = previousItems(schema, old)(value[step]);
    return schema.items && previous ? { schema: schema.items, value: value[step], old: previous } : undefined;
  }
  if (!isRecord(value) || !isRecord(old)) return undefined;
  const key = String(step);
  const field = fieldSchema(schema, key);
  if (!field || own(value, key) === undefined || own(old, key) === undefined) return undefined;
  return { schema: field, value: value[key], old: old[key] };
}

/** The server never counts a field that has no schema as unchanged, nor therefore anything around it. */
function isSame(change: Change | undefined): boolean {
  if (!change) return false;
  const { schema, value, old } = change;
  if (isRecord(value) && isRecord(old)) {
    const keys = presentKeys(value);
    return keys.length === presentKeys(old).length && keys.every((key) => isSame(descend(change, key)));
  }
  if (schema.listType === "map" && isList(value) && isList(old)) {
    const previous = previousItems(schema, old);
    const isKept = (item: unknown): boolean =>
      isSame({ schema: schema.items ?? {}, value: item, old: previous(item) });
    return value.length === old.length && value.every(isKept);
  }
  return jsonEqual(value, old);
}
