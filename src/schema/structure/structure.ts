import type { ZodType } from "zod";
import { isList, isRecord, own } from "../../base/json.js";
import { admitsLists } from "../formats/index.js";
import { zod } from "../libraries.js";
import { perNode, valuesSchema } from "../nodes.js";
import type { Path, Problem } from "../problem.js";
import type { Schema } from "../schema.js";
import { alternativeProblems, type StructureProblem } from "./alternatives.js";
import { keywordChecks } from "./keywords.js";
import { passesAsInteger, wrongTypeMessage } from "./types.js";

const mostProblems = 50_000;

/** Where a defaulted value breaks the OpenAPI keywords of its schema. Unknown fields are not looked at. */
export function structureProblems(schema: Schema, value: unknown): StructureProblem[] {
  let result;
  try {
    result = zodFor(schema).safeParse(value);
  } catch (error) {
    // Zod passes all the issues of a list as the arguments of one call, which can overflow the stack.
    if (!(error instanceof RangeError)) throw error;
  }
  if (result?.success) return [];
  if (!result || result.error.issues.length > mostProblems)
    return [{ path: [], rule: "type", message: `has more than ${mostProblems} wrong values` }];
  return result.error.issues.map((issue) => {
    const details = issue.code === "custom" ? issue.params : undefined;
    return { rule: "type", ...details, path: issue.path as Path, message: issue.message };
  });
}

export function under<P extends Problem>(prefix: Path, problems: readonly P[]): P[] {
  return problems.map((problem) => ({ ...problem, path: [...prefix, ...problem.path] }));
}

const zodFor: (schema: Schema) => ZodType = perNode((schema) => {
  const z = zod();
  const typed = schema.nullable ? z.nullable(zodType(schema)) : zodType(schema);
  const checks = valueChecks(schema);
  if (checks.length === 0) return typed;
  return typed.superRefine(
    (value, context) => {
      for (const check of checks) {
        const found = check(value);
        if (found === undefined) continue;
        for (const { path, message, ...params } of [found].flat()) {
          context.addIssue({ code: "custom", path: [...path], message, params });
        }
      }
    },
    // Zod would skip these after a problem in a field, but an update may be excused that one and not these.
    { when: ({ issues }) => !issues.some((issue) => !issue.path?.length) },
  );
});

function zodType(schema: Schema): ZodType {
  const z = zod();
  const params = { abort: false, error: ({ input }: { input?: unknown }) => wrongTypeMessage(schema, input) };
  if (schema.intOrString)
    return z.custom((value) => typeof value === "string" || passesAsInteger(value), params);
  switch (schema.type) {
    case "object":
      return suitsZodObject(schema) ? zodObject(schema, params) : z.custom(isRecord, params);
    case "array":
      return z.array(schema.items ? zodFor(schema.items) : z.unknown(), params);
    case "string":
      if (admitsLists(schema.format))
        return z.custom((value) => typeof value === "string" || isList(value), params);
      if (schema.format === "go:byte")
        return z.custom((value) => typeof value === "string" || isBytes(value), params);
      return z.string(params);
    case "integer":
      return z.custom(passesAsInteger, params);
    case "number":
      return z.number(params);
    case "boolean":
      return z.boolean(params);
    default:
      return z.unknown();
  }
}

/** Go also reads bytes from a list of their numbers. */
function isBytes(value: unknown): boolean {
  return isList(value) && value.every((item) => item === null || item === (Number(item) & 0xff));
}

/** Zod would find a field such as `constructor` on every object, and drops `__proto__`. */
function suitsZodObject({ type, properties = {} }: Schema): boolean {
  return type === "object" && !Object.keys(properties).some((key) => key in Object.prototype);
}

function zodObject(schema: Schema, params: { error: (issue: { input?: unknown }) => string }): ZodType {
  const z = zod();
  // Lazy, so that a large schema costs only the parts that values reach.
  const optional = (field: Schema): ZodType =>
    z.optional(field.properties || field.items ? z.lazy(() => zodFor(field)) : zodFor(field));
  const fields = Object.entries(schema.properties ?? {});
  const values = valuesSchema(schema);
  const shape = Object.fromEntries(fields.map(([key, field]) => [key, optional(field)]));
  return z.object(shape, params).catchall(values ? optional(values) : z.unknown());
}

type ValueCheck = (value: unknown) => StructureProblem | StructureProblem[] | undefined;

function valueChecks(schema: Schema): ValueCheck[] {
  const checks: ValueCheck[] = keywordChecks(schema);
  if (schema.allOf || schema.anyOf || schema.oneOf || schema.not) {
    checks.push((value) =>
      value === null ? undefined : alternativeProblems(schema, value, structureProblems),
    );
  }
  // A node without a type, as under anyOf, still constrains the value if that is an object or a list.
  for (const [key, field] of suitsZodObject(schema) ? [] : Object.entries(schema.properties ?? {})) {
    checks.push((value) =>
      isRecord(value) && own(value, key) !== undefined
        ? under([key], structureProblems(field, value[key]))
        : undefined,
    );
  }
  if (!schema.type && schema.items) {
    const list: Schema = { type: "array", items: schema.items };
    checks.push((value) => (isList(value) ? structureProblems(list, value) : undefined));
  }
  const values = valuesSchema(schema);
  if (!schema.type && values) {
    const map: Schema = { type: "object", additionalProperties: values };
    checks.push((value) => (isRecord(value) ? structureProblems(map, value) : undefined));
  }
  return checks;
}
