import fc from "fast-check";
import { expect, test } from "vitest";
import { compareSchemas } from "../../src/schema/compare/index.js";
import { withDefaults } from "../../src/schema/defaults.js";
import type { Schema } from "../../src/schema/schema.js";
import { generate } from "../conformance/generate.js";
import { mutate } from "../conformance/mutate.js";
import { Random } from "../conformance/random.js";
import { object, specProblems } from "./support.js";

const flag = [true];
const sizes = [0, 1, 2, 3];
const bounds = [-1, 0, 0.5, 1, 2, 2.5, 4];
const numeric = {
  minimum: bounds,
  maximum: bounds,
  exclusiveMinimum: flag,
  exclusiveMaximum: flag,
  multipleOf: [0.5, 1, 2, 4],
  enum: [[1], [1, 2]],
  default: [1, 2],
};
const textual = {
  minLength: sizes,
  maxLength: sizes,
  pattern: ["^a", "."],
  enum: [["a"], ["a", "web"]],
  default: ["a", "web"],
};
const branches = [
  [{ required: ["a"] }],
  [{ required: ["a"] }, { required: ["b"] }],
  [{ required: ["c"] }, { maxProperties: 1 }],
];

/** For each type, the values that each keyword can take. */
const keywords = {
  integer: numeric,
  number: { ...numeric, rules: [[{ rule: "self < 3" }]] },
  string: { ...textual, format: ["hostname", "uri", "invented"] },
  intOrString: { ...numeric, ...textual },
  array: { minItems: sizes, maxItems: sizes, listType: ["set", "atomic"], preserveUnknown: flag },
  object: {
    required: [["a"], ["b"], ["a", "c"]],
    minProperties: sizes,
    maxProperties: sizes,
    preserveUnknown: flag,
    embedded: flag,
    default: [{}],
    oneOf: branches,
    anyOf: branches,
    allOf: branches,
    not: [{ required: ["c"] }],
    rules: [[{ rule: "has(self.a) || !has(self.b)" }]],
  },
};

/** Sets or removes one keyword, or changes the type or a field, somewhere in the schema. */
function edit(schema, random: Random, depth = 0): Schema {
  const [name, field] = random.pick(Object.entries(schema.properties ?? {})) ?? [];
  const inner = ["items", "additionalProperties"].find((key) => typeof schema[key] === "object");
  if (random.chance(0.5)) {
    if (field)
      return { ...schema, properties: { ...schema.properties, [name]: edit(field, random, depth + 1) } };
    if (inner) return { ...schema, [inner]: edit(schema[inner], random, depth + 1) };
  }
  if (schema.type === "object" && random.chance(0.3)) {
    const { properties, additionalProperties, ...rest } = schema;
    if (random.chance(0.3))
      return { ...rest, additionalProperties: random.pick([true, anySchema(random, depth + 1)]) };
    return {
      ...rest,
      properties: { ...properties, [random.pick(["a", "b", "c"])]: anySchema(random, depth + 1) },
    };
  }
  if (random.chance(0.1)) return anySchema(random, depth);
  const [keyword, values] = random.pick(
    Object.entries({ ...keywords[schema.intOrString ? "intOrString" : schema.type], nullable: flag }),
  );
  const { [keyword]: old, ...rest } = schema;
  return old !== undefined && random.chance(0.5)
    ? rest
    : { ...rest, [keyword]: random.pick(values as unknown[]) };
}

function anySchema(random: Random, depth: number): Schema {
  const leaves: Schema[] = [
    { type: "integer" },
    { type: "number" },
    { type: "string" },
    { intOrString: true },
    { preserveUnknown: true },
  ];
  const child = () => anySchema(random, depth + 1);
  let schema =
    depth > 1 || random.chance(0.4)
      ? random.pick(leaves)
      : random.chance(0.3)
        ? ({ type: "array", items: child() } as Schema)
        : object({ a: child(), b: child() });
  for (let edits = random.below(4); edits > 0; edits--) schema = edit(schema, random, depth + 1);
  return schema;
}

/** The server refuses a CRD with a default that breaks its own schema, or a rule that reads an undeclared field. */
function isInstallable(schema: Schema): boolean {
  const { default: fallback, properties = {}, items, additionalProperties: values } = schema;
  if (fallback !== undefined && specProblems(schema, withDefaults(schema, fallback)).length > 0) return false;
  if (schema.type === "object" && schema.rules && !(properties.a?.type && properties.b?.type)) return false;
  return [...Object.values(properties), items, values].every(
    (child) => typeof child !== "object" || isInstallable(child),
  );
}

test("when nothing is reported for writers, every valid value stays valid", () => {
  let validValues = 0;
  const property = fc.property(fc.nat(), (seed) => {
    const random = new Random(String(seed));
    const before = anySchema(random, 0);
    const after = edit(random.chance(0.3) ? edit(before, random) : before, random);
    const changes = compareSchemas(object({ spec: before }), object({ spec: after }));
    fc.pre(
      isInstallable(before) &&
        isInstallable(after) &&
        !changes.some(({ breaks }) => breaks.includes("writers")),
    );

    for (let tries = 0; tries < 20; tries++) {
      const value = { spec: generate(random.pick([before, before, after]), random) };
      if (random.chance(0.6)) mutate(object({ spec: before }), value, ["spec"], random);
      if (specProblems(before, value.spec).length > 0) continue;
      validValues++;
      // The server lets a list pass for a string that has a format, which no writer can mean to rely on.
      const problems = specProblems(after, value.spec).filter(
        (text) =>
          !text.endsWith("must be a string, not a list") || !changes.some(({ rule }) => rule === "format"),
      );
      expect(problems, JSON.stringify({ before, after, value })).toEqual([]);
    }
  });
  fc.assert(property, { seed: 1, numRuns: Number(process.env.SOUNDNESS_RUNS ?? 300), endOnFailure: true });
  expect(validValues).toBeGreaterThan(1500);
});
