import { isList, isRecord } from "../base/json.js";
import type { Descriptor } from "./kind.js";
import { objectMeta } from "./metadata/object-meta.js";
import { fieldSchema } from "./nodes.js";
import type { KubernetesObject } from "./object.js";
import type { Problem } from "./problem.js";
import type { Schema } from "./schema.js";
import { validateObject } from "./validate.js";
import { isInt64 } from "./structure/types.js";

/** An object's unknown fields and values of the wrong type. Nearly all have none, which one quick walk can tell. */
export function misfits(descriptor: Descriptor, object: KubernetesObject): Problem[] {
  const { apiVersion, kind, metadata, ...body } = object;
  if (surelyFits(objectMeta, metadata) && surelyFits(descriptor.schema, body)) return [];
  return validateObject(descriptor, object).filter(({ rule }) => rule === "unknown" || rule === "type");
}

/** False also where only the validator can say, as for a null or an embedded resource. */
function surelyFits(schema: Schema, value: unknown): boolean {
  if (schema.embedded || schema.allOf) return false;
  if (isList(value))
    return schema.type === "array" && value.every((item) => surelyFits(schema.items ?? {}, item));
  if (isRecord(value)) {
    for (const key in value) {
      const field = fieldSchema(schema, key);
      if (!field || !surelyFits(field, value[key])) return false;
    }
    return schema.type === "object";
  }
  if (schema.intOrString) return typeof value === "string" || isInt64(value);
  return schema.type === "integer" ? isInt64(value) : value !== null && schema.type === typeof value;
}
