import fc from "fast-check";
import { format, type Options } from "prettier";
import { expect, test } from "vitest";
import { emitKind } from "../../codegen/emit/index.js";
import { exportName } from "../../codegen/model/layout.js";
import { kindWith } from "../status/widget.js";
import { compile } from "../support/compile.js";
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
  .sample(rootSchema, { seed: 3, numRuns: 30 })
  .map((schema, number) => kindWith({}, { schema, kind: kinds[number % kinds.length]! }));

const emit = (definition, options: Options = {}) =>
  emitKind(definition, (source) => format(source, { ...options, parser: "babel-ts" }));

test("any structural schema generates code that compiles, and what is read can be written", async () => {
  const files: Record<string, string> = {};
  for (const [number, definition] of definitions.entries()) {
    files[`kind${number}.ts`] = await emit(definition);
    files[`use${number}.ts`] = `
      import { ${exportName(definition.kind)} as Kind } from "./kind${number}.js";
      export const copy = (read: Kind) => new Kind(read);`;
  }
  const errors = Object.entries(compile(files, { noUnusedLocals: true }));
  expect(errors.filter(([, messages]) => messages.length > 0)).toEqual([]);
});

test.each<Options>([
  {},
  { useTabs: true, semi: false, singleQuote: true, endOfLine: "crlf", printWidth: 50 },
  { objectWrap: "collapse", quoteProps: "consistent", tabWidth: 4, printWidth: 140 },
])("prettier finds nothing to change with %j", async (options) => {
  for (const definition of definitions.slice(0, 6)) {
    const source = await emit(definition, options);
    expect(await format(source, { ...options, parser: "typescript" })).toBe(source);
  }
});
