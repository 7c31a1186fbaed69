import type { Overload } from "./functions.js";
import type { Type } from "./types.js";

/** An expression that has passed the type check. */
export type Typed = Literal | Name | Select | Call | Collection | Loop;

interface Base<Kind> {
  readonly kind: Kind;
  /** Final only when the whole expression has been checked. */
  type: Type;
}

export interface Literal extends Base<"literal"> {
  readonly value: unknown;
}

export interface Name extends Base<"name"> {
  readonly name: string;
}

export interface Select extends Base<"select" | "has"> {
  readonly operand: Typed;
  readonly field: string;
}

export interface Call extends Base<"call"> {
  readonly name: string;
  readonly isMethod: boolean;
  /** A method's target comes first. */
  readonly args: readonly Typed[];
  /** Those that the arguments fit. */
  readonly overloads: readonly Overload[];
}

/** A list has no keys. */
export interface Collection extends Base<"list" | "map"> {
  readonly keys: readonly Typed[];
  readonly values: readonly Typed[];
}

export interface Loop extends Base<"loop"> {
  readonly variables: readonly string[];
  readonly accumulator: string;
  readonly range: Typed;
  readonly start: Typed;
  readonly condition: Typed;
  readonly step: Typed;
  readonly result: Typed;
}

/** The expression and everything in it. */
export function partsOf(expr: Typed): Typed[] {
  return [expr, ...childrenOf(expr).flatMap(partsOf)];
}

function childrenOf(expr: Typed): readonly Typed[] {
  if ("operand" in expr) return [expr.operand];
  if ("values" in expr) return [...expr.keys, ...expr.values];
  if (expr.kind === "call") return expr.args;
  return expr.kind === "loop" ? [expr.range, expr.start, expr.condition, expr.step, expr.result] : [];
}
