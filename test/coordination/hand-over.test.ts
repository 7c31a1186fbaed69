import { expect, it } from "vitest";
import { positionsIn, withPositions } from "../../src/operator/coordination/hand-over.js";
import stored from "./fixtures/hand-over-v1.json" with { type: "json" };

const operator = "test.example.com";
const key = "test.example.com/crdkit-hand-over";
const lease: any = stored;
const positions = {
  "example.com/v1/widgets in shop": "412",
  "v1/secrets?tier=db in shop": "398",
  "v1/configmaps in shop": "405",
};
const annotated = (annotations: object) => ({ ...lease, metadata: { name: operator, annotations } });

it("reads and writes the positions of version 1 as ever", () => {
  expect(positionsIn(lease, operator)).toEqual(positions);
  expect(withPositions(annotated({}), operator, positions)).toEqual(stored);
});

it("keeps the annotations of others, and leaves out positions that would crowd them", () => {
  const theirs = annotated({ theirs: "kept" });
  expect(withPositions(theirs, operator, positions).metadata.annotations).toHaveProperty("theirs", "kept");
  const many = Array.from({ length: 5_000 }, (_, i) => [`v1/secrets in team-${i}`, "1"]);
  expect(withPositions(theirs, operator, Object.fromEntries(many))).toEqual(theirs);
});

it("finds no positions without a Lease, or in one that has been held since", () => {
  const spec = { ...lease.spec, renewTime: "2026-01-01T00:00:03.000000Z" };
  expect(positionsIn(undefined, operator)).toEqual({});
  expect(positionsIn({ ...lease, spec }, operator)).toEqual({});
});

it.each([
  ["is missing", undefined],
  ["is not JSON", "{"],
  ["is null", "null"],
  ["is of a newer version", stored.metadata.annotations[key].replace('"version":1', '"version":2')],
  ["has a number for a position", stored.metadata.annotations[key].replace('"412"', "412")],
])("finds no positions in an annotation that %s", (_, text) => {
  expect(positionsIn(annotated({ [key]: text }), operator)).toEqual({});
});
