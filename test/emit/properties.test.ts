import fc from "fast-check";
import { format, type Options } from "prettier";
import { beforeAll, describe, expect, test, vi } from "vitest";
import { emitKind, MemberCache } from "../../codegen/emit/index.js";
import { exportName } from "../../codegen/model/layout.js";
import { kindWith, listOf, status } from "../status/widget.js";
import { compile } from "../support/compile.js";
import { object, text } from "../support/kinds.js";
import { rootSchema } from "./schemas.js";

const kinds = [
  "Widget",
  "Object",
  "Record",
  "Resource",
  "Date",
  "Schema",
  "Value",
  "class",
  "My-Kind",
  "Status",
];
const definitions = fc
  .sample(rootSchema, { seed: 3, numRuns: kinds.length })
  .map((schema, number) => kindWith({}, { schema, kind: kinds[number]! }));

const emit = (definition, options: Options = {}, cache?: MemberCache) =>
  emitKind(definition, (source) => format(source, { ...options, parser: "babel-ts" }), cache);

test("any structural schema generates code that compiles, and what is read can be written", async () => {
  const files: Record<string, string> = {};
  const cache = new MemberCache({});
  for (const [number, definition] of definitions.entries()) {
    files[`kind${number}.ts`] = await emit(definition, {}, cache);
    files[`use${number}.ts`] = `
      import { ${exportName(definition.kind)} as Kind } from "./kind${number}.js";
      export const copy = (read: Kind) => new Kind(read);`;
  }
  const errors = Object.entries(compile(files, { noUnusedLocals: true }));
  expect(errors.filter(([, messages]) => messages.length > 0)).toEqual([]);
});

const styles: Options[] = [
  {},
  { useTabs: true, semi: false, singleQuote: true, endOfLine: "crlf", printWidth: 40 },
  { quoteProps: "consistent", tabWidth: 4, bracketSpacing: false, printWidth: 140 },
  { objectWrap: "collapse" },
];

const mapOf = (additionalProperties) => ({ type: "object", additionalProperties });
const secret = object({ name: { ...text, description: "Its name." }, "x-key": text });
const choice = {
  ...text,
  enum: ["Always", "IfNotPresent", "Never", "it's"],
  description: "word ".repeat(40),
};
const source = object({ choice, maps: { ...listOf(mapOf(mapOf(choice))), nullable: true }, secret });
const spec = object({ aFieldWhoseNameIsLongerThanSomeLines: object({ a: text }), mirror: source, source });
const styled = [kindWith({ spec, status }), ...definitions.slice(0, 2)];

describe.each(styles)("with the options %j", (options) => {
  let sources: string[];
  beforeAll(async () => {
    sources = await Promise.all(styled.map((definition) => emit(definition, options)));
  });

  test("prettier finds nothing to change", async () => {
    for (const source of sources)
      expect(await format(source, { ...options, parser: "typescript" })).toBe(source);
  });

  test("a shared cache changes nothing", async () => {
    const cache = new MemberCache(options);
    for (const [number, definition] of styled.entries()) {
      expect(await emit(definition, options, cache)).toBe(sources[number]);
    }
  });
});

test("a member that an earlier file had is not formatted again", async () => {
  const cache = new MemberCache({});
  await emit(kindWith({ spec: object({ choice }) }), {}, cache);
  const spy = vi.fn((source: string) => format(source, { parser: "babel-ts" }));
  const second = await emitKind(kindWith({ spec: object({ choice, other: text }) }), spy, cache);
  expect(second).toContain("readonly choice?");
  expect(spy.mock.calls.join()).not.toContain("readonly choice?");
});
