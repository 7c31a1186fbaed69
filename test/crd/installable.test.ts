import { expect, test } from "vitest";
import { installProblems } from "../../src/crd/installable.js";
import { formatPath } from "../../src/schema/problem.js";
import { crdWithSpec } from "./support.js";

const text = { type: "string" };
const object = (properties: object, more = {}) => ({ type: "object", properties, ...more });
const list = (items: object, more = {}) => ({ type: "array", items, ...more });
const rules = (...all: string[]) => ({ "x-kubernetes-validations": all.map((rule) => ({ rule })) });
const matchAll = "self.all(h, h.matches('^[a-z]+[.]example[.]com$'))";

/** The problems of a CRD with this field `spec.a`, with paths from there. */
const problemsOf = (a: object) =>
  installProblems(crdWithSpec(object({ a }))).map(({ path, message }) =>
    `${formatPath(path.slice(9))} ${message}`.trim(),
  );

test.each([
  [
    object({ b: text }, { additionalProperties: false }),
    /^additionalProperties may not stand beside properties; remove it/,
  ],
  [list(object({ b: text }), { "x-kubernetes-list-type": "set" }), /^items must be atomic/],
  [
    list(object({ b: text }), { "x-kubernetes-list-type": "map", "x-kubernetes-list-map-keys": ["b"] }),
    /^items.properties.b is a key of its list, so it must be required or have a default/,
  ],
  [object({ b: { ...text, default: "b" } }, { required: ["b"], default: {} }), /^default.b is required/],
  [{ ...text, default: "", ...rules("self != ''") }, /^default breaks a rule/],
  [object({ size: text }, rules("self.sise == ''")), /no field sise there; did you mean size\?$/],
  [{ ...text, ...rules("self > 1") }, /> does not work on string and int/],
  [
    list({ type: "integer", ...rules("self == oldSelf") }, { maxItems: 9 }),
    /the items of spec.a have no old selves/,
  ],
  [list(text, rules(matchAll)), /over 100 times .*; give spec.a a maxItems, and spec.a\[\] a maxLength$/],
  [list(text, { maxItems: 100, ...rules(matchAll) }), /; give spec.a\[\] a maxLength$/],
  [
    list(list({ ...text, maxLength: 999, ...rules("self.matches('^a+$')") }, { maxItems: 5 })),
    /; give spec.a a maxItems$/,
  ],
  [
    list({ ...text, maxLength: 9999 }, { maxItems: 999, ...rules(matchAll) }),
    /; give spec.a a lower maxItems, and/,
  ],
  [
    { ...text, ...rules(...Array(99).fill("self.matches('^[a-z]+-[a-z]+$')")) },
    /together .*; give spec.a a maxLength$/,
  ],
  [{ type: "integer", ...rules("('a' + string(self)).contains('1')") }, /size the server cannot tell/],
])("names the path and the fix: %#", (schema, problem) => {
  expect(problemsOf(schema)).toEqual([expect.stringMatching(problem)]);
});

test("passes a rule whose list and strings have limits, and what the server only drops", () => {
  expect(problemsOf(list({ ...text, maxLength: 253 }, { maxItems: 100, ...rules(matchAll) }))).toEqual([]);
  expect(problemsOf({ ...text, maxLenght: 1, description: null, default: "a", allOf: [null] })).toEqual([]);
});

test.each([[null], [[]], ["text"], [{}], [{ spec: { versions: [null] } }]])(
  "refuses %j without throwing",
  (value) => {
    expect(installProblems(value)).not.toEqual([]);
  },
);
