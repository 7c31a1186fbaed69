import { hasRules } from "../../schema/cel/rules.js";
import { childNodes } from "../../schema/nodes.js";
import { formatSchemaPath, type Path, type Problem } from "../../schema/problem.js";
import type { CelRule, Schema } from "../../schema/schema.js";
import { unknownSize } from "../cel/call-cost.js";
import { CompileError, typeCheck, UnknownFunction } from "../cel/check.js";
import { estimateCost } from "../cel/cost.js";
import { declare, requestBytes, type Declared, type LimitKeyword } from "../cel/declared.js";
import { partsOf, type Typed } from "../cel/typed.js";
import { formatType, typeOf } from "../cel/types.js";
import { pathInOpenApi } from "../crd.js";
import { schemaAtFieldPath } from "./field-path.js";

const ruleBudget = 10_000_000;
const schemaBudget = 100_000_000;
const reasons = ["FieldValueInvalid", "FieldValueForbidden", "FieldValueRequired", "FieldValueDuplicate"];

/** A list or map whose size multiplies the cost of the rules inside it. */
interface Container {
  readonly steps: readonly string[];
  readonly keyword: LimitKeyword;
  readonly size: number | undefined;
  /** Whether the server can tell which old item a new one replaces. */
  readonly correlates: boolean;
}

interface Site {
  readonly schema: Schema;
  readonly steps: readonly string[];
  readonly containers: readonly Container[];
}

/** An expression that has compiled. */
interface Charge {
  readonly path: Path;
  readonly cost: number;
  readonly advice: () => string;
}

/** Why the server would refuse the CEL rules of a sound schema. Paths start at `openAPIV3Schema`. */
export function* celProblems(root: Schema): Iterable<Problem> {
  const charges: Charge[] = [];
  for (const site of sites({ schema: root, steps: [], containers: [] })) {
    const path = [...pathInOpenApi(site.steps), "x-kubernetes-validations"];
    const self = declare(site.schema, site.steps);
    if (!self)
      yield problem(path, "cannot see a value without a type; give the field one, or remove the rules");
    for (const [index, rule] of self ? site.schema.rules!.entries() : []) {
      yield* wordingProblems(rule, site.schema, [...path, index]);
      if (rule.rule.trim()) charges.push(...(yield* compile(rule, site, self!, [...path, index])));
    }
  }

  const over = charges.filter(({ cost }) => cost > ruleBudget);
  for (const { path, cost, advice } of over) {
    yield {
      path,
      rule: "cost",
      message: `is estimated to cost ${times(cost / ruleBudget)} what a rule may; ${advice()}`,
    };
  }
  const total = charges.reduce((sum, { cost }) => sum + cost, 0);
  if (total > schemaBudget && over.length === 0) {
    const { path, advice } = charges.reduce((a, b) => (b.cost > a.cost ? b : a));
    const message = `is the dearest of rules that together are estimated to cost ${times(total / schemaBudget)} what a schema's may; ${advice()}`;
    yield { path, rule: "cost", message };
  }
}

const problem = (path: Path, message: string): Problem => ({ path, rule: "cel", message });
const times = (factor: number): string =>
  factor > 100 ? "over 100 times" : `${Math.ceil(factor * 10) / 10} times`;

function* sites(site: Site): Iterable<Site> {
  const { schema, steps } = site;
  if (!hasRules(schema)) return;
  if (schema.rules?.length) yield site;
  const isList = schema.type === "array";
  const keyword = isList ? "maxItems" : "maxProperties";
  const container = {
    steps,
    keyword,
    size: schema[keyword],
    correlates: !isList || schema.listType === "map",
  } as const;
  const repeats = isList || (schema.type === "object" && schema.additionalProperties !== undefined);
  const containers = repeats ? [...site.containers, container] : site.containers;
  for (const [step, child] of childNodes(schema))
    yield* sites({ schema: child, steps: [...steps, step], containers });
}

function* wordingProblems(entry: CelRule, schema: Schema, path: Path): Iterable<Problem> {
  const { rule, message = "", messageExpression, reason, fieldPath } = entry;
  const hasLines = (text: string): boolean => /[\n\r]/.test(text.trim());
  const at = (field: keyof CelRule, text: string): Problem => problem([...path, field], text);
  if (!rule.trim()) yield at("rule", "is empty; write an expression, or remove the entry");
  if (message && !message.trim()) yield at("message", "is blank; write one, or remove it");
  else if (hasLines(message)) yield at("message", "must be one line");
  else if (hasLines(rule) && !message) yield at("message", "is missing; a rule of several lines needs one");
  if (messageExpression && !messageExpression.trim())
    yield at("messageExpression", "is blank; write one, or remove it");
  if (reason !== undefined && !reasons.includes(reason))
    yield at("reason", `must be one of ${reasons.join(", ")}`);
  if (fieldPath && !schemaAtFieldPath(schema, fieldPath)) {
    yield at("fieldPath", "must lead to a field below the rule, as in .size or ['a.b'], and not into a list");
  }
}

function* compile(rule: CelRule, site: Site, self: Declared, path: Path): Generator<Problem, Charge[]> {
  const oldSelf = rule.optionalOldSelf ? typeOf("optional", self.type) : self.type;
  const variables = new Map(Object.entries({ self: self.type, oldSelf }));
  const charges: Charge[] = [];
  for (const [field, wanted] of [
    ["rule", "bool"],
    ["messageExpression", "string"],
  ] as const) {
    const source = rule[field]?.trim();
    if (!source) continue;
    try {
      const expr = typeCheck(source, variables);
      if (expr.type.name !== wanted)
        throw new CompileError(`it gives ${formatType(expr.type)}, and must give ${wanted}`);
      if (field === "rule") yield* transitionProblems(rule, expr, site, path);
      // A message is charged once, however many values the rule is for.
      charges.push(charge(expr, self, field === "rule" ? site.containers : [], [...path, field]));
    } catch (error) {
      if (!(error instanceof CompileError)) throw error;
      const message = `does not compile: ${error.message}`;
      yield {
        path: [...path, field],
        rule: error instanceof UnknownFunction ? "celFunction" : "cel",
        message,
      };
    }
  }
  return charges;
}

function* transitionProblems(
  rule: CelRule,
  expr: Typed,
  { containers }: Site,
  path: Path,
): Iterable<Problem> {
  const usesOldSelf = partsOf(expr).some((part) => part.kind === "name" && part.name === "oldSelf");
  const list = containers.find(({ correlates }) => !correlates);
  if (usesOldSelf && list) {
    const fix = "give the list keys with x-kubernetes-list-type: map, or put the rule on the list";
    yield problem(
      [...path, "rule"],
      `uses oldSelf, but the items of ${formatSchemaPath(list.steps)} have no old selves; ${fix}`,
    );
  }
  if (!usesOldSelf && rule.optionalOldSelf !== undefined) {
    yield problem([...path, "optionalOldSelf"], "is only for a rule that uses oldSelf; remove it");
  }
}

function charge(expr: Typed, self: Declared, containers: readonly Container[], path: Path): Charge {
  const measured = new Set<Declared>();
  const once = estimateCost(expr, self, (part) => (measured.add(part), part.maxSize));
  const count = containers.every(({ size }) => size !== undefined)
    ? containers.reduce((product, { size }) => product * Math.max(0, size!), 1)
    : Math.floor(requestBytes / (self.minBytes + 1));

  const advice = (): string => {
    if (once >= unknownSize / 100) {
      return "it works on a value whose size the server cannot tell, such as the result of string() or a field with a reserved name that is not written as __name__; use format(), or work on the fields themselves";
    }
    const matters = (part: Declared): boolean =>
      estimateCost(expr, self, (other) => (other === part ? 1 : other.maxSize)) < 0.9 * once;
    const limits = [
      ...containers.map(({ steps, keyword, size }) => ({ steps, keyword, isSet: size !== undefined })),
      ...[...measured].filter(matters).flatMap(({ steps, limit }) => (limit ? [{ steps, ...limit }] : [])),
    ].sort((a, b) => a.steps.length - b.steps.length);
    const missing = limits.filter(({ isSet }) => !isSet);
    const fixes = (missing.length > 0 ? missing : limits).map(
      ({ steps, keyword, isSet }) => `${formatSchemaPath(steps)} a ${isSet ? "lower " : ""}${keyword}`,
    );
    return fixes.length > 0 ? `give ${fixes.join(", and ")}` : "simplify it";
  };
  return { path, cost: once * count, advice };
}
