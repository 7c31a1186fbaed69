import { canonicalJson, isRecord, own } from "../../base/json.js";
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

/** Finds the earlier version of an item. */
export function counterpartFinder(
  list: Schema,
  earlier: readonly unknown[],
  key?: readonly string[],
): (item: unknown) => unknown {
  const byIdentity = new Map(earlier.map((item) => [identityOf(list, item, key), item]));
  return (item) => byIdentity.get(identityOf(list, item, key));
}

/** Puts `item` in the place of the one with the same key, or else at the end. */
export function upsertItem(
  schema: Schema,
  list: readonly unknown[],
  item: unknown,
  key: readonly string[] | undefined,
  combine: (earlier: unknown) => unknown = () => item,
): unknown[] {
  const identity = identityOf(schema, item, key);
  const position = list.findIndex((other) => identityOf(schema, other, key) === identity);
  return position < 0 ? [...list, combine(undefined)] : list.with(position, combine(list[position]));
}
