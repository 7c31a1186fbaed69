import { callCost, unknownSize } from "./call-cost.js";
import type { Declared } from "./declared.js";
import { unusedVariable } from "./macros.js";
import type { Call, Collection, Loop, Typed } from "./typed.js";
import type { Type } from "./types.js";

/** The largest key and value of a list or map that the expression builds. */
interface Entries {
  readonly key: number;
  readonly value: number;
}

/** Where a value comes from: the first `length` of the steps. The very first stands for `self`, whatever it is. */
interface Origin {
  readonly steps: string[];
  readonly length: number;
}

interface Estimate {
  readonly cost: number;
  readonly type: Type;
  readonly origin?: Origin | undefined;
  /** Known from the expression itself, which counts before the origin does. */
  readonly size?: number | undefined;
  /** Known from what a variable was bound to, which counts last. */
  readonly boundSize?: number | undefined;
  readonly entries?: Entries | undefined;
}

type Scope = ReadonlyMap<string, Omit<Estimate, "cost" | "type">>;

/**
 * The API server's estimate of what an expression costs at worst. `sizeOf` is asked for each part of `self` whose
 * size is looked at. The aim is the server's very number, oddities included, since that decides.
 */
export function estimateCost(expr: Typed, self: Declared, sizeOf: (part: Declared) => number): number {
  return new Estimator(self, sizeOf).estimate(expr, new Map()).cost;
}

/**
 * The server keeps origins in Go slices, which are copied only when full, at a power of two. Until then a step
 * overwrites that of its sibling, so a loop may be charged by the size of another field. This does the same.
 */
function stepInto({ steps, length }: Origin = { steps: [], length: 0 }, step: string): Origin {
  const isFull = (length & (length - 1)) === 0;
  const kept = isFull ? steps.slice(0, length) : steps;
  kept[length] = step;
  return { steps: kept, length: length + 1 };
}

const sum = (parts: readonly Estimate[]): number => parts.reduce((total, { cost }) => total + cost, 0);
const largest = (sizes: readonly number[]): number => sizes.reduce((a, b) => Math.max(a, b), 0);
const either = (a?: Entries, b?: Entries): Entries | undefined =>
  a && b && { key: Math.max(a.key, b.key), value: Math.max(a.value, b.value) };

function isScalar({ name, parameters }: Type): boolean {
  if (name === "optional") return isScalar(parameters[0]!);
  return ["bool", "int", "uint", "double", "duration", "timestamp"].includes(name);
}

class Estimator {
  constructor(
    private readonly self: Declared,
    private readonly sizeOf: (part: Declared) => number,
  ) {}

  estimate(expr: Typed, scope: Scope): Estimate {
    const { type } = expr;
    switch (expr.kind) {
      case "literal": {
        const { value } = expr;
        const size =
          typeof value === "string" ? [...value].length : value instanceof Uint8Array ? value.length : 1;
        return { cost: 0, type, size };
      }
      case "name":
        return { cost: 1, type, ...(scope.get(expr.name) ?? { origin: stepInto(undefined, expr.name) }) };
      case "has":
        return { cost: this.estimate(expr.operand, scope).cost, type };
      case "select": {
        const operand = this.estimate(expr.operand, scope);
        const step = operand.type.fields || operand.type.name === "map" ? 1 : 0;
        return { cost: operand.cost + step, type, origin: stepInto(operand.origin, expr.field) };
      }
      case "call":
        return this.#call(expr, scope);
      case "loop":
        return this.#loop(expr, scope);
      default:
        return this.#collection(expr, scope);
    }
  }

  #declaredSize(origin: Origin | undefined, ...more: string[]): number | undefined {
    let part = origin && this.self;
    for (const step of [...(origin?.steps.slice(1, origin.length) ?? []), ...more])
      part = part?.parts?.get(step);
    return part && this.sizeOf(part);
  }

  /** The estimate with its size settled, as far as that can be known. */
  #measured(expr: Typed, scope: Scope): Estimate {
    const estimate = this.estimate(expr, scope);
    return { ...estimate, size: this.#size(estimate) };
  }

  #size({ size, origin, type, boundSize }: Estimate): number | undefined {
    return size ?? this.#declaredSize(origin) ?? (isScalar(type) ? 1 : boundSize);
  }

  #call(call: Call, scope: Scope): Estimate {
    const { name, type, isMethod, overloads } = call;
    const rest = call.args.slice(isMethod ? 1 : 0).map((arg) => this.#measured(arg, scope));
    const args = isMethod ? [this.#measured(call.args[0]!, scope), ...rest] : rest;
    const [first, second, third] = args;
    const sizes = {
      of: args.map(({ size }) => size),
      item: () => this.#declaredSize(first!.origin, "@items") ?? unknownSize,
    };
    const charges = overloads.map((overload) => callCost(call, overload, sizes));
    const resultSizes = charges.flatMap(({ size }) => size ?? []);
    const size = resultSizes.length > 0 ? largest(resultSizes) : undefined;
    const estimate = { cost: largest(charges.map(({ cost }) => cost)) + sum(args), type, size };

    if (name === "_?_:_") {
      const cost = first!.cost + Math.max(second!.cost, third!.cost);
      return { cost, type, size, entries: either(second!.entries, third!.entries) };
    }
    if (name === "_+_") return { ...estimate, entries: either(first!.entries, second!.entries) };
    if (name === "dyn") return { ...estimate, entries: first!.entries };
    if (name !== "_[_]" || first!.type.name === "optional") return estimate;
    const indexed = { ...estimate, size: first!.entries?.value, origin: stepInto(first!.origin, "@items") };
    return { ...indexed, size: this.#size(indexed) };
  }

  #collection({ kind, type, keys, values }: Collection, scope: Scope): Estimate {
    const measure = (parts: readonly Typed[]): Estimate[] => parts.map((part) => this.#measured(part, scope));
    const widest = (parts: readonly Estimate[]): number =>
      largest(parts.map(({ size }) => size ?? unknownSize));
    const [keyParts, valueParts] = [measure(keys), measure(values)];
    const entries = { key: kind === "list" ? 1 : widest(keyParts), value: widest(valueParts) };
    return {
      cost: (kind === "list" ? 10 : 30) + sum([...keyParts, ...valueParts]),
      type,
      size: values.length,
      entries,
    };
  }

  #loop(loop: Loop, scope: Scope): Estimate {
    const { type, variables } = loop;
    const range = this.estimate(loop.range, scope);
    const start = this.#measured(loop.start, scope);
    const { origin, size: boundSize, entries } = start;
    const outer = new Map(scope).set(loop.accumulator, { origin, boundSize, entries });
    if (variables[0] === unusedVariable) {
      const result = this.#measured(loop.result, outer);
      return { cost: sum([range, start, result]), type, size: result.size, entries: result.entries };
    }

    const inner = new Map(outer);
    const isList = range.type.name === "list";
    for (const [position, variable] of variables.entries()) {
      const isValue = position === 1 || (isList && variables.length === 1);
      const step = isValue ? "@items" : isList ? "@indices" : "@keys";
      const boundSize = range.entries?.[isValue ? "value" : "key"];
      inner.set(variable, { origin: stepInto(range.origin, step), boundSize });
    }
    const round = [this.estimate(loop.condition, inner), this.estimate(loop.step, inner)];
    const once = sum([range, start, this.estimate(loop.result, outer)]);
    const rounds = this.#size(range) ?? unknownSize;
    const cost = once + rounds * sum(round);
    return loop.start.kind === "literal"
      ? { cost, type, size: 1 }
      : { cost, type, size: rounds, entries: round[1]!.entries };
  }
}
