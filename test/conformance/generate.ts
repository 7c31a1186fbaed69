import fc from "fast-check";
import { own, setOwn } from "../../src/base/json.js";
import { perNode, valuesSchema } from "../../src/schema/nodes.js";
import type { Schema } from "../../src/schema/schema.js";
import { structureProblems } from "../../src/schema/structure/structure.js";
import type { Random } from "./random.js";
import { formatStrings, oddStrings, plainStrings } from "./strings.js";

export const anyValues: readonly unknown[] = [
  "text",
  "",
  7,
  0,
  1.5,
  true,
  null,
  {},
  { a: { b: 1 } },
  [],
  ["a"],
  [{ a: 1 }],
];

/** A value that is likely, but not sure, to fit the schema. Optional fields get rarer with depth. */
export function generate(schema: Schema, random: Random, depth = 0): unknown {
  if (schema.nullable && random.chance(0.1)) return null;
  if (schema.enum?.length) return structuredClone(random.pick(schema.enum));
  switch (schema.intOrString ? random.pick(["integer", "string"]) : schema.type) {
    case "object":
      return generateObject(schema, random, depth);
    case "array": {
      const length = Math.min(
        Math.max(schema.minItems ?? 0, random.pick([0, 1, 1, 2, 3])),
        schema.maxItems ?? 3,
      );
      return Array.from({ length }, () => generate(schema.items ?? {}, random, depth + 1));
    }
    case "string":
      return random.pick(fittingStrings(schema));
    case "integer":
    case "number": {
      const low = Math.max(schema.minimum ?? Math.min(0, schema.maximum ?? 0), -1000);
      const step = schema.multipleOf ?? (schema.type === "number" ? 0.5 : 1);
      return Math.min((Math.ceil(low / step) + random.below(8)) * step, schema.maximum ?? Infinity);
    }
    case "boolean":
      return random.chance(0.5);
    default:
      return structuredClone(random.pick(anyValues));
  }
}

function generateObject(schema: Schema, random: Random, depth: number): unknown {
  const object: Record<string, unknown> = {};
  const fields = Object.entries(schema.properties ?? {});
  const alternative = random.pick([...(schema.oneOf ?? []), ...(schema.anyOf ?? [])]) ?? {};
  const required = [...(schema.required ?? []), ...(alternative.required ?? [])];
  const share = Math.min(0.6, 4 / fields.length) / (1 + depth / 4);
  for (const [key, field] of fields) {
    if (required.includes(key) || random.chance(share))
      setOwn(object, key, generate(field, random, depth + 1));
  }
  if (schema.additionalProperties || schema.preserveUnknown) {
    for (let count = (schema.minProperties ?? 0) + random.below(3); count > 0; count--) {
      object[random.pick(plainStrings)] = generate(valuesSchema(schema) ?? {}, random, depth + 1);
    }
  }
  return schema.embedded
    ? { ...object, apiVersion: "v1", kind: "ConfigMap", metadata: { name: "inner" } }
    : object;
}

const matchesOfPattern = new Map<string, string[]>();

function stringsMatching(pattern: string): string[] {
  if (!matchesOfPattern.has(pattern)) {
    try {
      matchesOfPattern.set(
        pattern,
        fc.sample(fc.stringMatching(new RegExp(pattern)), { seed: 1, numRuns: 12 }),
      );
    } catch {
      // RE2 has syntax that JavaScript lacks. The stock strings have to do.
      matchesOfPattern.set(pattern, []);
    }
  }
  return matchesOfPattern.get(pattern)!;
}

/** The strings in a node's CEL rules, which are the values that take their other branches. */
export function literalsIn(schema: Schema): string[] {
  return (schema.rules ?? []).flatMap(({ rule }) =>
    [...rule.matchAll(/(["'])(.*?)\1/g)].map((match) => match[2]!),
  );
}

const fittingStrings = perNode((schema): readonly string[] => {
  const preferred = own(formatStrings, schema.format ?? "") ?? [
    ...plainStrings,
    ...literalsIn(schema),
    ...(schema.pattern ? stringsMatching(schema.pattern) : []),
  ];
  const fits = (text: string): boolean => structureProblems(schema, text).length === 0;
  const fitting = preferred.filter(fits);
  return fitting.length > 0 ? fitting : ["x".repeat(schema.minLength ?? 1), ...oddStrings.filter(fits)];
});
