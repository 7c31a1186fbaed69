import { ruleProblems } from "../../schema/cel/index.js";
import { embeddedProblems } from "../../schema/metadata/embedded.js";
import { objectMetaProblems } from "../../schema/metadata/object-meta.js";
import { pathSegment } from "../../schema/metadata/names.js";
import { childNodes } from "../../schema/nodes.js";
import type { Path, Problem } from "../../schema/problem.js";
import type { Schema } from "../../schema/schema.js";
import { structureProblems, under } from "../../schema/structure/structure.js";
import { unknownFields } from "../../schema/structure/unknown-fields.js";
import { pathInOpenApi } from "../crd.js";

/** A default must be valid as it is written, before the defaults inside it apply. */
export function* defaultProblems(
  schema: Schema,
  path: Path = [],
  metadata?: readonly string[],
): Iterable<Problem> {
  if (schema.default !== undefined) yield* under([...path, "default"], valueProblems(schema, metadata));
  for (const [step, child] of childNodes(schema)) {
    // The server does not look at defaults in the values of a map.
    if (step === "*") continue;
    const inMetadata = schema.embedded && step === "metadata" ? [] : metadata && [...metadata, step];
    yield* defaultProblems(child, [...path, ...pathInOpenApi([step])], inMetadata);
  }
}

/** `metadata` says where the value is in the metadata of an embedded resource, if it is there. */
function valueProblems(schema: Schema, metadata: readonly string[] | undefined): Problem[] {
  const value = schema.default;
  const problems = [
    ...(metadata ? metadataProblems(value, metadata) : unknownFields(schema, value, [])),
    ...embeddedProblems(schema, value, []).filter(({ rule }) => rule !== "unknown"),
    ...structureProblems(schema, value).map(({ path, rule, message }) => ({ path, rule, message })),
  ];
  if (problems.length > 0) return problems;
  const holder: Schema = { type: "object", properties: { value: schema } };
  const broken = [undefined, { value }].map((old) => ruleProblems(holder, { value }, old));
  const first = broken.find((found) => found.length > 0) ?? [];
  return first.map(({ path, message }) => ({
    path: path.slice(1),
    rule: "cel",
    message: `breaks a rule: ${message}`,
  }));
}

function metadataProblems(value: unknown, steps: readonly string[]): Problem[] {
  if (steps.includes("[]")) return [];
  const metadata = steps.reduceRight((inner, step) => ({ [step]: inner }), value);
  return objectMetaProblems(metadata, { name: pathSegment, namespaced: true })
    .filter(({ rule }) => rule !== "unknown")
    .map((problem) => ({ ...problem, path: problem.path.slice(steps.length) }));
}
