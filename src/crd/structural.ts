import { isList, isRecord, jsonEqual } from "../base/json.js";
import { compilePattern } from "../schema/pattern.js";
import type { Path } from "../schema/problem.js";
import type { CelRule } from "../schema/schema.js";

export interface SchemaReport {
  fail(path: Path, message: string): never;
  /** The API server would take it, but no code can be generated from it. */
  unclear(path: Path, message: string): void;
  warn(path: Path, message: string): void;
  /** The API server would drop the field at `path`. `known` are the ones that it takes there. */
  unknown(path: Path, known: Iterable<string>): void;
}

/** A schema as it is written in a CRD. */
export type Node = Readonly<Record<string, unknown>>;
type Expectation = readonly [what: string, test: (value: unknown) => boolean];

const isText = (value: unknown): boolean => typeof value === "string";
const oneOf = (...words: string[]): Expectation => [
  `one of ${words.join(", ")}`,
  (value) => words.includes(value as string),
];
const listOf = (what: string, test: Expectation[1]): Expectation => [
  `a list of ${what}`,
  (value) => isList(value) && value.every(test),
];

const anything: Expectation = ["anything", () => true];
const text: Expectation = ["text (quote it)", isText];
const flag: Expectation = ["true or false", (value) => typeof value === "boolean"];
const number: Expectation = ["a number", (value) => typeof value === "number"];
const count: Expectation = ["a whole number", Number.isInteger];
const names = listOf("field names (quote one such as on, y or 1)", isText);
const schema: Expectation = ["one schema", isRecord];
const schemas = listOf("schemas", (entry) => isRecord(entry ?? {}));
const rules = listOf("entries with a rule", (entry) => isRecord(entry) && isText(entry.rule));

const ruleFields = new Map<string, Expectation>(
  Object.entries({
    rule: text,
    message: text,
    messageExpression: text,
    fieldPath: text,
    reason: text,
    optionalOldSelf: flag,
  } satisfies Record<keyof CelRule, Expectation>),
);

const rulesKeyword = "x-kubernetes-validations";

const keywords = new Map<string, Expectation>(
  Object.entries({
    type: oneOf("object", "array", "string", "integer", "number", "boolean"),
    description: text,
    title: text,
    format: text,
    pattern: text,
    default: anything,
    example: anything,
    externalDocs: anything,
    enum: ["a list", isList],
    nullable: flag,
    required: names,
    properties: ["a mapping from field names to schemas", isRecord],
    additionalProperties: ["a schema, true or false", (value) => isRecord(value) || flag[1](value)],
    items: schema,
    uniqueItems: ["false; use x-kubernetes-list-type: set instead", (value) => value === false],
    minProperties: count,
    maxProperties: count,
    minItems: count,
    maxItems: count,
    minLength: count,
    maxLength: count,
    minimum: number,
    maximum: number,
    multipleOf: number,
    exclusiveMinimum: flag,
    exclusiveMaximum: flag,
    allOf: schemas,
    anyOf: schemas,
    oneOf: schemas,
    not: schema,
    "x-kubernetes-int-or-string": flag,
    "x-kubernetes-preserve-unknown-fields": flag,
    "x-kubernetes-embedded-resource": flag,
    "x-kubernetes-list-type": oneOf("atomic", "set", "map"),
    "x-kubernetes-list-map-keys": names,
    "x-kubernetes-map-type": oneOf("atomic", "granular"),
    [rulesKeyword]: rules,
  }),
);
const forbidden = new Set(["$ref", "additionalItems", "definitions", "dependencies", "patternProperties"]);
export const isKeyword = (name: string): boolean => keywords.has(name);
const isForAnotherTool = (keyword: string): boolean => /^x-(?!kubernetes-)/.test(keyword);

/** Refuses an `openAPIV3Schema` that has no clear meaning, so that later stages can trust its shape. */
export function checkSchema(root: unknown, path: Path, report: SchemaReport): void {
  checkNode(root, path, report, false);
  if (isRecord(root) && (root.type ?? "object") !== "object") {
    report.fail([...path, "type"], "must be object at the root");
  }
}

/** `inBranch` holds under allOf, anyOf, oneOf and not, which only constrain what is declared outside. */
function checkNode(node: unknown, path: Path, report: SchemaReport, inBranch: boolean): void {
  if (node === null && inBranch) return;
  if (!isRecord(node)) report.fail(path, "must be a schema, such as { type: string }");
  checkKeywords(node, keywords, path, report);
  for (const [index, rule] of ((node[rulesKeyword] ?? []) as Node[]).entries()) {
    checkKeywords(rule, ruleFields, [...path, rulesKeyword, index], report);
  }
  if (!inBranch) checkType(node, path, report);
  if (typeof node.pattern === "string" && !compilePattern(node.pattern)) {
    report.fail([...path, "pattern"], "must be a valid RE2 expression, with no lookaround or backreference");
  }

  for (const [name, child] of Object.entries(node.properties ?? {})) {
    checkNode(child, [...path, "properties", name], report, inBranch);
  }
  for (const keyword of ["items", "additionalProperties", "not"]) {
    const child = node[keyword];
    if (isRecord(child)) checkNode(child, [...path, keyword], report, inBranch || keyword === "not");
  }
  for (const keyword of ["allOf", "anyOf", "oneOf"]) {
    const branches = node[keyword];
    if (isList(branches))
      branches.forEach((child, i) => checkNode(child, [...path, keyword, i], report, true));
  }
}

function checkKeywords(
  node: Node,
  known: ReadonlyMap<string, Expectation>,
  path: Path,
  report: SchemaReport,
): void {
  for (const [keyword, value] of Object.entries(node)) {
    if (value === null || (keyword === "type" && value === "")) continue;
    const expectation = known.get(keyword);
    if (expectation) {
      if (!expectation[1](value)) report.fail([...path, keyword], `must be ${expectation[0]}`);
    } else if (forbidden.has(keyword)) {
      const isEmpty = ["definitions", "patternProperties"].includes(keyword) && jsonEqual(value, {});
      const message = "is not allowed in a CRD; write the schema out in place";
      report[isEmpty ? "unclear" : "fail"]([...path, keyword], message);
    } else if (!isForAnotherTool(keyword)) {
      report.unknown([...path, keyword], known.keys());
    }
  }
}

function checkType(node: Node, path: Path, report: SchemaReport): void {
  const { type } = node;
  if (typeof type !== "string" || type === "") {
    if (node["x-kubernetes-int-or-string"] || node["x-kubernetes-preserve-unknown-fields"]) return;
    report.fail(path, "has no type; add one, or x-kubernetes-preserve-unknown-fields: true");
  }
  if (type !== "object" && Object.keys(node.properties ?? {}).length > 0) {
    const fix = type === "array" ? "move them under items" : "make the type object, or remove them";
    report.unclear([...path, "properties"], `belongs to type object, but the type is ${type}; ${fix}`);
  }
  if (type === "array" && !node.items) report.fail(path, "is an array without items; add their schema");
  if (type === "string" && isList(node.enum) && node.enum.some((value) => !isText(value ?? ""))) {
    report.warn([...path, "enum"], "has a value that is not text and can never match; quote it");
  }
}
