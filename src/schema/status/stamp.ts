import { isList, isRecord, jsonEqual, own } from "../../base/json.js";
import { anywhere, fieldSchema } from "../nodes.js";
import type { Schema } from "../schema.js";
import { counterpartFinder, isConditionList } from "./lists.js";

export interface Stamp {
  /** Of the object that the handler saw. */
  readonly generation: number | undefined;
  readonly now: Date;
}

const hasLists = anywhere(({ items }) => items?.type === "object");

/** Fills in `lastTransitionTime` and `observedGeneration` of each condition in `value` that is not as it was. */
export function stampConditions(
  schema: Schema,
  earlier: unknown,
  value: unknown,
  stamp: Stamp,
  name?: string,
): unknown {
  if (value === earlier || !hasLists(schema)) return value;
  if (isRecord(value)) {
    const members = Object.entries(value).map(([key, member]) => {
      const field = fieldSchema(schema, key);
      const before = isRecord(earlier) ? own(earlier, key) : undefined;
      return [key, field ? stampConditions(field, before, member, stamp, key) : member];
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
  const known = value.map(counterpart);
  // An item without keys that has changed in place is most likely still the same one.
  const inPlace = (position: number): unknown =>
    schema.listMapKeys || known.includes(before[position]) ? undefined : before[position];
  return value.map((item, position) =>
    stampConditions(items, known[position] ?? inPlace(position), item, stamp),
  );
}

function stampCondition({ properties }: Schema, earlier: unknown, condition: unknown, stamp: Stamp): unknown {
  if (!isRecord(condition) || jsonEqual(earlier, condition)) return condition;
  const stamped = { ...condition };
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
