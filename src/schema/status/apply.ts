import { copyWith, isList, isRecord, jsonEqual, own, setOwn, valueAt } from "../../base/json.js";
import { withDefaults } from "../defaults.js";
import type { Descriptor } from "../kind.js";
import { fieldSchema, storesNull } from "../nodes.js";
import type { Schema } from "../schema.js";
import { counterpartFinder, inStoredPlaces, isConditionList, upsertItem } from "./lists.js";
import { InvalidResultError, snapshot, type Operation } from "./operations.js";
import { stampStatus, type Stamp } from "./stamp.js";

/**
 * The status as the server will store it after these operations: defaults filled in, removals done. So
 * applying a result to its own outcome changes nothing, and nothing is sent. `status` is not changed.
 */
export function applyOperations(
  descriptor: Descriptor,
  status: unknown,
  operations: readonly Operation[],
  stamp: Stamp,
): unknown {
  const schema = fieldSchema(descriptor.schema, "status") ?? {};
  const next: Record<string, unknown> = isRecord(status) ? copyWith(status, {}) : {};
  const keys: Record<string, readonly string[]> = {};
  const filtered: string[] = [];
  for (const operation of operations) {
    const { field } = operation;
    const [node, current] = [fieldSchema(schema, field) ?? {}, own(next, field)];
    let value = applyOne(node, current, operation);
    if (operation.type === "remove" || operation.type === "update") filtered.push(field);
    else if (filtered.includes(field))
      value = putBack(node, valueAt(status, [field]), current, value, operation);
    if (operation.type === "upsert" && operation.key) setOwn(keys, field, operation.key);
    if (value === undefined || (value === null && !storesNull(schema, field))) delete next[field];
    else setOwn(next, field, value);
  }
  // Removing what is not there must not bring a status, and its defaults, into being.
  if (jsonEqual(next, status ?? {})) return status;
  const stored = withDefaults(schema, stampStatus(descriptor, status, next, stamp, keys));
  return descriptor.builtIn ? inWholeSeconds(schema, stored) : stored;
}

/** Built-in kinds store the times in their status without a fraction. */
function inWholeSeconds(schema: Schema | undefined, value: unknown): unknown {
  if (typeof value === "string") return schema?.format === "date-time" ? value.replace(/\.\d+/, "") : value;
  if (isList(value)) return value.map((item) => inWholeSeconds(schema?.items, item));
  if (!isRecord(value) || !schema) return value;
  return Object.fromEntries(
    Object.entries(value).map(([key, member]) => [key, inWholeSeconds(fieldSchema(schema, key), member)]),
  );
}

function applyOne(schema: Schema, current: unknown, operation: Operation): unknown {
  const { field } = operation;
  const list = isList(current) ? current : [];
  const conditionKey = isConditionList(field, schema) ? ["type"] : undefined;
  switch (operation.type) {
    case "set":
    case "merge":
      return combine(schema, current, operation.value, operation.type, field);
    case "update": {
      // A copy, because the cache shares the current value with every other reader.
      const value = operation.next(structuredClone(current));
      return value === undefined
        ? current
        : combine(schema, undefined, snapshot(value, ["status", field]), "set");
    }
    case "upsert":
      return upsertItem(schema, list, operation.item, operation.key ?? conditionKey, (earlier) =>
        combine(schema.items ?? {}, earlier, operation.item, "set"),
      );
    case "remove": {
      const matches = matcher(schema, field, operation.key, conditionKey ?? schema.listMapKeys);
      return list.some(matches) ? list.filter((item) => !matches(item)) : current;
    }
  }
}

/** An item that one operation has removed, and this one upserts, keeps its place. */
function putBack(
  schema: Schema,
  stored: unknown,
  before: unknown,
  after: unknown,
  operation: Operation,
): unknown {
  if (!isList(stored) || !isList(after)) return after;
  const conditionKey = isConditionList(operation.field, schema) ? ["type"] : undefined;
  if (operation.type !== "upsert" && !conditionKey) return after;
  const key = (operation.type === "upsert" ? operation.key : undefined) ?? conditionKey;
  return inStoredPlaces(schema, stored, isList(before) ? before : [], after, key);
}

/** `value` in the place of `current`, or merged into it. Either way, conditions at any depth are upserted. */
function combine(
  schema: Schema,
  current: unknown,
  value: unknown,
  mode: "set" | "merge",
  name?: string,
): unknown {
  if (isList(value)) return combineLists(schema, isList(current) ? current : [], value, name);
  if (!isRecord(value)) return value;
  const before = isRecord(current) ? current : {};
  const result: Record<string, unknown> = mode === "merge" ? { ...before } : {};
  for (const [key, member] of Object.entries(value)) {
    if (member === null && !storesNull(schema, key)) delete result[key];
    else setOwn(result, key, combine(fieldSchema(schema, key) ?? {}, own(before, key), member, mode, key));
  }
  return result;
}

function combineLists(
  schema: Schema,
  current: readonly unknown[],
  list: readonly unknown[],
  name?: string,
): unknown {
  const items = schema.items ?? {};
  if (isConditionList(name, schema) && list.every((item) => isRecord(item) && item.type !== undefined)) {
    const conditions = list.map((condition) => combine(items, undefined, condition, "set"));
    return conditions.reduce<readonly unknown[]>(
      (all, condition) => upsertItem(schema, all, condition, ["type"]),
      current,
    );
  }
  const counterpart = counterpartFinder(schema, items.type === "object" ? current : []);
  return list.map((item) =>
    typeof item === "object" ? combine(items, counterpart(item), item, "set") : item,
  );
}

function matcher(
  schema: Schema,
  field: string,
  key: unknown,
  keyFields?: readonly string[],
): (item: unknown) => boolean {
  if (!isRecord(key) && schema.items?.type !== "object" && !keyFields) return (item) => jsonEqual(item, key);
  const wanted = isRecord(key) ? key : keyFields?.length === 1 ? { [keyFields[0]!]: key } : {};
  if (Object.keys(wanted).length === 0) {
    const message = "remove needs an object of the fields to compare, because this list has no single key";
    throw new InvalidResultError([{ path: ["status", field], rule: "key", message }]);
  }
  const defaulted = withDefaults(schema.items ?? {}, wanted);
  return (item) =>
    isRecord(item) && Object.keys(wanted).every((name) => jsonEqual(own(item, name), own(defaulted, name)));
}
