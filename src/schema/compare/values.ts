import { jsonEqual } from "../../base/json.js";
import type { Schema } from "../schema.js";
import { breaks, type NodeChange, mayBreak, quoted } from "./change.js";

function missingFrom<T>(values: readonly T[], others: readonly T[]): T[] {
  return values.filter((value) => !others.some((other) => jsonEqual(value, other)));
}

export function* enumChanges({ enum: old = [] }: Schema, { enum: now = [] }: Schema): Iterable<NodeChange> {
  if (old.length === 0) {
    if (now.length > 0) yield breaks(["writers"], "enum", `now limited to ${quoted(now)}`);
    return;
  }
  const unexpected = "readers that handle each value may meet a new one";
  if (now.length === 0) {
    yield mayBreak(["readers"], "enum", `enum removed: ${unexpected}`);
    return;
  }
  const [removed, added] = [missingFrom(old, now), missingFrom(now, old)];
  if (removed.length > 0) yield breaks(["writers"], "enum", `no longer allows ${quoted(removed)}`);
  if (added.length > 0)
    yield mayBreak(["readers"], "enum", `now also allows ${quoted(added)}: ${unexpected}`);
}

export function* nullableChanges(before: Schema, after: Schema): Iterable<NodeChange> {
  if (before.nullable && !after.nullable) yield breaks(["writers"], "nullable", "may no longer be null");
  if (before.nullable || !after.nullable) return;
  // The server drops a null that is not allowed, but refuses one that is, if there is an enum.
  yield breaks(after.enum?.length ? ["readers", "writers"] : ["readers"], "nullable", "may now be null");
}

/** `wasRequired`: no writer can have left the field out, so a first default changes nothing for any. */
export function* defaultChanges(
  { default: old }: Schema,
  { default: now }: Schema,
  wasRequired: boolean,
): Iterable<NodeChange> {
  if (jsonEqual(old, now) || (old === undefined && wasRequired)) return;
  if (old === undefined)
    yield breaks(["writers"], "default", `default ${quoted([now])} added: leaving the field out now sets it`);
  else if (now === undefined)
    yield breaks(["readers", "writers"], "default", `default ${quoted([old])} removed`);
  else yield breaks(["writers"], "default", `default changed from ${quoted([old])} to ${quoted([now])}`);
}

export function* mergeChanges(before: Schema, after: Schema): Iterable<NodeChange> {
  const ownership = "server-side apply will merge and own its parts differently";
  const [old = "atomic", now = "atomic"] = [before.listType, after.listType];
  const [oldKeys = [], keys = []] = [before.listMapKeys, after.listMapKeys];
  if (old !== now) {
    const change = `list type changed from ${old} to ${now}`;
    yield now === "atomic"
      ? breaks(
          ["readers", "writers"],
          "listType",
          `${change}: items may repeat, and server-side apply replaces the whole list`,
        )
      : breaks(["writers"], "listType", `${change}: repeated items are refused, and ${ownership}`);
  } else if (!jsonEqual(oldKeys.toSorted(), keys.toSorted())) {
    const mayRepeat = missingFrom(keys, oldKeys).length > 0;
    yield breaks(
      mayRepeat ? ["readers", "writers"] : ["writers"],
      "listMapKeys",
      `list keys changed from ${quoted(oldKeys)} to ${quoted(keys)}`,
    );
  }

  const [oldMap = "granular", map = "granular"] = [before.mapType, after.mapType];
  if (oldMap !== map)
    yield mayBreak(["writers"], "mapType", `map type changed from ${oldMap} to ${map}: ${ownership}`);
}
