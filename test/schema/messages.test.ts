import { expect, test } from "vitest";
import type { Schema } from "../../src/schema/schema.js";
import { integer, kindOf, object, problemsOf, specProblems, text, widget } from "./support.js";

const secret = "-----BEGIN s3cret";
const either: Schema = object({ a: text, b: text }, { oneOf: [{ required: ["a"] }, { required: ["b"] }] });
const withRule = (rule: string): Schema => ({ type: "string", rules: [{ rule }] });

test.for<[Schema, unknown, RegExp]>([
  [{ type: "string", format: "byte" }, secret, /^spec: must be base64.*pass a Uint8Array, or encode it/],
  [
    object({ replicas: integer }),
    { replcias: secret },
    /^spec.replcias: .*drop it: did you mean "replicas"\?$/,
  ],
  [object({ replicas: integer }), { colour: secret }, /^spec.colour: .*drop it: remove it$/],
  [object({ a: text }, { required: ["a"] }), {}, /^spec.a: is required/],
  [integer, "3", /must be an integer, not a string: remove the quotes$/],
  [text, 3, /must be a string, not a number: put it in quotes$/],
  [{ type: "number" }, NaN, /^spec: JSON cannot hold this/],
  [{ type: "string", enum: ["on", "off"] }, secret, /must be one of "on", "off"$/],
  [{ type: "string", pattern: "^a" }, secret, /must match the pattern \^a$/],
  [either, {}, /must fit one of these: a is required.*; or b is required/],
  [either, { a: secret, b: secret }, /may have only one of a, b: remove the others$/],
  [{ type: "array", items: text, listType: "set" }, [secret, secret], /^spec\[1\]: repeats item 0/],
  [withRule("self == 'a'"), secret, /must satisfy the rule self == 'a'$/],
  [withRule("int(self) > 0"), secret, /the rule fails because a string is not an integer/],
  [withRule("bool(self)"), secret, /the rule fails because a conversion fails/],
  [withRule("{'a': true}[self]"), secret, /the rule fails because it reads a key/],
])("a problem gives the cause and the fix, but not the value: %$", ([schema, value, expected]) => {
  const problems = specProblems(schema, value);
  expect(problems).toEqual([expect.stringMatching(expected)]);
  expect(problems[0]).not.toContain("s3cret");
});

test("every problem of a value is reported at once", () => {
  const schema = object({ a: integer, b: text, c: text }, { required: ["c"] });
  expect(specProblems(schema, { a: "x", b: 1, d: 1 }).map((problem) => problem.split(":")[0])).toEqual([
    "spec.d",
    "spec.a",
    "spec.b",
    "spec.c",
  ]);
});

test.for([undefined, null, "text", [widget()]])(
  "a value that is no object is a problem, not a crash: %j",
  (value) => {
    expect(problemsOf(kindOf({}), value)).toEqual([expect.stringContaining("must be an object")]);
  },
);

test.for<[object, string]>([
  [{ kind: "Gadget" }, 'kind: must be "Widget"'],
  [{ metadata: {} }, "metadata.name: is required"],
  [{ metadata: { name: "Upper" } }, "metadata.name: must be at most 253 lower-case"],
  [{ metadata: { name: "a", lables: {} } }, 'did you mean "labels"'],
  [{ metadata: { name: "a", labels: { "a/b/c": "" } } }, 'metadata.labels["a/b/c"]: the key must be'],
  [{ metadata: { name: "a", annotations: { a: "é".repeat(131072) } } }, "at most 262144 bytes"],
])("the type and metadata are checked: %$", ([fields, expected]) => {
  expect(problemsOf(kindOf({}), widget(fields))).toEqual([expect.stringContaining(expected)]);
});
