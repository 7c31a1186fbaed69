import { isList, isRecord, own } from "../../base/json.js";
import { perNode, valuesSchema } from "../nodes.js";
import type { Path, Problem } from "../problem.js";
import type { Schema } from "../schema.js";
import { alternativeProblems, type StructureProblem } from "./alternatives.js";
import { keywordChecks } from "./keywords.js";
import { hasType, wrongTypeMessage } from "./types.js";

const mostProblems = 50_000;

/** Where a defaulted value breaks the OpenAPI keywords of its schema. Unknown fields are not looked at. */
export function structureProblems(schema: Schema, value: unknown): StructureProblem[] {
  const walk = new Walk();
  walk.check(schema, value);
  if (walk.problems.length <= mostProblems) return walk.problems;
  return [{ path: [], rule: "type", message: `has more than ${mostProblems} wrong values` }];
}

export function under<P extends Problem>(prefix: Path, problems: readonly P[]): P[] {
  return problems.map((problem) => ({ ...problem, path: [...prefix, ...problem.path] }));
}

const checksOf = perNode(keywordChecks);

class Walk {
  readonly problems: StructureProblem[] = [];
  private readonly path: Path[number][] = [];

  check(schema: Schema, value: unknown): void {
    if (!hasType(schema, value))
      return this.add({ path: [], rule: "type", message: wrongTypeMessage(schema, value) });
    if (schema.type) this.checkParts(schema, value);
    this.checkKeywords(schema, value);
    // As under anyOf, which is explained by each alternative's first problem: a missing field says the most.
    if (!schema.type) this.checkParts(schema, value);
  }

  private checkKeywords(schema: Schema, value: unknown): void {
    for (const check of checksOf(schema)) this.add(check(value));
    if (value === null || !(schema.allOf || schema.anyOf || schema.oneOf || schema.not)) return;
    for (const problem of alternativeProblems(schema, value, structureProblems)) this.add(problem);
  }

  private checkParts(schema: Schema, value: unknown): void {
    const { items, properties } = schema;
    if (items && isList(value)) for (const index of value.keys()) this.checkPart(index, items, value[index]);
    if (!isRecord(value)) return;
    for (const key in properties)
      if (own(value, key) !== undefined) this.checkPart(key, properties[key]!, value[key]);
    const values = valuesSchema(schema);
    if (!values) return;
    for (const key of Object.keys(value))
      if (value[key] !== undefined && !own(properties, key)) this.checkPart(key, values, value[key]);
  }

  private checkPart(step: Path[number], schema: Schema, value: unknown): void {
    if (this.problems.length > mostProblems) return;
    this.path.push(step);
    this.check(schema, value);
    this.path.pop();
  }

  private add(problem: StructureProblem | undefined): void {
    if (problem) this.problems.push(...under(this.path, [problem]));
  }
}
