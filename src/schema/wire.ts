import { setOwn, type Json } from "../base/json.js";
import { formatPath, type Path, type Problem } from "./problem.js";

/** A value has a part that JSON cannot hold. */
export class NotJsonError extends TypeError {
  override readonly name = "NotJsonError";

  constructor(readonly problem: Problem) {
    super(`${formatPath(problem.path) || "the value"}: ${problem.message}`);
  }
}

/**
 * A deep copy of `value` as the API server takes it: bytes become base64, a Date becomes RFC 3339,
 * and undefined properties are dropped. Where `JSON.stringify` would lose data silently, this throws.
 *
 * @param at Where `value` sits in its object, for the error.
 */
export function toWire(value: unknown, at: Path = []): Json {
  return convert(value, [...at], []);
}

function convert(value: unknown, path: (string | number)[], ancestors: object[]): Json {
  if (value === null || typeof value === "string" || typeof value === "boolean") return value;
  if (typeof value === "number" && Number.isFinite(value)) return value;
  if (typeof value !== "object") refuse(path, typeof value === "number" ? String(value) : typeof value);
  if (ancestors.includes(value)) refuse(path, "cycle");

  // Unlike instanceof, the tag also knows values from another realm, such as a test runner's sandbox.
  const tag = Array.isArray(value) ? "Array" : Object.prototype.toString.call(value).slice(8, -1);
  if (tag === "Uint8Array") return Buffer.from(value as Uint8Array).toString("base64");
  if (tag === "Date") return timestamp(value as Date, path);

  ancestors.push(value);
  let copy: Json;
  if (hasToJson(value)) copy = convert(value.toJSON(), path, ancestors);
  else if (tag === "Array") copy = convertList(value as unknown[], path, ancestors);
  else if (tag === "Object") copy = convertObject(value as Record<string, unknown>, path, ancestors);
  else refuse(path, tag);
  ancestors.pop();
  return copy;
}

function convertList(list: unknown[], path: (string | number)[], ancestors: object[]): Json {
  const copy: Json[] = [];
  for (let position = 0; position < list.length; position++) {
    path.push(position);
    copy.push(convert(list[position], path, ancestors));
    path.pop();
  }
  return copy;
}

function convertObject(
  object: Record<string, unknown>,
  path: (string | number)[],
  ancestors: object[],
): Json {
  const copy: Record<string, Json> = {};
  for (const key of Object.keys(object)) {
    const member = object[key];
    if (member === undefined) continue;
    path.push(key);
    setOwn(copy, key, convert(member, path, ancestors));
    path.pop();
  }
  return copy;
}

function hasToJson(value: object): value is { toJSON(): unknown } {
  return "toJSON" in value && typeof value.toJSON === "function";
}

/** Six fractional digits suit every time field: Leases and Events take no other number of them. */
function timestamp(date: Date, path: Path): string {
  if (Number.isNaN(date.getTime())) refuse(path, "an invalid Date");
  return date.toISOString().replace("Z", "000Z");
}

const fixes: Readonly<Record<string, string>> = {
  undefined: "leave it out",
  function: "call it, and use what it returns",
  bigint: "convert it with Number() or String()",
  cycle: "copy only the fields that you need",
  Promise: "await it",
  Map: "convert it with Object.fromEntries()",
  Set: "spread it into an array",
  Error: "use its message",
  ArrayBuffer: "wrap it in a Uint8Array",
  StatusBuilder: "return the builder itself, not inside another value",
};

function refuse(path: Path, what: string): never {
  const fix = fixes[what] ?? "use a string, a finite number, a boolean, an array or a plain object";
  throw new NotJsonError({
    path: [...path],
    rule: "json",
    message: `JSON cannot hold this (${what}); ${fix}`,
  });
}
