import { valueAt } from "../base/json.js";
import { childNodes } from "../schema/nodes.js";
import type { Path, Problem } from "../schema/problem.js";
import type { Schema } from "../schema/schema.js";
import { structureProblems, under } from "../schema/structure/structure.js";
import { pathInOpenApi, type Crd } from "./crd.js";

/** What the API server would refuse in a CRD, or drop from it, although its meaning is clear enough for `gen`. */
export function* crdProblems(crd: Crd): Iterable<Problem> {
  const { versions, unknownFields } = crd;
  yield* nameProblems(crd);
  if (versions.filter(({ storage }) => storage).length !== 1) {
    yield {
      path: ["spec", "versions"],
      rule: "storage",
      message: "must have exactly one with storage: true",
    };
  }
  yield* unknownFields;
  for (const { definition, schemaPath } of versions) yield* defaultProblems(definition.schema, schemaPath);
}

export function nameProblems({ name, document }: Crd): Problem[] {
  const path = ["metadata", "name"];
  if (valueAt(document.value, path) === name) return [];
  return [{ path, rule: "metadata", message: `must be ${name}, the plural and the group` }];
}

function* defaultProblems(schema: Schema, path: Path): Iterable<Problem> {
  if (schema.default !== undefined) {
    yield* under([...path, "default"], structureProblems(schema, schema.default));
  }
  for (const [step, child] of childNodes(schema)) {
    // The server does not look at defaults in the values of a map.
    if (step !== "*") yield* defaultProblems(child, [...path, ...pathInOpenApi([step])]);
  }
}
