import { own } from "../../base/json.js";
import { fill, identifier, mapChildren, type Expr } from "../../schema/cel/syntax.js";

/** The variable of a loop that never runs, and only gives a name to a value. */
export const unusedVariable = "#unused";

/** A loop as templates, in which `_0` is the macro's target, `_1` its first argument and `__r` the result so far. */
type Loop = readonly [start: string, condition: string, step: string, result?: string];

/**
 * Expands the macros that the parser does not know into the loops that the API server makes of them, since
 * those are what it types and charges for.
 */
export function withLoops(expr: Expr): Expr {
  const { case: kind, value: call } = mapChildren(expr, withLoops).exprKind;
  if (kind !== "callExpr" || !call.target) return expr;
  const parts = [call.target, ...call.args];
  const [first, second] = call.args.map(identifier);
  if (!first) return expr;
  if (call.args.length === 2) return bindingMacro(call.function, first, parts) ?? expr;
  const templates = second && second !== first && twoVariableLoop(call.function, call.args.length);
  return templates ? loop(call.target, [first, second], "__r", templates, parts) : expr;
}

function twoVariableLoop(name: string, count: number): Loop | undefined {
  const last = `_${count}`;
  const filtered = (step: string): string => (count === 4 ? `_3 ? ${step} : __r` : step);
  const existsOne = ["0", "true", "_3 ? __r + 1 : __r", "__r == 1"] as const;
  const quantifiers: Record<string, Loop> = {
    all: ["true", "__notFalse(__r)", "__r && _3"],
    exists: ["false", "__notFalse(!__r)", "__r || _3"],
    existsOne,
    exists_one: existsOne,
  };
  const transforms: Record<string, Loop> = {
    transformList: ["[]", "true", filtered(`__r + [${last}]`)],
    transformMap: ["{}", "true", filtered(`__insert(__r, _1, ${last})`)],
    transformMapEntry: ["{}", "true", filtered(`__insert(__r, ${last})`)],
  };
  return count > 4 ? undefined : own({ ...transforms, ...(count === 3 && quantifiers) }, name);
}

function bindingMacro(name: string, variable: string, parts: readonly Expr[]): Expr | undefined {
  const bind = (bound: string, value: string, body: string): Expr =>
    loop(fill("[]", []), [unusedVariable], bound, [value, "false", bound, body], parts);
  const ifPresent = (then: string): Expr =>
    fill(`_0.hasValue() ? ${then} : optional.none()`, [parts[0]!, bind(variable, "_0.value()", "_2")]);
  if (name === "optMap") return ifPresent("optional.of(_1)");
  if (name === "optFlatMap") return ifPresent("_1");
  return name === "sortBy" ? bind("__r", "_0", `__r.__sortBy(__r.map(${variable}, _2))`) : undefined;
}

function loop(
  iterRange: Expr,
  [iterVar, iterVar2 = ""]: readonly [string, string?],
  accuVar: string,
  [start, condition, step, result = accuVar]: Loop,
  parts: readonly Expr[],
): Expr {
  const value = {
    $typeName: "cel.expr.Expr.Comprehension",
    ...{ iterRange, iterVar, iterVar2, accuVar },
    accuInit: fill(start, parts),
    loopCondition: fill(condition, parts),
    loopStep: fill(step, parts),
    result: fill(result, parts),
  } as const;
  return { ...iterRange, exprKind: { case: "comprehensionExpr", value } };
}
