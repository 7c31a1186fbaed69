import { isList, isRecord, own, setOwn, type JsonObject } from "../base/json.js";
import type { StatusCause } from "../client/errors.js";
import { mergePatch } from "../schema/merge-patch.js";
import type { KubernetesObject, Stored } from "../schema/object.js";

/**
 * An apply is merged with fields that others own, or that the server has defaulted, and the mixture may be invalid
 * although neither side is. This gives the merge patch that clears those fields away, if the causes point at any.
 */
export function clearingPatch(
  desired: KubernetesObject,
  live: Stored,
  causes: readonly StatusCause[],
): JsonObject | undefined {
  const cleared = causes.reduce<unknown>((object, { field = "", reason }) => {
    const path = field.match(/[^.[\]]+/g) ?? [];
    const mayClear = path.length > 1 && path[0] !== "metadata" && reason !== "FieldValueRequired";
    return mayClear ? clear(desired, object, path, reason, 0) : object;
  }, live);
  return mergePatch(live, cleared);
}

/** The live value, with what the path leads to put as it is desired. */
function clear(
  desired: unknown,
  live: unknown,
  path: readonly string[],
  reason: string | undefined,
  depth: number,
): unknown {
  const [step, ...rest] = path;
  if (step === undefined) return live;
  if (isList(desired) && isList(live)) {
    // The index is into the merged list, so items are paired by name where they have one.
    const key = reason === "FieldValueDuplicate" && rest.length === 1 ? rest[0]! : "name";
    const nameOf = (item: unknown): unknown => (isRecord(item) ? own(item, key) : undefined);
    return live.map((item, index) => {
      const wanted =
        nameOf(item) === undefined ? desired[index] : desired.find((other) => nameOf(other) === nameOf(item));
      if (wanted === undefined) return item;
      if (reason === "FieldValueDuplicate" && rest.length === 1)
        return nameOf(item) === undefined ? item : wanted;
      return index === Number(step) ? clear(wanted, item, rest, reason, depth + 1) : item;
    });
  }
  if (!isRecord(desired) || !isRecord(live)) return live;
  const result = { ...live };
  if (own(desired, step) === undefined && own(live, step) !== undefined) {
    // As with `rollingUpdate`, it would be defaulted again unless its siblings changed at the same time.
    delete result[step];
    return { ...result, ...scalarsOf(desired) };
  }
  if (rest.length > 0) {
    if (own(live, step) !== undefined)
      setOwn(result, step, clear(own(desired, step), own(live, step), rest, reason, depth + 1));
    return result;
  }
  // The desired member of a union is blamed, and the rival is one that someone else has set.
  const isUnion = depth > 1 && own(live, step) === undefined;
  return isUnion ? desired : live;
}

function scalarsOf(object: Readonly<Record<string, unknown>>): Record<string, unknown> {
  return Object.fromEntries(Object.entries(object).filter(([, value]) => typeof value !== "object"));
}
