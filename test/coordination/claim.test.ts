import fc from "fast-check";
import { expect, it } from "vitest";
import { claimedBy, objectHash, parseClaim, wonBy } from "../../src/operator/coordination/claim.js";
import stored from "./fixtures/leases-v1.json" with { type: "json" };

const id = fc.nat({ max: 0xffffffff }).map((n) => `test.example.com-${n.toString(16).padStart(10, "0")}`);
const members = (minLength: number, maxLength: number) => fc.uniqueArray(id, { minLength, maxLength });
const objects = (prefix = "widget-") =>
  Array.from({ length: 300 }, (_, i) => objectHash({ namespace: "default", name: `${prefix}${i}` }));
const sharesOf = (names: string[], all: number[]) => names.map((name) => all.filter(wonBy(name, names)));

it("gives each object to exactly one member", () => {
  const all = objects();
  const property = fc.property(members(1, 9), (names) => {
    expect(sharesOf(names, all).flat().sort()).toEqual(all.toSorted());
  });
  fc.assert(property, { seed: 1, numRuns: 50 });
});

it("gives none of three members under a sixth of 300 objects, however alike their names", () => {
  const property = fc.property(members(3, 3), fc.string(), (names, prefix) =>
    sharesOf(names, objects(prefix)).every(({ length }) => length >= 50),
  );
  fc.assert(property, { seed: 1, numRuns: 1_000 });
});

it("moves no object between the members that stay when one joins", () => {
  const all = objects();
  const property = fc.property(members(2, 9), (names) =>
    names.slice(1).every((name) => all.filter(wonBy(name, names)).every(wonBy(name, names.slice(1)))),
  );
  fc.assert(property, { seed: 1, numRuns: 50 });
});

it("reads a stored version 1 claim as covering the same objects as ever", () => {
  const { name, annotations } = stored.shard.metadata;
  const covers = claimedBy(name, parseClaim(annotations["test.example.com/crdkit-claim"]));
  const names = Array.from({ length: 24 }, (_, i) => `widget-${i}`);
  expect(names.filter((name) => covers(objectHash({ namespace: "default", name })))).toEqual(stored.covered);
});

it.each([
  undefined,
  "{",
  "null",
  '{"version":2,"revision":1,"members":[],"finishing":[]}',
  '{"version":1,"revision":1,"members":[1],"finishing":[]}',
])("takes the claim %s to cover everything", (text) => {
  expect(objects().every(claimedBy("other", parseClaim(text)))).toBe(true);
});
