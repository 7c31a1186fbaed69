import { canonicalJson, isRecord, jsonEqual, own } from "../../base/json.js";
import { withDefaults } from "../defaults.js";
import type { Schema } from "../schema.js";

/** A list named `conditions` whose items have a `type`. In a free-form status the name is enough. */
export function isConditionList(name: string | undefined, schema: Schema): boolean {
  if (name !== "conditions") return false;
  return schema.type === undefined || own(schema.items?.properties, "type") !== undefined;
}

/**
 * Equal for two versions of one item. Without key fields, an item is known by all that it holds beside
 * its conditions, as the entries of a route's `status.parents` are. The server compares after defaulting.
 */
function identityOf(list: Schema, item: unknown, key = list.listMapKeys): string {
  const defaulted = withDefaults(list.items ?? {}, item);
  if (!isRecord(defaulted)) return canonicalJson(defaulted);
  return canonicalJson(
    key ? key.map((field) => own(defaulted, field)) : { ...defaulted, conditions: undefined },
  );
}

/** Finds the earlier version of an item. Among duplicates that is an equal one, or else the first, which readers see. */
export function counterpartFinder(
  list: Schema,
  earlier: readonly unknown[],
  key?: readonly string[],
): (item: unknown) => unknown {
  const byIdentity = new Map<string, unknown[]>();
  for (const item of earlier) {
    const identity = identityOf(list, item, key);
    if (!byIdentity.get(identity)?.push(item)) byIdentity.set(identity, [item]);
  }
  return (item) => {
    const found = byIdentity.get(identityOf(list, item, key)) ?? [];
    return (found.length > 1 ? found.find((other) => jsonEqual(other, item)) : undefined) ?? found[0];
  };
}

/** Puts `item` in the place of the first one with the same key, or else at the end. No duplicate of it stays. */
export function upsertItem(
  schema: Schema,
  list: readonly unknown[],
  item: unknown,
  key: readonly string[] | undefined,
  combine: (earlier: unknown) => unknown = () => item,
): unknown[] {
  const identity = identityOf(schema, item, key);
  const same = list.map((other) => identityOf(schema, other, key) === identity);
  const first = same.indexOf(true);
  if (first < 0) return [...list, combine(undefined)];
  return list
    .with(first, combine(list[first]))
    .filter((_, position) => position === first || !same[position]);
}

/**
 * Moves each item that an upsert has appended to `before` back to where it is in `stored`, if it is there.
 * Otherwise two writers that remove their items and add them again would take turns at the end for ever.
 */
export function inStoredPlaces(
  schema: Schema,
  stored: readonly unknown[],
  before: readonly unknown[],
  after: readonly unknown[],
  key: readonly string[] | undefined,
): readonly unknown[] {
  const identity = (item: unknown): string => identityOf(schema, item, key);
  const places = new Map(stored.map((item, position) => [identity(item), position] as const).reverse());
  const placeOf = (item: unknown): number => places.get(identity(item)) ?? Infinity;
  const present = new Set(before.map(identity));
  const list = after.filter((item) => present.has(identity(item)));
  for (const item of after.filter((item) => !present.has(identity(item)))) {
    const place = placeOf(item);
    const next = list.findIndex((other) => placeOf(other) > place);
    list.splice(next < 0 ? list.length : next, 0, item);
  }
  return list;
}
