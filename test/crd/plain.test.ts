import fc from "fast-check";
import { expect, test } from "vitest";
import { isPlainMetadata, keywordProblems } from "../../src/crd/install/plain.js";
import { dnsSubdomain } from "../../src/schema/metadata/names.js";
import { objectMetaProblems } from "../../src/schema/metadata/object-meta.js";
import type { Schema } from "../../src/schema/schema.js";
import { structureProblems } from "../../src/schema/structure/structure.js";

const scalars: Schema[] = [
  {},
  { type: "string", minLength: 1 },
  { type: "string", enum: ["a"], nullable: true },
  { type: "integer", maximum: 1 },
  { type: "number" },
  { type: "boolean" },
  { intOrString: true, pattern: "^a$" },
  { type: "string", not: { enum: ["a"] } },
];
const schemas = scalars.flatMap((inner): Schema[] => [
  inner,
  { type: "array", items: inner, maxItems: 1 },
  { type: "object", additionalProperties: inner },
  { type: "object", properties: { a: inner }, required: ["a"] },
]);
const values = [null, "", "a", 1, 2, 0.5, 2 ** 64, true, [], {}].flatMap((inner) => [
  inner,
  [inner],
  [inner, inner],
  { a: inner },
  { b: inner },
]);

test("the short cut passes no value that the validator refuses", () => {
  for (const schema of schemas) {
    const counts = (check: typeof keywordProblems) => values.map((value) => check(schema, value).length);
    expect(counts(keywordProblems), JSON.stringify(schema)).toEqual(counts(structureProblems));
  }
});

test("plain metadata has no problems", () => {
  const map = fc.dictionary(fc.constantFrom("a", "b.c/d", "B/c", "-"), fc.constantFrom("", "a", "a b", 1), {
    maxKeys: 1,
  });
  const any = fc.record(
    { name: fc.constant("a"), labels: map, annotations: map, finalizers: fc.constantFrom(null, ["-"]) },
    { requiredKeys: ["name"] },
  );
  const plain = fc.sample(any, { seed: 1, numRuns: 300 }).filter(isPlainMetadata);
  expect(plain.length).toBeGreaterThan(20);
  expect(plain.flatMap((one) => objectMetaProblems(one, { name: dnsSubdomain, namespaced: false }))).toEqual(
    [],
  );
  expect(isPlainMetadata({ name: "a", annotations: { a: "a".repeat(300_000) } })).toBe(false);
});
