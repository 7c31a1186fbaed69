import { isList, isRecord } from "../base/json.js";
import type { CelRule, Schema } from "./schema.js";

type Convert = (value: unknown) => unknown;

const same: Convert = (value) => value;
const flag: Convert = (value) => value || undefined;
const nested: Convert = (value) => (isRecord(value) ? fromOpenApi(value) : value);
const nestedList: Convert = (value) =>
  isList(value) ? value.map((child) => nested(child ?? {})) : undefined;
const nestedMap: Convert = (value) =>
  isRecord(value)
    ? Object.fromEntries(Object.entries(value).map(([name, child]) => [name, nested(child ?? {})]))
    : undefined;

const ruleFields: Readonly<Record<keyof CelRule, true>> = {
  rule: true,
  message: true,
  messageExpression: true,
  fieldPath: true,
  reason: true,
  optionalOldSelf: true,
};
const celRule = (rule: unknown): unknown =>
  Object.fromEntries(
    Object.entries(rule ?? {}).filter(([name, value]) => Object.hasOwn(ruleFields, name) && value !== null),
  );
const celRules: Convert = (value) => (isList(value) ? value.map(celRule) : undefined);

/** Each field of a Schema: how to convert it, and its OpenAPI keyword where that differs. */
const fields: Readonly<Record<keyof Schema, readonly [Convert, string?]>> = {
  type: [flag],
  description: [flag],
  format: [flag],
  nullable: [flag],
  default: [same],
  enum: [same],
  required: [same],
  properties: [nestedMap],
  additionalProperties: [nested],
  minProperties: [same],
  maxProperties: [same],
  items: [nested],
  minItems: [same],
  maxItems: [same],
  pattern: [flag],
  minLength: [same],
  maxLength: [same],
  minimum: [same],
  maximum: [same],
  exclusiveMinimum: [flag],
  exclusiveMaximum: [flag],
  multipleOf: [same],
  allOf: [nestedList],
  anyOf: [nestedList],
  oneOf: [nestedList],
  not: [nested],
  intOrString: [flag, "x-kubernetes-int-or-string"],
  preserveUnknown: [flag, "x-kubernetes-preserve-unknown-fields"],
  embedded: [flag, "x-kubernetes-embedded-resource"],
  listType: [same, "x-kubernetes-list-type"],
  listMapKeys: [same, "x-kubernetes-list-map-keys"],
  mapType: [same, "x-kubernetes-map-type"],
  rules: [celRules, "x-kubernetes-validations"],
};
const conversions = Object.entries(fields);

export const keywordOf = (field: keyof Schema): string => fields[field][1] ?? field;

/** Converts a well-formed `openAPIV3Schema` that has no references. Keywords without effect are dropped. */
export function fromOpenApi(openApi: Readonly<Record<string, unknown>>): Schema {
  const schema: Record<string, unknown> = {};
  for (const [field, [convert, keyword = field]] of conversions) {
    const value = convert(openApi[keyword] ?? undefined);
    if (value !== undefined) schema[field] = value;
  }
  return schema;
}
