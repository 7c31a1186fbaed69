import { valueAt } from "../../src/base/json.js";
import { childNodes } from "../../src/schema/nodes.js";
import type { Path, Problem } from "../../src/schema/problem.js";
import type { Schema } from "../../src/schema/schema.js";
import { structureProblems, under } from "../../src/schema/structure/structure.js";
import { pathInOpenApi, type Crd } from "../read/crd.js";

/** What the API server would refuse in a CRD, or drop from it, although its meaning is clear enough for `gen`. */
export function* crdProblems({ name, versions, unknownFields, document }: Crd): Iterable<Problem> {
  if (valueAt(document.value, ["metadata", "name"]) !== name) {
    yield {
      path: ["metadata", "name"],
      rule: "metadata",
      message: `must be ${name}, the plural and the group`,
    };
  }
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

function* defaultProblems(schema: Schema, path: Path): Iterable<Problem> {
  if (schema.default !== undefined) {
    yield* under([...path, "default"], structureProblems(schema, schema.default));
  }
  for (const [step, child] of childNodes(schema)) {
    // The server does not look at defaults in the values of a map.
    if (step !== "*") yield* defaultProblems(child, [...path, ...pathInOpenApi([step])]);
  }
}
