import { isList, isRecord } from "../../base/json.js";
import { admitsLists } from "../formats/index.js";
import type { Schema } from "../schema.js";

const typeNames = {
  object: "an object",
  array: "a list",
  string: "a string",
  integer: "an integer",
  number: "a number",
  boolean: "a boolean",
};

export function isInt64(value: unknown): value is number {
  return Number.isInteger(value) && Math.abs(value as number) < 2 ** 63;
}

/** The server forgives a positive number a fraction that is tiny next to its whole part. */
function passesAsInteger(value: unknown): boolean {
  return (
    isInt64(value) || (typeof value === "number" && value < 2 ** 53 && value > 0 && value % 1 < 2e-9 * value)
  );
}

export function hasType({ type, intOrString, nullable, format }: Schema, value: unknown): boolean {
  if (value === null && nullable) return true;
  if (intOrString) return typeof value === "string" || passesAsInteger(value);
  switch (type) {
    case "object":
      return isRecord(value);
    case "array":
      return isList(value);
    case "string":
      if (!isList(value)) return typeof value === "string";
      return admitsLists(format) || (format === "go:byte" && value.every(isByte));
    case "integer":
      return passesAsInteger(value);
    case "number":
      return Number.isFinite(value);
    case "boolean":
      return typeof value === "boolean";
    default:
      return true;
  }
}

/** Go also reads bytes from a list of their numbers. */
function isByte(item: unknown): boolean {
  return item === null || item === (Number(item) & 0xff);
}

function describeType(value: unknown): string {
  if (value === null || value === undefined) return "null";
  if (isList(value)) return "a list";
  if (typeof value === "object") return "an object";
  if (typeof value !== "number") return `a ${typeof value}`;
  if (!Number.isInteger(value)) return "a fraction";
  return isInt64(value) ? "a number" : "a number beyond 64 bits";
}

function fix(schema: Schema, value: unknown): string {
  if (schema.type === "string" && (typeof value === "number" || typeof value === "boolean"))
    return ": put it in quotes";
  const wantsBare = schema.type === "boolean" ? /^(true|false)$/ : /^-?[\d.]+$/;
  const isScalar = schema.type === "boolean" || schema.type === "integer" || schema.type === "number";
  return isScalar && typeof value === "string" && wantsBare.test(value) ? ": remove the quotes" : "";
}

export function wrongTypeMessage(schema: Schema, value: unknown): string {
  const expected = schema.intOrString || !schema.type ? "an integer or a string" : typeNames[schema.type];
  return `must be ${expected}, not ${describeType(value)}${fix(schema, value)}`;
}
