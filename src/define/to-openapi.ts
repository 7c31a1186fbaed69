import { isList, isRecord } from "../base/json.js";
import { keywordOf } from "../schema/from-openapi.js";
import type { Schema } from "../schema/schema.js";

/** As one reads a schema: what it is, its limits, and only then the long parts. */
const order = [
  ["description", "type", "intOrString", "format", "nullable", "enum", "default", "pattern"],
  ["minLength", "maxLength", "minimum", "exclusiveMinimum", "maximum", "exclusiveMaximum", "multipleOf"],
  ["minItems", "maxItems", "minProperties", "maxProperties"],
  ["listType", "listMapKeys", "mapType", "embedded", "preserveUnknown"],
  ["required", "properties", "additionalProperties", "items", "allOf", "anyOf", "oneOf", "not", "rules"],
] as const satisfies (keyof Schema)[][];

const nested = (value: unknown): unknown =>
  isList(value) ? value.map(nested) : isRecord(value) ? toOpenApi(value) : value;

/** A schema as a CRD spells it. Fields keep their order, and keywords always come in the same one. */
export function toOpenApi(schema: Schema): Record<string, unknown> {
  const spelled = (field: keyof Schema): unknown => {
    if (field === "properties") {
      return Object.fromEntries(
        Object.entries(schema.properties!).map(([name, child]) => [name, toOpenApi(child)]),
      );
    }
    return /^(additionalProperties|items|not|(all|any|one)Of)$/.test(field)
      ? nested(schema[field])
      : schema[field];
  };
  const present = order.flat().filter((field) => schema[field] !== undefined);
  return Object.fromEntries(present.map((field) => [keywordOf(field), spelled(field)]));
}
