import { isList, isRecord, jsonEqual, own } from "../base/json.js";
import type { Path } from "../schema/problem.js";

/** One operation of a JSON patch (RFC 6902), with its path still in steps. */
export interface Edit {
  readonly op: "add" | "remove" | "replace";
  readonly path: Path;
  readonly value?: unknown;
}

/** The edits that turn `before` into `after`. A list whose length changes is replaced whole. */
export function editsBetween(before: unknown, after: unknown, path: Path = []): Edit[] {
  if (before === undefined) return after === undefined ? [] : [{ op: "add", path, value: after }];
  if (after === undefined) return [{ op: "remove", path }];
  if (isRecord(before) && isRecord(after)) {
    const keys = new Set([...Object.keys(before), ...Object.keys(after)]);
    return [...keys].flatMap((key) => editsBetween(own(before, key), own(after, key), [...path, key]));
  }
  if (isList(before) && isList(after) && before.length === after.length) {
    return before.flatMap((item, position) => editsBetween(item, after[position], [...path, position]));
  }
  return jsonEqual(before, after) ? [] : [{ op: "replace", path, value: after }];
}

export function jsonPatch(edits: readonly Edit[]): string {
  const escape = (step: Path[number]): string =>
    `/${String(step).replaceAll("~", "~0").replaceAll("/", "~1")}`;
  return JSON.stringify(edits.map((edit) => ({ ...edit, path: edit.path.map(escape).join("") })));
}
