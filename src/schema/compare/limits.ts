import { checkedFormat } from "../formats/index.js";
import type { Schema } from "../schema.js";
import { structureProblems } from "../structure/structure.js";
import { breaks, type NodeChange, mayBreak } from "./change.js";
import { kindsOf } from "./types.js";
import { textThatStopsMatching } from "./witness.js";

/** Bounds, patterns and formats. Those that loosen, or that bind a type which was not allowed, are harmless. */
export function limitChanges(before: Schema, after: Schema): NodeChange[] {
  const kinds = kindsOf(before);
  const changes = [
    ...(kinds.includes("string") ? stringChanges(before, after) : []),
    ...(kinds.includes("integer") ? numberChanges(before, after) : []),
    ...(kinds.includes("array") ? sizeChanges(before, after, "minItems", "maxItems") : []),
    ...(kinds.includes("object") ? sizeChanges(before, after, "minProperties", "maxProperties") : []),
  ];
  if (changes.length === 0 || !before.enum?.length) return changes;
  // With an enum, every old value can be tried.
  const broken = new Set(
    before.enum.flatMap((value) => structureProblems(after, value).map(({ rule }) => rule)),
  );
  return changes.filter(({ rule }) => broken.has(rule)).map((change) => ({ ...change, certain: true }));
}

function tightened(rule: string, old: number | string | undefined, now: number | string): NodeChange {
  return breaks(
    ["writers"],
    rule,
    old === undefined ? `${rule} of ${now} added` : `${rule} changed from ${old} to ${now}`,
  );
}

function* sizeChanges(
  before: Schema,
  after: Schema,
  min: keyof Schema & `min${Capitalize<string>}`,
  max: keyof Schema & `max${Capitalize<string>}`,
): Iterable<NodeChange> {
  if ((after[min] ?? 0) > (before[min] ?? 0)) yield tightened(min, before[min], after[min]!);
  if ((after[max] ?? Infinity) < (before[max] ?? Infinity)) yield tightened(max, before[max], after[max]!);
}

function* stringChanges(before: Schema, after: Schema): Iterable<NodeChange> {
  yield* sizeChanges(before, after, "minLength", "maxLength");

  if (after.pattern && !before.pattern)
    yield breaks(["writers"], "pattern", `pattern ${after.pattern} added`);
  else if (after.pattern && after.pattern !== before.pattern) {
    const change = `pattern changed from ${before.pattern} to ${after.pattern}`;
    const lost = before.enum?.length ? undefined : textThatStopsMatching(before, after.pattern);
    yield lost === undefined
      ? mayBreak(["writers"], "pattern", `${change}: check that it matches all that it did`)
      : breaks(["writers"], "pattern", `${change}: it no longer matches ${JSON.stringify(lost)}`);
  }

  const [old, now] = [checkedFormat(before.format), checkedFormat(after.format)];
  if (old === now) return;
  if (!old) yield breaks(["writers"], "format", `format ${after.format} added`);
  else if (!now)
    yield mayBreak(
      ["readers"],
      "format",
      `format ${before.format} removed: readers that parse the text may fail`,
    );
  else
    yield breaks(["readers", "writers"], "format", `format changed from ${before.format} to ${after.format}`);
}

const bounds = [
  ["minimum", "exclusiveMinimum", 1],
  ["maximum", "exclusiveMaximum", -1],
] as const;

function* numberChanges(before: Schema, after: Schema): Iterable<NodeChange> {
  const hasFractions = kindsOf(before).includes("fraction");
  for (const [bound, exclusive, inward] of bounds) {
    if (after[bound] === undefined) continue;
    // Each measure grows as the bound tightens. Whole numbers are compared with the whole part of a bound.
    const exact = (schema: Schema): number => (schema[bound] ?? -inward * Infinity) * inward;
    const whole = (schema: Schema): number => Math.trunc(exact(schema)) + (schema[exclusive] ? 1 : 0);
    const losesEdge = exact(after) === exact(before) && after[exclusive] && !before[exclusive];
    if (whole(after) > whole(before) || (hasFractions && (exact(after) > exact(before) || losesEdge))) {
      const text = (schema: Schema): string => `${schema[bound]}${schema[exclusive] ? " (exclusive)" : ""}`;
      yield tightened(bound, before[bound] === undefined ? undefined : text(before), text(after));
    }
  }

  const oldStep = before.multipleOf ?? (hasFractions ? NaN : 1);
  const step = after.multipleOf;
  if (step !== undefined && step !== before.multipleOf && !(Number.isInteger(step) && oldStep % step === 0)) {
    yield tightened("multipleOf", before.multipleOf, step);
  }

  // Servers from 1.36 on check these ranges, and typed clients always have.
  const narrow = after.type === "integer" ? "int32" : "float";
  const fitted = Math.max(-(before.minimum ?? -Infinity), before.maximum ?? Infinity) < 2 ** 31;
  if (after.format === narrow && before.format !== narrow && !fitted) {
    yield before.format
      ? breaks(["writers"], "format", `format changed from ${before.format} to ${narrow}`)
      : mayBreak(["writers"], "format", `format ${narrow} added: larger numbers may be refused`);
  }
}
