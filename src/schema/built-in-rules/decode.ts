import { isList, isRecord } from "../../base/json.js";
import { isQuantity } from "../formats/quantity.js";
import { objectMeta } from "../metadata/object-meta.js";
import { fieldSchema, valuesSchema } from "../nodes.js";
import type { Path, Problem } from "../problem.js";
import type { Schema } from "../schema.js";

/** The schemas do not tell these from quantities, nor the times below from those in whole seconds. */
const intOrStringFields = new Set(["port", "targetPort", "maxSurge", "maxUnavailable", "minAvailable"]);
const microTimeFields = new Set(["acquireTime", "renewTime", "eventTime", "lastObservedTime"]);
const zeroValues = { object: {}, array: [], string: "", integer: 0, number: 0, boolean: false };

/**
 * A well-typed object as Go's decoder leaves it: a null field is absent, and a null item or entry is its type's
 * zero. `problems` are the values that the decoder refuses although their JSON type is right.
 */
export function decode(root: Schema, object: unknown): { decoded: unknown; problems: Problem[] } {
  const problems: Problem[] = [];

  function visit(schema: Schema, value: unknown, path: Path): unknown {
    if (value === null) return zeroValues[schema.type ?? "integer"];
    if (isList(value) && schema.format === "byte") return Buffer.from(value as number[]).toString("base64");
    if (isList(value)) return value.map((item, index) => visit(schema.items ?? {}, item, [...path, index]));
    if (isRecord(value)) {
      if (!schema.properties && !valuesSchema(schema)) return value;
      const entries = Object.entries(value).flatMap(([key, part]) => {
        const field = fieldSchema(schema, key);
        const isAbsent = part === undefined || (part === null && !valuesSchema(schema));
        return field && !isAbsent ? [[key, visit(field, part, [...path, key])] as const] : [];
      });
      return Object.fromEntries(entries);
    }
    const message = scalarComplaint(schema, value as string | number, String(path.at(-1)));
    if (message) problems.push({ path, rule: "format", message });
    return value;
  }

  // A kind's schema leaves its own metadata open.
  const whole = { ...root, properties: { ...root.properties, metadata: objectMeta } };
  return { decoded: visit(whole, object, []), problems };
}

function scalarComplaint(schema: Schema, value: string | number, field: string): string | false {
  if (schema.format?.endsWith("date-time") && /[tz]/.test(String(value)))
    return "must have T and Z in upper case";
  if (schema.format === "date-time" && microTimeFields.has(field)) {
    const example = "such as 2030-01-31T12:00:00.000000Z";
    return !/:\d\d[.,]\d{6}(Z|[+-])/.test(String(value)) && `must have six fractional digits, ${example}`;
  }
  if (!schema.intOrString) return false;
  if (intOrStringFields.has(field))
    return typeof value === "number" && value !== (value | 0) && "must be a 32-bit integer or a string";
  // Go trims spaces from the JSON text, in which a line break is no space.
  const units = "m, k, M, G, T, P, E, Ki, Mi, Gi, Ti, Pi or Ei";
  return (
    !isQuantity(JSON.stringify(value).replaceAll('"', "").trim()) &&
    `must be a quantity such as 500m or 1Gi, whose unit is ${units}`
  );
}
