import { ruleProblems } from "../../schema/cel/index.js";
import { embeddedProblems } from "../../schema/metadata/embedded.js";
import { objectMetaProblems } from "../../schema/metadata/object-meta.js";
import { pathSegment } from "../../schema/metadata/names.js";
import { anywhere, childNodes } from "../../schema/nodes.js";
import type { Path, Problem } from "../../schema/problem.js";
import type { Schema } from "../../schema/schema.js";
import { under } from "../../schema/structure/structure.js";
import { unknownFields } from "../../schema/structure/unknown-fields.js";
import { pathInOpenApi } from "../crd.js";
import { keywordProblems } from "./plain.js";

const hasDefaults = anywhere((schema) => schema.default !== undefined);

/** A default must be valid as it is written, before the defaults inside it apply. */
export function* defaultProblems(
  schema: Schema,
  path: Path = [],
  metadata?: readonly string[],
): Iterable<Problem> {
  if (schema.default !== undefined) yield* under([...path, "default"], problemsOfDefault(schema, metadata));
  for (const [step, child] of childNodes(schema)) {
    // The server does not look at defaults in the values of a map.
    if (step === "*" || !hasDefaults(child)) continue;
    const inMetadata = schema.embedded && step === "metadata" ? [] : metadata && [...metadata, step];
    yield* defaultProblems(child, [...path, ...pathInOpenApi([step])], inMetadata);
  }
}

/** `metadata` says where the default is in the metadata of an embedded resource, if it is there. */
function problemsOfDefault(schema: Schema, metadata: readonly string[] | undefined): Problem[] {
  const value = schema.default;
  const fields = metadata ? metadataProblems(value, metadata) : unknownFields(schema, value, []);
  const asNew = [...fields, ...valueProblems(schema, value)];
  const problems = asNew.length > 0 ? asNew : brokenRules(schema, value, value);
  return problems.map((problem) =>
    problem.rule === "cel" ? { ...problem, message: `breaks a rule: ${problem.message}` } : problem,
  );
}

/** Where a new value breaks the keywords or else the rules of its schema, which need not be a whole object's. */
export function valueProblems(schema: Schema, value: unknown): Problem[] {
  const problems = [
    ...embeddedProblems(schema, value, []).filter(({ rule }) => rule !== "unknown"),
    ...keywordProblems(schema, value),
  ];
  return problems.length > 0 ? problems : brokenRules(schema, value, undefined);
}

function brokenRules(schema: Schema, value: unknown, old: unknown): Problem[] {
  const holder: Schema = { type: "object", properties: { value: schema } };
  const problems = ruleProblems(holder, { value }, old === undefined ? undefined : { value: old });
  return problems.map((problem) => ({ ...problem, path: problem.path.slice(1) }));
}

function metadataProblems(value: unknown, steps: readonly string[]): Problem[] {
  if (steps.includes("[]")) return [];
  const metadata = steps.reduceRight((inner, step) => ({ [step]: inner }), value);
  return objectMetaProblems(metadata, { name: pathSegment, namespaced: true })
    .filter(({ rule }) => rule !== "unknown")
    .map((problem) => ({ ...problem, path: problem.path.slice(steps.length) }));
}
