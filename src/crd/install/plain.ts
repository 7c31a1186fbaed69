import { isList, isRecord, own } from "../../base/json.js";
import { labelValue, qualifiedName } from "../../schema/metadata/names.js";
import { perNode, valuesSchema } from "../../schema/nodes.js";
import type { Problem } from "../../schema/problem.js";
import type { Schema } from "../../schema/schema.js";
import { keywordChecks } from "../../schema/structure/keywords.js";
import { structureProblems } from "../../schema/structure/structure.js";
import { isInt64 } from "../../schema/structure/types.js";

// The validator loads zod and compiles each schema, which takes far longer than checking a CRD. What is plainly
// right passes here without that. Whatever is wrong or unusual goes to the validator, which alone refuses.

/** Where a value breaks the keywords of its schema. */
export function keywordProblems(schema: Schema, value: unknown): Problem[] {
  if (plainlyFits(schema, value)) return [];
  return structureProblems(schema, value).map(({ path, rule, message }) => ({ path, rule, message }));
}

const checksOf = perNode(keywordChecks);

function plainlyFits(schema: Schema, value: unknown): boolean {
  if (schema.allOf || schema.anyOf || schema.oneOf || schema.not) return false;
  return hasType(schema, value) && checksOf(schema).every((check) => !check(value));
}

function hasType(schema: Schema, value: unknown): boolean {
  if (schema.intOrString) return typeof value === "string" || isInt64(value);
  switch (schema.type) {
    case "object":
      return (
        isRecord(value) &&
        Object.keys(value).every((key) => {
          const field = own(schema.properties, key) ?? valuesSchema(schema);
          return !field || plainlyFits(field, value[key]);
        })
      );
    case "array":
      return isList(value) && value.every((item) => !schema.items || plainlyFits(schema.items, item));
    case "integer":
      return isInt64(value);
    case "number":
      return Number.isFinite(value);
    default:
      return typeof value === schema.type;
  }
}

/** Metadata of the usual sort: a name, and a few labels and annotations. */
export function isPlainMetadata(metadata: unknown): boolean {
  if (!isRecord(metadata) || JSON.stringify(metadata).length > 10_000) return false;
  const { name, labels, annotations, ...rest } = metadata;
  const isTextMap = (map: unknown, allows: (text: string) => boolean): boolean =>
    isRecord(map) &&
    Object.entries(map).every(
      ([key, text]) => qualifiedName.test(key) && typeof text === "string" && allows(text),
    );
  return (
    typeof name === "string" &&
    isTextMap(labels ?? {}, labelValue.test) &&
    isTextMap(annotations ?? {}, () => true) &&
    Object.values(rest).every((value) => value === null)
  );
}
