import { isList, isRecord } from "../../base/json.js";
import { fieldSchema } from "../nodes.js";
import type { Path, Problem } from "../problem.js";
import type { Schema } from "../schema.js";
import { closestName } from "../suggest.js";

const resourceFields = new Set(["apiVersion", "kind", "metadata"]);
const nothingKnown: Schema = {};

/** The fields that the server would prune. In a resource, `apiVersion`, `kind` and `metadata` need no schema. */
export function unknownFields(schema: Schema, value: unknown, at: Path, isResource = false): Problem[] {
  const problems: Problem[] = [];
  const path = [...at];

  function visit(node: Schema, value: unknown, keepsUnknown?: boolean, resource = node.embedded): void {
    keepsUnknown ||= node.preserveUnknown;
    if (isList(value)) {
      for (const [position, item] of value.entries()) {
        path.push(position);
        visit(node.items ?? nothingKnown, item, keepsUnknown);
        path.pop();
      }
    } else if (isRecord(value)) {
      for (const key in value) {
        if (value[key] === undefined || (resource && resourceFields.has(key))) continue;
        const field = fieldSchema(node, key) ?? (node.additionalProperties ? nothingKnown : undefined);
        path.push(key);
        if (field) visit(field, value[key]);
        else if (!keepsUnknown) problems.push(unknownField([...path], Object.keys(node.properties ?? {})));
        path.pop();
      }
    }
  }

  visit(schema, value, false, isResource || schema.embedded);
  return problems;
}

/** `known` are the fields that may stand where the last step of `path` does. */
export function unknownField(path: Path, known: Iterable<string>): Problem {
  const guess = closestName(String(path.at(-1)), known);
  const fix = guess ? `did you mean ${JSON.stringify(guess)}?` : "remove it";
  return { path, rule: "unknown", message: `is not in the schema, so the API server would drop it: ${fix}` };
}
