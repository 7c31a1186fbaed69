import { expect, test } from "vitest";
import { compareSchemas } from "../../src/schema/compare/index.js";
import type { Schema } from "../../src/schema/schema.js";
import { integer, object, text } from "./support.js";

const string = (more: Schema): Schema => ({ ...text, ...more });
const int = (more: Schema): Schema => ({ ...integer, ...more });
const number = (more: Schema = {}): Schema => ({ type: "number", ...more });
const list = (more: Schema = {}): Schema => ({ type: "array", items: object({ a: text, b: text }), ...more });
const map = (values: Schema, more: Schema = {}): Schema => ({
  type: "object",
  additionalProperties: values,
  ...more,
});
const fields = (more: Schema = {}): Schema => object({ a: text, b: text }, more);
const keys = (...listMapKeys: string[]): Schema => list({ listType: "map", listMapKeys });
const rules = (...all: string[]): Schema => fields({ rules: all.map((rule) => ({ rule })) });
const [hasA, hasB] = [{ required: ["a"] }, { required: ["b"] }];

/** Each change as `path rule sides`, with a `?` if it is not certain. */
function changes(before: Schema, after: Schema): string {
  return compareSchemas(object({ x: before }), object({ x: after }))
    .map(
      ({ path, rule, breaks, certain }) =>
        `${path.join(".")} ${rule} ${breaks.join("+")}${certain ? "" : "?"}`,
    )
    .join(", ");
}

/** A name, two schemas, and the changes from the first to the second, and back. */
// prettier-ignore
const table: [string, Schema, Schema, string, string][] = [
  ["description", string({ description: "a" }), string({ description: "b" }), "", ""],
  ["field", fields(), object({ a: text }), "x.b removed readers+writers", ""],
  ["field with a default", object({}), object({ a: string({ default: "a" }) }, hasA), "", "x.a removed readers+writers"],
  ["required field", object({}), object({ a: text }, hasA), "x.a required writers", "x.a removed readers+writers"],
  ["required", fields(), fields(hasA), "x.a required writers", "x.a required readers"],
  ["type", text, int({ minimum: 1 }), "x type readers+writers", "x type readers+writers"],
  ["wider number", integer, number(), "x type readers", "x type writers"],
  ["int-or-string", integer, { intOrString: true, pattern: "%$", anyOf: [integer, text] }, "x type readers", "x type writers"],
  ["items", list({ items: text }), list({ items: integer }), "x.[] type readers+writers", "x.[] type readers+writers"],
  ["map values", map(text), map(string({ maxLength: 3 })), "x.* maxLength writers", ""],
  ["map", map(text), fields(), "x additionalProperties readers+writers", ""],
  ["enum", text, string({ enum: ["a"] }), "x enum writers", "x enum readers?"],
  ["enum value", string({ enum: ["a", "b"] }), string({ enum: ["a"] }), "x enum writers", "x enum readers?"],
  ["enum order", string({ enum: ["a", "b"] }), string({ enum: ["b", "a"] }), "", ""],
  ["limit that the enum meets", string({ enum: ["a"] }), string({ enum: ["a"], maxLength: 1, pattern: "a" }), "", ""],
  ["default", text, string({ default: "a" }), "x default writers", "x default readers+writers"],
  ["default value", int({ default: 1 }), int({ default: 2 }), "x default writers", "x default writers"],
  ["default for a required field", object({ a: text }, hasA), object({ a: string({ default: "a" }) }), "", "x.a required writers, x.a default readers+writers"],
  ["default that is counted", object({}, { maxProperties: 1 }), object({ a: int({ default: 1 }) }, { maxProperties: 1 }), "x.a added writers?", "x.a removed readers+writers"],
  ["nullable", string({ nullable: true }), text, "x nullable writers", "x nullable readers"],
  ["pattern", text, string({ pattern: "a" }), "x pattern writers", ""],
  ["other pattern", string({ pattern: "a" }), string({ pattern: "b" }), "x pattern writers", "x pattern writers"],
  ["wider pattern", string({ pattern: "^v\\d+\\.\\d+(-rc)?$" }), string({ pattern: "^v\\d+\\.\\d+(-rc|-beta)?$|^latest$" }), "x pattern writers?", "x pattern writers"],
  ["narrower class", string({ pattern: "^[a-z]{3}-[\\w.]+$" }), string({ pattern: "^[a-z]{3}-\\w+$" }), "x pattern writers", "x pattern writers?"],
  ["pattern that loses only what was too long", string({ pattern: "^a+$", maxLength: 3 }), string({ pattern: "^a{1,3}$", maxLength: 3 }), "x pattern writers?", "x pattern writers?"],
  ["format", text, string({ format: "uri" }), "x format writers", "x format readers?"],
  ["other format", string({ format: "date" }), string({ format: "date-time" }), "x format readers+writers", "x format readers+writers"],
  ["unchecked format", text, string({ format: "invented" }), "", ""],
  ["integer format", int({ format: "int64" }), int({ format: "int32" }), "x format writers", ""],
  ["minimum", int({ minimum: 1 }), int({ minimum: 2 }), "x minimum writers", ""],
  ["maximum", integer, int({ maximum: 2 }), "x maximum writers", ""],
  ["exclusive bound", number({ maximum: 2 }), number({ maximum: 2, exclusiveMaximum: true }), "x maximum writers", ""],
  ["same bound", int({ minimum: 1 }), int({ minimum: 0, exclusiveMinimum: true }), "", ""],
  ["multipleOf", int({ multipleOf: 2 }), int({ multipleOf: 4 }), "x multipleOf writers", ""],
  ["lengths", string({ maxLength: 9 }), string({ minLength: 1, maxLength: 8 }), "x minLength writers, x maxLength writers", ""],
  ["zero minimum length", text, string({ minLength: 0 }), "", ""],
  ["item counts", list(), list({ minItems: 1, maxItems: 2 }), "x minItems writers, x maxItems writers", ""],
  ["field counts", map(text), map(text, { minProperties: 1, maxProperties: 2 }), "x minProperties writers, x maxProperties writers", ""],
  ["list type", list(), keys("a"), "x listType writers", "x listType readers+writers"],
  ["list type spelled out", list(), list({ listType: "atomic" }), "", ""],
  ["list keys", keys("a", "b"), keys("a"), "x listMapKeys writers", "x listMapKeys readers+writers"],
  ["map type", fields(), fields({ mapType: "atomic" }), "x mapType writers?", "x mapType writers?"],
  ["unknown fields", fields({ preserveUnknown: true }), fields(), "x preserveUnknown readers+writers", ""],
  ["free-form field", object({}, { preserveUnknown: true }), object({ a: text }, { preserveUnknown: true }), "x.a added writers?", "x.a type readers, x.a nullable readers"],
  ["embedded", fields(), fields({ embedded: true }), "x embedded writers", "x embedded readers+writers"],
  ["rule", fields(), rules("has(self.a)"), "x cel writers", ""],
  ["other rule", rules("has(self.a)"), rules("has(self.b)"), "x cel writers?", "x cel writers?"],
  ["rule for a new field", object({ a: text }), rules("!has(self.b) || has(self.a)"), "", "x.b removed readers+writers"],
  ["rule layout and message", rules("self.a=='a'"), fields({ rules: [{ rule: "self.a ==\n 'a'", message: "m" }] }), "", ""],
  ["space in a rule's string", rules("self.a == 'a b'"), rules("self.a == 'ab'"), "x cel writers?", "x cel writers?"],
  ["oneOf", fields(), fields({ oneOf: [hasA, hasB] }), "x oneOf writers", ""],
  ["oneOf order", fields({ oneOf: [hasA, hasB] }), fields({ oneOf: [hasB, hasA] }), "", ""],
  ["anyOf", fields({ anyOf: [hasA, hasB] }), fields({ anyOf: [hasA] }), "x anyOf writers?", ""],
  ["allOf", fields({ allOf: [hasA] }), fields({ allOf: [hasA, hasB] }), "x allOf writers?", ""],
  ["not", fields({ not: hasA }), fields({ not: hasB }), "x not writers?", "x not writers?"],
];

test.for(table)("%s", ([, first, second, forward, backward]) => {
  expect({ forward: changes(first, second), backward: changes(second, first) }).toEqual({
    forward,
    backward,
  });
  expect(changes(second, structuredClone(second))).toBe("");
});

test("declaring apiVersion, kind and metadata changes nothing", () => {
  const declared = object(
    { apiVersion: text, kind: text, metadata: { type: "object" } },
    { required: ["metadata"] },
  );
  expect([...compareSchemas(object({}), declared), ...compareSchemas(declared, object({}))]).toEqual([]);
});

test("a message names what was and what is", () => {
  const [change] = compareSchemas(object({ x: int({ maximum: 9 }) }), object({ x: int({ maximum: 5 }) }));
  expect(change?.message).toBe("maximum changed from 9 to 5");
});

// prettier-ignore
test.for([
  ["!has(self.tls) || self.tls.port > 0", ""],
  ["has(self.tls) ? self.mode == 'Secure' : true", ""],
  ["self.mode != 'Secure' || has(self.tls)", ""],
  ["!has(self.routes) || self.routes.all(r, !(has(r.retry) && has(r.path)))", ""],
  ["self.routes.all(r, !has(r.retry))", "x cel writers?"],
  ["self.mode != 'Plain' || has(self.tls)", "x cel writers?"],
  ["has(self.tls)", "x cel writers?"],
  ["!has(self.level) || self.mode == 'Secure'", "x cel writers?"],
  ["!has(oldSelf.tls) || has(self.tls)", "x cel writers?"],
  ["!has(self.routes) || self.routes.exists(r, !has(r.retry))", "x cel writers?"],
  ["has(self.routes)", "x cel writers"],
])("beside new optional fields with limits and rules of their own, the rule %s gives %j", ([rule, expected]) => {
  const routes = (more = {}): Schema => ({ type: "array", items: object({ path: text, ...more }) });
  const tls = object({ port: int({ minimum: 1 }), name: string({ pattern: "^a", maxLength: 3 }) }, { required: ["port"], rules: [{ rule: "self.port != 80" }] });
  const before = object({ mode: string({ enum: ["Plain"] }), routes: routes() }, { required: ["mode"] });
  const after = object(
    { mode: string({ enum: ["Plain", "Secure"] }), routes: routes({ retry: int({ maximum: 3 }) }), tls, level: int({ default: 1 }) },
    { required: ["mode"], rules: [{ rule }] },
  );
  expect(changes(before, after)).toBe([expected, "x.mode enum readers?"].filter(Boolean).join(", "));
});
