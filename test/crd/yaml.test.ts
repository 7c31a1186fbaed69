import fc from "fast-check";
import { dump } from "js-yaml";
import { describe, expect, test } from "vitest";
import { parseDocuments } from "../../src/crd/documents.js";
import { lineOf, notices, refusal } from "../read/support.js";

const parse = (text: string, notify?) => parseDocuments({ name: "a.yaml", text }, notify);
const values = (text: string) => parse(text).map(({ value }) => value);

describe("YAML is read as kubectl reads it", () => {
  test.each([
    ["[y, yes, On, n, NO, off, yEs]", [true, true, true, false, false, false, "yEs"]],
    ["[~, null, Null, '', 'on']", [null, null, null, "", "on"]],
    ["[0755, 0o755, 089, 0x1F, -0b11, 1_000, +1, -0]", [493, 493, 89, 31, -3, 1000, 1, 0]],
    ["[1e3, .5, 1., 1e999, _1, 1.2.3]", [1000, 0.5, 1, "1e999", "_1", "1.2.3"]],
    [
      "[2020-01-01, 2020-01-01T00:00:00Z, 12:30, =, <<]",
      ["2020-01-01", "2020-01-01T00:00:00Z", "12:30", "=", "<<"],
    ],
    ["[!!str 1, !!float 1, !!binary aGk=, !other 1]", ["1", 1, "hi", "1"]],
    ["{on: 1, 0x10: 2, 1.50: 3}", { true: 1, 16: 2, 1.5: 3 }],
    ["[&b {a: 1}, {<<: *b, a: 9}, {a: 9, <<: *b}]", [{ a: 1 }, { a: 9 }, { a: 1 }]],
    ["{<<: [{a: 1}, {a: 2, b: 2}]}", { a: 1, b: 2 }],
    ["[\n1,\n2\n]", [1, 2]],
    ['"one\ntwo"', "one two"],
  ])("%j", (text, expected) => {
    expect(values(`value: ${text}`)).toEqual([{ value: expected }]);
  });

  test("empty documents, comments and directives give nothing", () => {
    expect(values("%YAML 1.1\n---\n# a\n---\na: 1\n...\n--- # b\n\n--- {b: 2}\n---")).toEqual([
      { a: 1 },
      { b: 2 },
    ]);
  });

  test("a block scalar keeps its last line break before a separator", () => {
    expect(values("a: |\n  ---\n  x\n---\nb: 1")).toEqual([{ a: "---\nx\n" }, { b: 1 }]);
  });

  test("JSON may be indented with tabs, be a list, or be several objects", () => {
    expect(values('{\n\t"a": "\\/\\ud83d\\ude00"\n}\n{"b":1}')).toEqual([{ a: "/😀" }, { b: 1 }]);
    expect(values('[{"a":1},{"b":2}]')).toEqual([{ a: 1 }, { b: 2 }]);
  });

  test("the items of a typed list get their type from it", () => {
    expect(values("{apiVersion: v1, kind: PodList, items: [{}]}")).toEqual([
      { apiVersion: "v1", kind: "Pod" },
    ]);
  });

  test("__proto__ is a key like any other", () => {
    expect(JSON.stringify(values("__proto__: {a: 1}"))).toBe('[{"__proto__":{"a":1}}]');
  });

  test("the last of two equal keys counts, with a notice", () => {
    const { lines, notify } = notices();
    expect(parse("a:\n  b: 1\n  b: 2", notify)[0].value).toEqual({ a: { b: 2 } });
    expect(lines).toEqual(['a.yaml:3: "b" is repeated; the last value counts']);
  });

  test("a key that is read as another name gets a notice", () => {
    const { lines, notify } = notices();
    expect(parse("x: 1\ny: 2\n'n': 3\n80: 4", notify)[0].value).toEqual({ x: 1, true: 2, n: 3, 80: 4 });
    expect(lines).toEqual(['a.yaml:2: the key y is read as "true"; quote it']);
  });

  test("any JSON value comes back from JSON and from YAML", () => {
    const roundTrips = fc.property(fc.jsonValue({ stringUnit: "grapheme" }), (content) => {
      const value = JSON.parse(JSON.stringify({ content }));
      expect(values(JSON.stringify(value, undefined, 2))).toEqual([value]);
      expect(values(dump(value))).toEqual([value]);
    });
    fc.assert(roundTrips, { seed: 1, numRuns: 200 });
  });
});

test("a path gives its line, or that of the nearest thing around it", () => {
  const text =
    "# top\n---\na: 1\n---\nkind: List\nitems:\n  - x: 1\n  - x: [\n  1,\n  2]\n    z:\n      w: 3\n";
  const last = parse(text)[2];
  expect(last.placeOf()).toEqual({ file: "a.yaml", line: 8 });
  expect(last.placeOf(["x", 1]).line).toBe(10);
  expect(last.placeOf(["z", "w"]).line).toBe(12);
  expect(last.placeOf(["z", "absent", "deeper"]).line).toBe(11);
});

test.each([
  ["bad indentation", "a: 1\n---\nb:\n  c: 1\n d: 2", " d: 2", "bad indentation"],
  ["bad indentation below a loose list", "a: [\n1\n]\nb:\n  c: 1\n d: 2", " d: 2", "bad indentation"],
  ["a tab", "a:\n\tb: 1", "\tb", "tab"],
  ["an open quote", 'a:\n  b: "x\n  c: 1\nd: 2\n', "  c: 1", "not closed"],
  ["a missing separator", "kind: A\nspec: {}\nkind: B", "kind: B", "---"],
  ["a merge conflict", "a:\n<<<<<<< HEAD\n  b: 1\n=======\n  b: 2\n>>>>>>> x", "<<<<<<<", "merge conflict"],
  ["a Helm action", "{{- if .Values.crds }}\na: 1\n{{- end }}", "{{- if", "helm template"],
  ["a Helm value", "a:\n  b: {{ .Values.b }}", "b: {{", "helm template"],
  ["a Markdown fence", "```yaml\na: 1\n```\n# end", "```yaml", "Markdown"],
  ["a no-break space", "a: 1\nb:\u00a02\nc: 3", "b:", "no-break space"],
  ["an alias of itself", "a: 1\nb: &b [*b]", "b: &b", "no finished anchor"],
  ["infinity", "a: 1\nb: .inf", "b: .inf", "JSON"],
  ["deep nesting", `a: 1\nb: ${"[".repeat(5000)}`, "b: [", "limit of 200 levels"],
])("%s is refused with its line", async (_, text, fragment, cause) => {
  const error = await refusal(() => parse(text));
  expect(error.message).toContain(`a.yaml:${lineOf(text, fragment)}: `);
  expect(error.message).toContain(cause);
});

const ladder = (steps: number, step: (alias: string) => string) =>
  ["k0: &k0 x", ...Array.from({ length: steps }, (_, i) => `k${i + 1}: &k${i + 1} ${step(`*k${i}`)}`)].join(
    "\n",
  );

test("aliases cannot multiply a file past the limit", async () => {
  const error = await refusal(() => parse(ladder(40, (alias) => `[${alias}, ${alias}, ${alias}]`)));
  expect(error.reason).toBe("aliases expand to more than the limit of 16 MB");
});

test("aliases cannot nest past the limit", async () => {
  expect((await refusal(() => parse(ladder(300, (alias) => `[${alias}]`)))).reason).toContain("200 levels");
});
