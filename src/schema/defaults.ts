import { isList, isRecord, own, setOwn } from "../base/json.js";
import { fieldSchema, perNode } from "./nodes.js";
import type { Schema } from "./schema.js";

const defaultedFields = perNode((schema) =>
  Object.entries(schema.properties ?? {}).filter(([, field]) => field.default !== undefined),
);

/**
 * The value with defaults filled in, as the API server would. As there, a null in a field that is not
 * nullable counts as absent. Unknown fields stay, and whatever does not change is shared with `value`.
 */
export function withDefaults<T>(schema: Schema, value: T): T {
  if (isRecord(value)) return defaultFields(schema, value) as T;
  if (isList(value) && schema.items) return defaultItems(schema.items, value) as T;
  return value;
}

/** Undefined if the value is absent and has no default. */
function valueOrDefault(schema: Schema, value: unknown): unknown {
  const absent = value === undefined || (value === null && !schema.nullable);
  return withDefaults(schema, absent ? structuredClone(schema.default) : value);
}

function defaultFields(schema: Schema, object: Readonly<Record<string, unknown>>): unknown {
  let copy: Record<string, unknown> | undefined;
  for (const key in object) {
    const field = fieldSchema(schema, key);
    if (!field || object[key] === undefined) continue;
    const next = valueOrDefault(field, object[key]);
    if (Object.is(next, object[key])) continue;
    copy ??= { ...object };
    if (next === undefined) delete copy[key];
    else setOwn(copy, key, next);
  }
  for (const [key, field] of defaultedFields(schema)) {
    if (own(object, key) === undefined)
      setOwn((copy ??= { ...object }), key, valueOrDefault(field, undefined));
  }
  return copy ?? object;
}

function defaultItems(schema: Schema, list: readonly unknown[]): unknown {
  let copy: unknown[] | undefined;
  for (const [position, item] of list.entries()) {
    const next = valueOrDefault(schema, item) ?? null;
    if (!Object.is(next, item)) (copy ??= [...list])[position] = next;
  }
  return copy ?? list;
}
