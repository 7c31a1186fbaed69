import { isRecord, jsonEqual, own, setOwn, type Json, type JsonObject } from "../base/json.js";
import { fieldSchema, storesNull } from "./nodes.js";
import type { Schema } from "./schema.js";

/**
 * The smallest JSON merge patch (RFC 7386) that turns the object `before` into `after`, or undefined
 * if there is nothing to send. An absent object counts as empty. A property that becomes null looks
 * like one that is removed; `storesNull` tells them apart.
 */
export function mergePatch(before: unknown, after: unknown): JsonObject | undefined {
  if (before === after) return undefined;
  const from = isRecord(before) ? before : {};
  const to = isRecord(after) ? after : {};

  let patch: Record<string, Json> | undefined;
  for (const key of Object.keys(to)) {
    const change = patchOfMember(own(from, key), to[key]);
    if (change !== undefined) setOwn((patch ??= {}), key, change);
  }
  for (const key of Object.keys(from)) {
    if (from[key] !== undefined && !Object.hasOwn(to, key)) setOwn((patch ??= {}), key, null);
  }
  return patch;
}

function patchOfMember(before: unknown, after: unknown): Json | undefined {
  if (isRecord(before) && isRecord(after)) return mergePatch(before, after);
  if (jsonEqual(before, after)) return undefined;
  return (after ?? null) as Json;
}

/**
 * What a JSON merge patch makes of `target`. Neither is changed; the result shares parts with both.
 * With a schema, a null is kept where `storesNull` says so.
 */
export function applyMergePatch(target: unknown, patch: unknown, schema?: Schema): unknown {
  if (patch === undefined) return target;
  if (!isRecord(patch)) return patch;

  const result: Record<string, unknown> = isRecord(target) ? { ...target } : {};
  for (const [key, change] of Object.entries(patch)) {
    if (change === null && !storesNull(schema, key)) delete result[key];
    else if (change !== undefined)
      setOwn(result, key, applyMergePatch(own(result, key), change, schema && fieldSchema(schema, key)));
  }
  return result;
}
