import { isList, isRecord, jsonEqual, own } from "../../base/json.js";
import { checkedFormat } from "../formats/index.js";
import { presentKeys } from "../nodes.js";
import { compilePattern } from "../pattern.js";
import type { Problem } from "../problem.js";
import type { Schema } from "../schema.js";

/** Tests one keyword. The problem's path starts at the value. A keyword for another type of value passes. */
export type Check = (value: unknown) => Problem | undefined;

function check(rule: keyof Schema, message: string, fails: (value: unknown) => boolean): Check {
  return (value) => (fails(value) ? { path: [], rule, message } : undefined);
}

/** The checks for all of a node's keywords but `type` and those that hold other schemas. */
export function keywordChecks(schema: Schema): Check[] {
  return [
    ...enumChecks(schema),
    ...stringChecks(schema),
    ...numberChecks(schema),
    ...sizeChecks(schema),
    ...(schema.required ?? []).map(requiredCheck),
  ];
}

function requiredCheck(key: string): Check {
  return (value) =>
    isRecord(value) && own(value, key) === undefined
      ? { path: [key], rule: "required", message: "is required: set it" }
      : undefined;
}

function* enumChecks({ enum: allowed }: Schema): Iterable<Check> {
  if (!allowed?.length) return;
  const choices = allowed.filter((choice) => choice !== null).map((choice) => JSON.stringify(choice));
  // The server refuses null even if the enum lists it.
  yield check(
    "enum",
    `must be one of ${choices.join(", ")}`,
    (value) => value === null || !allowed.some((choice) => jsonEqual(choice, value)),
  );
}

function* stringChecks(schema: Schema): Iterable<Check> {
  const { pattern } = schema;
  const format = checkedFormat(schema.format);
  if (format) {
    yield check(
      "format",
      `must be ${format.expected}`,
      (value) => typeof value === "string" && !format.test(value),
    );
  }
  if (pattern) {
    yield check(
      "pattern",
      `must match the pattern ${pattern}`,
      (value) => typeof value === "string" && compilePattern(pattern)?.test(value) === false,
    );
  }
}

/** The server compares a whole number with the whole part of a limit. */
const limitFor = (value: number, limit: number): number =>
  Number.isInteger(value) ? Math.trunc(limit) : limit;

function isMultiple(value: number, factor: number): boolean {
  if (Number.isInteger(value)) return value % Math.trunc(factor) === 0;
  const quotient = factor < 1 ? (1 / factor) * value : value / factor;
  return Math.abs(quotient - Math.round(quotient)) <= Math.abs(quotient) * 2e-9;
}

function* numberChecks(schema: Schema): Iterable<Check> {
  const { minimum, maximum, exclusiveMinimum, exclusiveMaximum, multipleOf } = schema;
  const numeric = (rule: keyof Schema, message: string, holds: (value: number) => boolean): Check =>
    check(rule, message, (value) => typeof value === "number" && !holds(value));
  if (minimum !== undefined) {
    yield exclusiveMinimum
      ? numeric("minimum", `must be greater than ${minimum}`, (value) => value > limitFor(value, minimum))
      : numeric("minimum", `must be at least ${minimum}`, (value) => value >= limitFor(value, minimum));
  }
  if (maximum !== undefined) {
    yield exclusiveMaximum
      ? numeric("maximum", `must be less than ${maximum}`, (value) => value < limitFor(value, maximum))
      : numeric("maximum", `must be at most ${maximum}`, (value) => value <= limitFor(value, maximum));
  }
  if (multipleOf !== undefined) {
    const caveat =
      multipleOf < 1 ? ", and not a whole number, which the API server refuses for a factor below 1" : "";
    yield numeric("multipleOf", `must be a multiple of ${multipleOf}${caveat}`, (value) =>
      isMultiple(value, multipleOf),
    );
  }
}

function codePoints(text: string): number {
  return text.length - (text.match(/[\ud800-\udbff][\udc00-\udfff]/g)?.length ?? 0);
}

/** Each measure gives NaN for a value of another type, and NaN breaks no limit. */
const sizes = [
  [
    "minLength",
    "maxLength",
    "character",
    (value: unknown) => (typeof value === "string" ? codePoints(value) : NaN),
  ],
  ["minItems", "maxItems", "item", (value: unknown) => (isList(value) ? value.length : NaN)],
  [
    "minProperties",
    "maxProperties",
    "field",
    (value: unknown) => (isRecord(value) ? presentKeys(value).length : NaN),
  ],
] as const;

function* sizeChecks(schema: Schema): Iterable<Check> {
  for (const [minRule, maxRule, unit, measure] of sizes) {
    const { [minRule]: min, [maxRule]: max } = schema;
    const count = (amount: number): string => `${amount} ${unit}${amount === 1 ? "" : "s"}`;
    if (min) yield check(minRule, `must have at least ${count(min)}`, (value) => measure(value) < min);
    if (max !== undefined)
      yield check(maxRule, `must have at most ${count(max)}`, (value) => measure(value) > max);
  }
}
