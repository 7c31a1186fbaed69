import fc from "fast-check";
import { expect, test } from "vitest";
import { digestFields, sameFields } from "../../src/core/fields.js";

const selections = [undefined, [["spec", "size"]], [["status"], ["metadata", "labels"]]];
const small = fc.record({ size: fc.nat(1), other: fc.nat(1) }, { requiredKeys: [] });
const version = fc.record({
  apiVersion: fc.constant("test.example.com/v1"),
  kind: fc.constant("Widget"),
  metadata: fc
    .constantFrom(undefined, {}, { tier: "a" })
    .map((labels) => ({ name: "a", uid: "1", resourceVersion: "1", ...(labels && { labels }) })),
  spec: small,
  status: small,
});

test("two versions count as the same exactly when their digests are equal", () => {
  fc.assert(
    fc.property(fc.constantFrom(...selections), version, version, (fields, a, b) => {
      expect(sameFields(fields, a, b)).toBe(digestFields(fields, a) === digestFields(fields, b));
    }),
    { seed: 1, numRuns: 2_000 },
  );
});
