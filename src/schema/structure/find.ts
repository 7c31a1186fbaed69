import { isList, isRecord } from "../../base/json.js";
import { anywhere, fieldSchema } from "../nodes.js";
import type { Path, Problem } from "../problem.js";
import type { Schema } from "../schema.js";

type Inspect = (schema: Schema, value: unknown, path: Path) => Problem[];

/** Makes a search that inspects each part of a value whose schema is `wanted`, and enters no other branch. */
export function inspectEach(wanted: (schema: Schema) => boolean, inspect: Inspect): Inspect {
  const leadsToWanted = anywhere(wanted);
  return function search(schema, value, path): Problem[] {
    if (!leadsToWanted(schema)) return [];
    const children = isList(value) ? [...value.entries()] : isRecord(value) ? Object.entries(value) : [];
    const below = children.flatMap(([step, child]) => {
      const node = typeof step === "number" ? schema.items : fieldSchema(schema, step);
      return node && leadsToWanted(node) ? search(node, child, [...path, step]) : [];
    });
    return wanted(schema) ? [...inspect(schema, value, path), ...below] : below;
  };
}
