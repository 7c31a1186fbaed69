import { isList, isRecord, jsonEqual, own } from "../../base/json.js";
import type { Descriptor } from "../kind.js";
import { anywhere, fieldSchema } from "../nodes.js";
import type { Schema } from "../schema.js";
import { counterpartFinder, isConditionList } from "./lists.js";

export interface Stamp {
  /** Of the object that the handler saw. */
  readonly generation: number | undefined;
  readonly now: Date;
}

const hasLists = anywhere(({ items }) => items?.type === "object");

/** Go's validation of the standard condition has this limit, which the schemas of built-in kinds do not show. */
const builtInMessageBytes = 32_768;

interface Stamping extends Stamp {
  readonly builtIn: boolean | undefined;
}

/**
 * Fills in `lastTransitionTime` and `observedGeneration` of each condition that is not as it was, and cuts its
 * `message` to fit. `keys` has the key fields that upserts have named, by status field.
 */
export function stampStatus(
  { schema, builtIn }: Descriptor,
  earlier: unknown,
  status: unknown,
  { generation, now }: Stamp,
  keys: Readonly<Record<string, readonly string[]>>,
): unknown {
  const stamp = { generation, now, builtIn };
  return stampConditions(fieldSchema(schema, "status") ?? {}, earlier, status, stamp, undefined, keys);
}

function stampConditions(
  schema: Schema,
  earlier: unknown,
  value: unknown,
  stamp: Stamping,
  name?: string,
  keys?: Readonly<Record<string, readonly string[]>>,
): unknown {
  if (value === earlier || !hasLists(schema)) return value;
  if (isRecord(value)) {
    const members = Object.entries(value).map(([key, member]) => {
      const field = fieldSchema(schema, key);
      const before = isRecord(earlier) ? own(earlier, key) : undefined;
      return [
        key,
        field
          ? stampConditions(field, before, member, stamp, key, name === undefined ? keys : undefined)
          : member,
      ];
    });
    return Object.fromEntries(members);
  }
  const { items } = schema;
  if (!isList(value) || !items || items.type !== "object") return value;

  const before = isList(earlier) ? earlier : [];
  if (isConditionList(name, schema)) {
    const counterpart = counterpartFinder(schema, before, ["type"]);
    return value.map((condition) => stampCondition(items, counterpart(condition), condition, stamp));
  }
  const counterpart = counterpartFinder(schema, before);
  const key = name === undefined ? undefined : own(keys, name);
  const byKey = key && counterpartFinder(schema, before, key);
  const known = value.map((item) => counterpart(item) ?? byKey?.(item));
  // An item without keys that has changed in place is most likely still the same one.
  const inPlace = (position: number): unknown =>
    schema.listMapKeys || known.includes(before[position]) ? undefined : before[position];
  return value.map((item, position) =>
    stampConditions(items, known[position] ?? inPlace(position), item, stamp),
  );
}

function stampCondition(schema: Schema, earlier: unknown, condition: unknown, stamp: Stamping): unknown {
  if (!isRecord(condition) || jsonEqual(earlier, condition)) return condition;
  const { properties } = schema;
  const stamped = { ...condition };
  if (typeof stamped.message === "string") stamped.message = cutToFit(schema, stamped.message, stamp.builtIn);
  if (properties?.observedGeneration && stamp.generation !== undefined)
    stamped.observedGeneration ??= stamp.generation;
  if (properties?.lastTransitionTime) {
    const before = isRecord(earlier) ? earlier : undefined;
    const kept = before && before.status === condition.status ? before.lastTransitionTime : undefined;
    // A time that was only copied along with the old condition does not date the new status.
    const given =
      condition.lastTransitionTime === before?.lastTransitionTime ? undefined : condition.lastTransitionTime;
    // Whole seconds, because Go controllers would round anything finer on their next write.
    stamped.lastTransitionTime = kept ?? given ?? stamp.now.toISOString().replace(/\.\d+Z$/, "Z");
  }
  return stamped;
}

/** A message often quotes an error of any length, and a refusal would leave the old status standing. */
function cutToFit({ properties, required }: Schema, message: string, builtIn: boolean | undefined): string {
  if (builtIn && required?.includes("message") && Buffer.byteLength(message) > builtInMessageBytes)
    return message.slice(0, new TextEncoder().encodeInto(message, new Uint8Array(builtInMessageBytes)).read);
  const limit = properties?.message?.maxLength ?? Infinity;
  // The limit counts code points, each of which takes one or two places in a string.
  return message.length > limit ? [...message.slice(0, 2 * limit)].slice(0, limit).join("") : message;
}
