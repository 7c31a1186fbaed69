import { expect, test } from "vitest";
import { applyMergePatch, mergePatch } from "../../src/schema/merge-patch.js";
import { toWire } from "../../src/schema/wire.js";

test("bytes and dates become strings, and undefined properties go", () => {
  const value = { bytes: new Uint8Array([0, 104, 105]).subarray(1), at: [new Date(5)], gone: undefined };
  expect(toWire(value)).toStrictEqual({ bytes: "aGk=", at: ["1970-01-01T00:00:00.005000Z"] });
});

const cycle: any = {};
cycle.self = cycle;

test.each([
  [() => 1, "a[0]: JSON cannot hold this (function)"],
  [1n, "(bigint); convert it"],
  [NaN, "(NaN)"],
  [undefined, "(undefined)"],
  [new Map(), "(Map); convert it with Object.fromEntries()"],
  [Promise.resolve(), "(Promise); await it"],
  [new Date(NaN), "(an invalid Date)"],
  [cycle, "a[0].self: JSON cannot hold this (cycle)"],
])("what JSON cannot hold is refused with its path: %#", (value, message) => {
  expect(() => toWire({ a: [value] })).toThrow(message);
});

test("a merge patch holds only what changed", () => {
  const before = { same: [1], gone: 1, nested: { same: 1, changed: 1 } };
  const patch = mergePatch(before, { same: [1], nested: { same: 1, changed: 2 }, empty: {} });
  expect(patch).toEqual({ gone: null, nested: { changed: 2 }, empty: {} });
  expect(mergePatch(before, structuredClone(before))).toBeUndefined();
});

test("a key named __proto__ stays data", () => {
  const json = '{"__proto__":{"a":1}}';
  expect(JSON.stringify(applyMergePatch({}, mergePatch({}, toWire(JSON.parse(json)))))).toBe(json);
});
