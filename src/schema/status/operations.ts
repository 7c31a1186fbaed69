import { isRecord, type Json } from "../../base/json.js";
import type { Path } from "../problem.js";
import { NotJsonError, toWire } from "../wire.js";
import { InvalidResultError } from "./invalid-result.js";

export { InvalidResultError };

/** One change to one top-level status field. Its values are wire JSON that nothing else refers to. */
export type Operation = { readonly field: string } & (
  | { readonly type: "set" | "merge"; readonly value: Json }
  | { readonly type: "update"; readonly next: (current: unknown) => unknown }
  | { readonly type: "upsert"; readonly item: Json; readonly key: readonly string[] | undefined }
  | { readonly type: "remove"; readonly key: Json }
);

/** What a builder holds: its operations, or the first value that it could not take. */
export type Recording = readonly Operation[] | InvalidResultError;

/** A symbol, because any string could be the name of a status field. */
export const recording: unique symbol = Symbol.for("crdkit.status.recording");

/**
 * The operations that a handler's result stands for, whichever form it has.
 *
 * @throws InvalidResultError
 */
export function toOperations(result: unknown, into?: string): readonly Operation[] {
  if (typeof result === "object" && result !== null && recording in result) {
    const recorded = result[recording] as Recording;
    if (recorded instanceof Error) throw recorded;
    return recorded;
  }
  if (into !== undefined) return setField(into, result);
  return result === undefined || result === null ? [] : eachField("set", result);
}

export function setField(field: string, value: unknown): Operation[] {
  return value === undefined ? [] : [{ type: "set", field, value: snapshot(value, ["status", field]) }];
}

/** One operation for each property of `fields`. */
export function eachField(type: "set" | "merge", fields: unknown): Operation[] {
  const copy = snapshot(fields, ["status"]);
  if (!isRecord(copy)) {
    const found = Array.isArray(fields) ? "an array" : `a value of type ${typeof fields}`;
    const message = `expected an object of status fields, but got ${found}; name its field, or set \`into\``;
    throw new InvalidResultError([{ path: ["status"], rule: "type", message }]);
  }
  return Object.entries(copy).map(([field, value]) => ({ type, field, value: value as Json }));
}

export function snapshot(value: unknown, path: Path): Json {
  try {
    return toWire(value, path);
  } catch (error) {
    throw error instanceof NotJsonError ? new InvalidResultError([error.problem]) : error;
  }
}
