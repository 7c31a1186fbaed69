import { describe, expect, test } from "vitest";
import { withDefaults } from "../../src/schema/defaults.js";
import { zodSchema } from "../../src/schema/zod.js";
import { integer, kindOf, object, problemsOf, specProblems, text, widget } from "./support.js";

const status = object({ ca: { type: "string", format: "byte" }, phase: text }, { required: ["phase"] });
const spec = object({ size: { type: "integer", default: 1, rules: [{ rule: "self > 0" }] } });
const kind = kindOf({ spec, status });

describe("a whole value of a kind with the status subresource", () => {
  test("has its status checked, though a create would ignore it", () => {
    expect(problemsOf(kind, widget({ status: { ca: "?", phase: "a" } }))).toEqual([
      expect.stringMatching(/^status.ca/),
    ]);
  });

  test("may have the empty status that tools print", () => {
    expect(problemsOf(kind, widget({ status: {} }))).toEqual([]);
  });

  test("may leave out the stored status", () => {
    expect(problemsOf(kind, widget(), { old: widget({ status: { phase: "a" } }) })).toEqual([]);
  });

  test("has a broken root rule reported once", () => {
    const rooted = { ...kind, schema: { ...kind.schema, rules: [{ rule: "has(self.spec)" }] } };
    expect(problemsOf(rooted, widget({ status: { phase: "a" } }))).toHaveLength(1);
  });
});

describe("a status write", () => {
  test("reads neither spec nor metadata", () => {
    const untouchable = new Proxy(
      {},
      { ownKeys: () => expect.unreachable(), get: () => expect.unreachable() },
    );
    const stored = widget({ spec: untouchable, metadata: untouchable });
    const ruled = kindOf({ spec, status: { ...status, rules: [{ rule: "self.phase != 'b'" }] } });
    expect(
      problemsOf(ruled, { ...stored, status: { phase: "b" } }, { old: stored, subresource: "status" }),
    ).toHaveLength(1);
  });

  test("is not blamed for a stored field that a newer CRD has added", () => {
    const old = widget({ status: { phase: "a", newer: 1 } });
    const problems = (newer) =>
      problemsOf(kind, widget({ status: { phase: "b", newer } }), { old, subresource: "status" });
    expect([problems(1).length, problems(2).length]).toEqual([0, 1]);
  });

  test("is refused if the schema has no status", () => {
    expect(problemsOf(kindOf({}), widget({ status: {} }), { subresource: "status" })).toEqual([
      expect.stringMatching(/^status: is not in the schema/),
    ]);
  });
});

test("a property that is undefined is absent", () => {
  const schema = object({ a: text, map: { type: "object", additionalProperties: text, maxProperties: 0 } });
  expect(specProblems(schema, { a: undefined, unknown: undefined, map: { a: undefined } })).toEqual([]);
});

test("bytes and dates count as what the client sends for them", () => {
  const schema = object({
    key: { type: "string", format: "byte" },
    at: { type: "string", format: "date-time" },
  });
  expect(specProblems(schema, { key: new Uint8Array([1]), at: new Date(0) })).toEqual([]);
});

test("names that every JavaScript object has are ordinary fields", () => {
  const schema = object(
    Object.fromEntries([
      ["__proto__", integer],
      ["constructor", integer],
    ]),
    { required: ["__proto__"] },
  );
  expect(specProblems(schema, JSON.parse('{"__proto__": 1}'))).toEqual([]);
  expect(specProblems(schema, JSON.parse('{"__proto__": "a", "valueOf": 1}'))).toHaveLength(2);
  expect(specProblems(schema, {})).toHaveLength(1);
});

test("rules see the name that the server will generate", () => {
  const named = kindOf({}, { schema: object({}, { rules: [{ rule: "size(self.metadata.name) == 9" }] }) });
  expect(problemsOf(named, widget({ metadata: { generateName: "web-" } }))).toEqual([]);
});

test("the counts of the scale subresource cannot be negative", () => {
  const scaled = kindOf({ spec: object({ count: integer }) }, { replicaPaths: [".spec.count"] });
  expect([0, -1].map((count) => problemsOf(scaled, widget({ spec: { count } })).length)).toEqual([0, 1]);
});

describe("withDefaults", () => {
  const schema = object({
    a: object({ b: { type: "integer", default: 1 } }, { default: {} }),
    c: object({ d: text }),
  });

  test("fills in defaults, and theirs, and keeps unknown fields", () => {
    expect(withDefaults(schema, { a: null, c: { d: null }, unknown: 1 })).toEqual({
      a: { b: 1 },
      c: {},
      unknown: 1,
    });
  });

  test("copies only what changes", () => {
    const value = Object.freeze({ a: Object.freeze({}), c: { d: "d" } });
    const defaulted = withDefaults(schema, value);
    expect(defaulted.c).toBe(value.c);
    expect(withDefaults(schema, defaulted)).toBe(defaulted);
  });
});

describe("the zod schema", () => {
  test("gives the object with its defaults", () => {
    expect(zodSchema(kind).parse(widget({ spec: {} }))).toEqual(widget({ spec: { size: 1 } }));
  });

  test("has the validator's problems as its issues", () => {
    const { error } = zodSchema(kind).safeParse(widget({ spec: { size: 0 } }));
    expect(error?.issues).toMatchObject([{ path: ["spec", "size"], params: { rule: "cel" } }]);
  });
});
