import type { core } from "zod";
import type { CelRule, Schema } from "../../schema/schema.js";
import type { Steps } from "../refusal.js";

/** What a zod schema says: of the value, and of the object that holds it. */
export interface Field {
  readonly schema: Schema;
  readonly optional?: boolean;
  readonly immutable?: boolean;
}

/** Converts a schema inside the current one. Without a step, it describes the same value. */
export type ConvertPart = (part: core.$ZodType, step?: string) => Field;

/** What a helper such as `rule` adds. It rides on a zod check, since zod keeps those through all its methods. */
export interface Mark {
  readonly check: "crdkit";
  readonly apply: (schema: Schema, steps: Steps) => Schema;
  /** It gives the whole schema, on a `z.unknown()` that says nothing. */
  readonly isWhole?: boolean;
  readonly immutable?: boolean;
}

export function withRules(schema: Schema, rules: readonly CelRule[]): Schema {
  return rules.length > 0 ? { ...schema, rules: [...(schema.rules ?? []), ...rules] } : schema;
}

/** A second `pattern` or `multipleOf` has to go under `allOf`. */
export function withKeyword<Keyword extends "pattern" | "multipleOf">(
  schema: Schema,
  keyword: Keyword,
  value: NonNullable<Schema[Keyword]>,
): Schema {
  if ((schema[keyword] ?? value) === value) return { ...schema, [keyword]: value };
  return { ...schema, allOf: [...(schema.allOf ?? []), { [keyword]: value }] };
}

/** Of two limits on a size, the tighter one holds. */
export function withSize(
  schema: Schema,
  of: "Length" | "Items" | "Properties",
  min?: number,
  max?: number,
): Schema {
  return {
    ...schema,
    ...(min !== undefined && { [`min${of}`]: Math.max(min, schema[`min${of}`] ?? 0) }),
    ...(max !== undefined && { [`max${of}`]: Math.min(max, schema[`max${of}`] ?? Infinity) }),
  };
}
