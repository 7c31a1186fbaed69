import fc from "fast-check";
import { expect, test } from "vitest";
import { Digests } from "../../src/engine/digests.js";
import { digestFields } from "../../src/engine/plan/fields.js";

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

test("a remembered digest is the one that hashing would give, in any order of versions", () => {
  const questions = fc.array(fc.tuple(fc.constantFrom(...selections), version), { minLength: 2 });
  fc.assert(
    fc.property(version, questions, (first, asked) => {
      const digests = new Digests(first);
      for (const [fields, object] of asked)
        expect(digests.of(fields, object)).toBe(digestFields(fields, object));
    }),
    { seed: 1 },
  );
});
