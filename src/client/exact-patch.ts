import { canonicalJson, isList, isRecord, own, type JsonObject } from "../base/json.js";
import { applyMergePatch } from "../schema/merge-patch.js";
import { fieldSchema, storesNull } from "../schema/nodes.js";
import type { Schema } from "../schema/schema.js";
import { isLargeInteger } from "./large-integers.js";

/**
 * Whether sending this as a merge patch would store something else. It replaces a list whole, other
 * writers' items included, but we have read their large integers rounded, and the server drops their nulls.
 */
export function isLossy(schema: Schema | undefined, patch: unknown, inList = false): boolean {
  if (isList(patch)) return patch.some((item) => isLossy(undefined, item, true));
  if (!isRecord(patch)) return isLargeInteger(patch) || (patch === null && inList);
  for (const key in patch) {
    if (patch[key] === null && storesNull(schema, key)) return true;
    if (isLossy(schema && fieldSchema(schema, key), patch[key], inList)) return true;
  }
  return false;
}

/**
 * The JSON patch that does what the merge patch means. It replaces whole top-level fields, so that on a
 * newer object it fails as a conflict and not for a missing path. `stored` has large integers as bigints.
 */
export function exactPatch(schema: Schema, stored: unknown, patch: JsonObject): object[] {
  const patched = applyMergePatch(stored, withDigits(patch, stored), schema) as JsonObject;
  return Object.keys(patch).flatMap((key) => {
    const path = `/${key.replaceAll("~", "~0").replaceAll("/", "~1")}`;
    const value = own(patched, key);
    // Only what is there can be removed.
    return [
      { op: "add", path, value: value ?? null },
      ...(value === undefined ? [{ op: "remove", path }] : []),
    ];
  });
}

/** `value`, with the digits that each number had in `stored` before it was rounded. */
function withDigits(value: unknown, stored: unknown): unknown {
  if (typeof stored === "bigint") return Number(stored) === value ? stored : value;
  if (isList(value) && isList(stored)) {
    return origins(value, stored).map((origin, position) => withDigits(value[position], origin));
  }
  if (!isRecord(value) || !isRecord(stored)) return value;
  return mapMembers(value, (member, key) => withDigits(member, own(stored, key)));
}

/** For each item, the stored one that it came from: an equal one, or else the most alike of the rest. */
function origins(items: readonly unknown[], stored: readonly unknown[]): unknown[] {
  const read = stored.map(rounded);
  const unclaimed = new Map<string, number[]>();
  for (const [position, item] of read.entries()) {
    const text = canonicalJson(item);
    if (!unclaimed.get(text)?.push(position)) unclaimed.set(text, [position]);
  }
  const equal = items.map((item) => unclaimed.get(canonicalJson(item))?.shift());
  const rest = [...unclaimed.values()].flat().sort((a, b) => a - b);
  const candidates = new Map(rest.map((position) => [position, new Set(valuesIn(read[position]))]));
  return items.map((item, position) => stored[equal[position] ?? claimMostAlike(item, candidates)]);
}

/** Takes out the candidate that shares most values with `item`, a large integer among them. -1 if none does. */
function claimMostAlike(item: unknown, candidates: Map<number, ReadonlySet<string>>): number {
  const [values, integers] = [valuesIn(item), valuesIn(item, isLargeInteger)];
  let [best, most] = [-1, 0];
  for (const [position, theirs] of candidates) {
    if (!integers.some((value) => theirs.has(value))) continue;
    const shared = values.filter((value) => theirs.has(value)).length;
    if (shared > most) [best, most] = [position, shared];
  }
  candidates.delete(best);
  return best;
}

/** Each scalar in `value`, as text that begins with the names of the fields above it. */
function valuesIn(value: unknown, keep: (scalar: unknown) => boolean = () => true, path = ""): string[] {
  if (isList(value)) return value.flatMap((item) => valuesIn(item, keep, path));
  if (!isRecord(value)) return keep(value) ? [`${path}=${JSON.stringify(value)}`] : [];
  return Object.entries(value).flatMap(([key, member]) => valuesIn(member, keep, `${path}.${key}`));
}

function rounded(value: unknown): unknown {
  if (isList(value)) return value.map(rounded);
  if (isRecord(value)) return mapMembers(value, rounded);
  return typeof value === "bigint" ? Number(value) : value;
}

function mapMembers(
  record: Readonly<Record<string, unknown>>,
  map: (member: unknown, key: string) => unknown,
): object {
  return Object.fromEntries(Object.entries(record).map(([key, member]) => [key, map(member, key)]));
}
