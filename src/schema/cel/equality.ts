import type { CelList, CelMap, CelValue } from "@bufbuild/cel";
import { jsonEqual, own } from "../../base/json.js";
import { cel } from "../libraries.js";
import { fieldSchema, itemIdentity, presentKeys } from "../nodes.js";
import type { Schema } from "../schema.js";
import { Opaque, Optional, unbox } from "./opaque.js";
import { nanosecondsOf } from "./time.js";
import { schemaOfList, sourceOfMap } from "./values.js";

/** `==` as Kubernetes defines it: a set list or a map list on the left ignores order. */
export function equals(a: CelValue, b: CelValue): boolean {
  const { isCelList, isCelMap, isCelType } = cel();
  if (typeof a === "string" || typeof a === "boolean" || a === null) return a === b;
  const [left, right] = [unbox(a), unbox(b)];
  if (left instanceof Opaque || right instanceof Opaque) return equalOpaque(left, right);
  if (isCelList(a)) return isCelList(b) && equalLists(a, b);
  if (isCelMap(a)) return isCelMap(b) && equalMaps(a, b);
  if (isCelType(a)) return isCelType(b) && a.name === b.name;
  return order(a, b) === 0;
}

/** Negative, zero or positive; NaN for values that have no order between them. */
export function order(a: CelValue, b: CelValue): number {
  if (typeof a === "string" && typeof b === "string") return Buffer.compare(Buffer.from(a), Buffer.from(b));
  if (a instanceof Uint8Array && b instanceof Uint8Array) return Buffer.compare(a, b);
  const [left, right] = [magnitude(a), magnitude(b)];
  return left < right ? -1 : left > right ? 1 : left >= right ? 0 : NaN;
}

function magnitude(value: CelValue): number | bigint {
  if (typeof value === "number" || typeof value === "bigint") return value;
  if (typeof value === "boolean") return Number(value);
  return cel().isCelUint(value) ? value.value : (nanosecondsOf(value) ?? NaN);
}

function equalOpaque(a: unknown, b: unknown): boolean {
  if (!(a instanceof Opaque && b instanceof Opaque) || a.constructor !== b.constructor) return false;
  if (a instanceof Optional && b instanceof Optional && a.hasValue() && b.hasValue()) {
    // An optional may hold a time that the library has not yet seen, and so not yet converted.
    const pair = cel().celList([a.value(), b.value()]);
    return equals(pair.get(0)!, pair.get(1)!);
  }
  return a.identity === b.identity;
}

function equalLists(a: CelList, b: CelList): boolean {
  if (a.size !== b.size) return false;
  const schema = schemaOfList.get(a);
  if (!schema) return [...a].every((item, position) => equals(item, b.get(position)!));
  const positionOf = finder(schema, [...a]);
  return [...b].every((item) => {
    const position = positionOf(item);
    return position >= 0 && equals(a.get(position)!, item);
  });
}

function equalMaps(a: CelMap, b: CelMap): boolean {
  if (a.size !== b.size) return false;
  const [left, right] = [sourceOfMap.get(a), sourceOfMap.get(b)];
  const equalAt = (key: Parameters<CelMap["get"]>[0]): boolean => {
    const [mine, theirs] = [a.get(key), b.get(key)];
    return mine === undefined || theirs === undefined ? mine === theirs : equals(mine, theirs);
  };
  if (!left || !right) return [...a.keys()].every(equalAt);
  return presentKeys(left.fields).every((key) => {
    const field = fieldSchema(left.schema, key);
    const other = own(right.fields, key);
    if (field) return field.type ? equalAt(key) : jsonEqual(left.fields[key], other);
    // The server compares a field that has no schema only if both sides have it.
    return other === undefined || jsonEqual(left.fields[key], other);
  });
}

/** Makes a search for the item that has the same keys in a map list, or the same value in a set. */
function finder(schema: Schema, items: readonly CelValue[]): (item: CelValue) => number {
  const identity = (item: CelValue): unknown => {
    if (typeof item !== "object") return item;
    const source = schema.listType === "map" ? sourceOfMap.get(item as CelMap) : undefined;
    if (!source) throw new Error("The server's result for such items depends on its version.");
    return itemIdentity(schema, source.fields);
  };
  const positions = new Map(items.map((item, position) => [identity(item), position]));
  return (item) => positions.get(identity(item)) ?? -1;
}

/** `+` as Kubernetes defines it: a union for a set list on the left, a merge by keys for a map list. */
export function concatenate(a: CelList, b: CelList): CelList {
  const schema = schemaOfList.get(a);
  if (!schema) return cel().celListConcat(a, b);
  const items = [...a];
  for (const item of b) {
    const position = finder(schema, items)(item);
    items[position < 0 ? items.length : position] = item;
  }
  const sum = cel().celList(items);
  schemaOfList.set(sum, schema);
  return sum;
}
