import { formatPath, type Problem } from "../problem.js";
import type { Schema } from "../schema.js";

export interface StructureProblem extends Problem {
  /** How many of the path's last steps lie inside an `allOf`, where the server excuses nothing one by one. */
  readonly stepsInAllOf?: number;
}

type Validate = (schema: Schema, value: unknown) => StructureProblem[];

/** The problems with `allOf`, `anyOf`, `oneOf` and `not`. */
export function alternativeProblems(schema: Schema, value: unknown, validate: Validate): StructureProblem[] {
  const problems: StructureProblem[] = (schema.allOf ?? [])
    .flatMap((part) => validate(part, value))
    .map((problem) => ({ ...problem, stepsInAllOf: problem.path.length }));
  for (const rule of ["anyOf", "oneOf"] as const) {
    const options = schema[rule];
    if (!options?.length) continue;
    const alternatives = options.map((option) => validate(option, value));
    const fitting = options.filter((_, position) => alternatives[position]!.length === 0);
    if (fitting.length === 0) {
      const reasons = new Set(
        alternatives.map(([first]) => `${formatPath(first!.path)} ${first!.message}`.trim()),
      );
      problems.push({
        path: [],
        rule,
        message: `must fit one of these: ${[...reasons].join("; or ")}`,
      });
    } else if (rule === "oneOf" && fitting.length > 1) {
      const fields = requiredFields(fitting);
      const message =
        fields.length > 1
          ? `may have only one of ${fields.join(", ")}: remove the others`
          : `must fit exactly one alternative of oneOf, but fits ${fitting.length}`;
      problems.push({ path: [], rule, message });
    }
  }
  if (schema.not && validate(schema.not, value).length === 0) {
    problems.push({ path: [], rule: "not", message: `must not ${describeForbidden(schema.not)}` });
  }
  return problems;
}

function requiredFields(schemas: readonly Schema[]): string[] {
  return [...new Set(schemas.flatMap((schema) => schema.required ?? []))];
}

function describeForbidden(schema: Schema): string {
  const onlyRequired = schema.required && Object.keys(schema).length === 1;
  return onlyRequired ? `have ${schema.required.join(" together with ")}` : `fit ${JSON.stringify(schema)}`;
}
