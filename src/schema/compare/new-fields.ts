import { own } from "../../base/json.js";
import { identifier, type Expr } from "../cel/syntax.js";
import { cel } from "../libraries.js";
import { childNodes } from "../nodes.js";
import type { Schema } from "../schema.js";

/** A part of an object that was written for the old schema. */
interface Part {
  readonly before: Schema;
  readonly after: Schema;
}

interface Scope {
  readonly variables: ReadonlyMap<string, Part>;
  /** The selections, such as `self.rules`, that a `has` has shown to be there. */
  readonly present: ReadonlySet<string>;
}

/** The names of the fields, at any depth, that only the new schema has. */
export function newFieldNames(before: Schema, after: Schema): string[] {
  const old = new Map(childNodes(before));
  return childNodes(after).flatMap(([step, child]) =>
    old.has(step) ? newFieldNames(old.get(step)!, child) : [step],
  );
}

/**
 * Whether a rule is sure to pass all that the old schema allowed, because it only binds new optional fields and new
 * enum values, as `!has(self.cors) || self.type == "CORS"` does.
 */
export function bindsOnlyWhatIsNew(rule: string, before: Schema, after: Schema): boolean {
  let expr: Expr;
  try {
    expr = cel().parse(rule).expr;
  } catch {
    return false;
  }
  return truthOf(expr, { variables: new Map([["self", { before, after }]]), present: new Set() }) === true;
}

/** Undefined if it depends on the object, or may be an error. */
function truthOf(expr: Expr, scope: Scope): boolean | undefined {
  const { case: kind, value: node } = expr.exprKind;
  if (kind === "constExpr")
    return node.constantKind.case === "boolValue" ? node.constantKind.value : undefined;
  if (kind === "selectExpr" && node.testOnly) {
    const parent = partAt(node.operand!, scope);
    return parent && isNewAndOptional(parent, node.field) ? false : undefined;
  }
  if (kind === "comprehensionExpr") {
    // `all` starts with true, and joins each item's verdict to that with &&.
    const step = node.loopStep!.exprKind;
    const { before, after } = partAt(node.iterRange!, scope) ?? {};
    if (step.case !== "callExpr" || step.value.function !== "_&&_" || !before?.items || !after?.items)
      return undefined;
    if (before.items.nullable || node.iterVar === "self") return undefined;
    const variables = new Map(scope.variables).set(node.iterVar, {
      before: before.items,
      after: after.items,
    });
    const present = new Set([...scope.present].filter((path) => !path.startsWith(`${node.iterVar}.`)));
    return truthOf(step.value.args[1]!, { variables, present }) || undefined;
  }
  if (kind !== "callExpr") return undefined;

  const [first, second, third] = node.args as [Expr, Expr, Expr];
  switch (node.function) {
    case "!_":
      return not(truthOf(first, scope));
    case "_&&_":
    case "_||_": {
      const decisive = node.function === "_||_";
      const truths = [truthOf(first, scope), truthOf(second, assuming(first, !decisive, scope))];
      return truths.includes(decisive) ? decisive : truths.includes(undefined) ? undefined : !decisive;
    }
    case "_?_:_": {
      const condition = truthOf(first, scope);
      return condition === undefined ? undefined : truthOf(condition ? second : third, scope);
    }
    case "_==_":
      return isNewValue(first, second, scope) ? false : undefined;
    case "_!=_":
      return isNewValue(first, second, scope) || undefined;
    default:
      return undefined;
  }
}

const not = (truth: boolean | undefined): boolean | undefined => (truth === undefined ? undefined : !truth);

/** The scope in which the other side of an && or an || matters. */
function assuming(expr: Expr, truth: boolean, scope: Scope): Scope {
  const { case: kind, value: node } = expr.exprKind;
  if (kind === "callExpr" && node.function === "!_") return assuming(node.args[0]!, !truth, scope);
  const isSure = kind === "selectExpr" && node.testOnly && truth && partAt(node.operand!, scope);
  return isSure ? { ...scope, present: new Set(scope.present).add(pathOf(expr)) } : scope;
}

function pathOf(expr: Expr): string {
  const { case: kind, value: node } = expr.exprKind;
  return kind === "selectExpr" ? `${pathOf(node.operand!)}.${node.field}` : (identifier(expr) ?? "");
}

/** Undefined unless the expression selects a part that is sure to be there. */
function partAt(expr: Expr, scope: Scope): Part | undefined {
  const { case: kind, value: node } = expr.exprKind;
  if (kind !== "selectExpr" || node.testOnly) return scope.variables.get(identifier(expr) ?? "");
  const parent = partAt(node.operand!, scope);
  const [before, after] = [parent?.before, parent?.after].map((one) => own(one?.properties, node.field));
  const isThere = parent?.before.required?.includes(node.field) || scope.present.has(pathOf(expr));
  return before && after && isThere && !before.nullable ? { before, after } : undefined;
}

function isNewAndOptional({ before, after }: Part, name: string): boolean {
  const wasPruned = !own(before.properties, name) && !before.preserveUnknown && !before.additionalProperties;
  const field = own(after.properties, name);
  // A resource has these, and its metadata a name, whether or not its schema says so.
  const mayBeImplicit = ["apiVersion", "kind", "metadata"].includes(name) || !before.properties;
  return wasPruned && !mayBeImplicit && field !== undefined && field.default === undefined;
}

function isNewValue(field: Expr, literal: Expr, scope: Scope): boolean {
  const constant = literal.exprKind.case === "constExpr" ? literal.exprKind.value.constantKind : undefined;
  const choices = partAt(field, scope)?.before.enum ?? [];
  return constant?.case === "stringValue" && choices.length > 0 && !choices.includes(constant.value);
}
