import { format } from "prettier";
import ts from "typescript";
import { expect, test } from "vitest";
import { emitKind } from "../../codegen/emit/index.js";
import { describeField } from "../../codegen/model/describe.js";
import { indexFiles, kindFile } from "../../codegen/model/layout.js";
import * as runtime from "../../src/generated-v1.js";
import { kindWith, listOf, status } from "../status/widget.js";
import { integer, object, text } from "../support/kinds.js";

const prettier = (source: string) => format(source, { parser: "babel-ts" });
const emitSpec = (properties, more?) => emitKind(kindWith({ spec: object(properties, more) }), prettier);
const typeNames = (source: string) => [...source.matchAll(/^export type (\w+)/gm)].map(([, name]) => name);

test("enums are literal unions of exactly their values", async () => {
  const source = await emitSpec({
    code: { ...integer, enum: [301, 302] },
    op: { ...text, enum: ["!=", "="] },
  });
  expect(source).toContain('readonly code?: 301 | 302;\n  readonly op?: "!=" | "=";');
});

test("a defaulted field is present to read and optional to write", async () => {
  const source = await emitSpec({ size: { ...integer, default: 1 } }, { required: ["size"] });
  expect(source).toContain("WidgetSpec = {\n  /** @default 1 */\n  readonly size: number;");
  expect(source).toContain("WidgetSpecInput = {\n  /** @default 1 */\n  readonly size?: number;");
});

test("each comment lands on its own field", async () => {
  const described = (description) => ({ ...text, description });
  const source = await emitSpec({
    a: text,
    10: described("ten"),
    9: described("nine"),
    b: described("*/ @x"),
  });
  expect(source).toContain(
    "/** nine */\n  readonly 9?: string;\n  /** ten */\n  readonly 10?: string;\n" +
      "  readonly a?: string;\n  /** *\\/ \\@x */\n  readonly b?: string;",
  );
});

test("siblings whose names differ only in style get distinct types", async () => {
  const source = await emitSpec({ source_labels: object({ a: text }), sourceLabels: object({ b: text }) });
  expect(new Set(typeNames(source).filter((name) => name.includes("SourceLabels"))).size).toBe(2);
});

test("names survive a new field, even one of the same shape", async () => {
  const source = object({ secretRefs: listOf(object({ name: text })) });
  const names = typeNames(await emitSpec({ source }));
  expect(names).toEqual(["WidgetObject", "WidgetInput", "WidgetSpec", "WidgetSpecSource", "SourceSecretRef"]);
  expect(typeNames(await emitSpec({ archive: source, source }))).toEqual(expect.arrayContaining(names));
});

test("a deprecated version is marked", async () => {
  expect(await emitKind(kindWith({}, { deprecated: "Use v2." }), prettier)).toContain("@deprecated Use v2.");
});

test.each([
  ["The size.\n\nDeprecated: use bytes.", true],
  ["The size, which replaces the\ndeprecated field bytes.", false],
])("whether a field described as %j is marked deprecated: %s", (description, marked) => {
  expect(describeField({ description }).includes("@deprecated")).toBe(marked);
});

test("the emitted descriptor is the definition without its descriptions", async () => {
  const odd = JSON.parse('{"__proto__":{"type":"integer","maximum":9223372036854775807}}');
  const definitionWith = (more) => kindWith({ spec: object(odd, more), status });
  const source = await emitKind(definitionWith({ description: "Prose" }), prettier);

  const exports: any = {};
  const script = ts.transpile(source, { module: ts.ModuleKind.CommonJS, target: ts.ScriptTarget.ES2022 });
  new Function("exports", "require", script)(exports, () => runtime);
  expect(exports.Widget["~descriptor"]).toEqual(definitionWith({}));
});

test("no name leads outside the output folder", () => {
  expect(kindFile({ apiVersion: "v1", kind: "Pod" })).toBe("core/v1/Pod.ts");
  expect(kindFile({ apiVersion: "../..", kind: "../Index" })).toBe("__/__/_._Index.ts");
});

test("one kind in two groups or versions does not collide in the indexes", async () => {
  const versions = ["a.io/v1", "a.io/v1beta1", "a-io/v1"];
  const files = indexFiles(versions.map((apiVersion) => ({ apiVersion, kind: "Gateway" })));
  expect(files.get("index.ts")).toMatch(/as aIo from "\.\/a-io\/index\.js";\n.* as aIo_2 from "\.\/a\.io/);
  expect(files.get("a.io/index.ts")).toContain("export * as v1beta1 from");
  expect(files.get("a.io/v1/index.ts")).toContain('export { Gateway } from "./Gateway.js";');
  for (const source of files.values()) expect(await prettier(source)).toBe(source);
});
