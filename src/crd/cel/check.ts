import { own } from "../../base/json.js";
import { identifier, markedOptional, parseAsWritten, type Expr } from "../../schema/cel/syntax.js";
import { closestName } from "../../schema/suggest.js";
import { celName } from "./declared.js";
import { celFunctions } from "./functions.js";
import { literalProblem } from "./literals.js";
import { withLoops } from "./macros.js";
import { partsOf, type Typed } from "./typed.js";
import {
  dyn,
  formatType,
  Inference,
  moreGeneral,
  sameType,
  typeOf,
  withFreshVariables,
  type Type,
} from "./types.js";

type Scope = ReadonlyMap<string, Type>;
type Part<Case> = Extract<Expr["exprKind"], { case: Case }>["value"];

/** Why an expression does not compile. */
export class CompileError extends Error {}

/** It calls a function that no Kubernetes has so far, and that is no slip for one. */
export class UnknownFunction extends CompileError {}

const typeNames =
  /^(bool|bytes|double|int|uint|string|list|map|null_type|type|optional_type|(net|kubernetes|google\.protobuf)\.[A-Z][\w.]*)$/;
const literalTypes: Readonly<Record<string, string>> = { int64: "int", uint64: "uint" };

/** Parses an expression and finds its types, by the rules of the API server's compiler. Throws CompileError. */
export function typeCheck(source: string, variables: Scope): Typed {
  return new Checker().checkWhole(parse(source), variables);
}

/** Parsing is the slow part, and a bundle of CRDs repeats its rules many times. */
const parsed = new Map<string, Expr>();

function parse(source: string): Expr {
  try {
    if (!parsed.has(source)) parsed.set(source, withLoops(parseAsWritten(source)));
    return parsed.get(source)!;
  } catch {
    return fail("it is not CEL; check its quotes, brackets and operators");
  }
}

class Checker {
  readonly #types = new Inference();
  /** The types of each literal's items, keys or values, which must turn out to be one. */
  readonly #groups: Type[][] = [];
  #inFormat = 0;

  checkWhole(expr: Expr, scope: Scope): Typed {
    const typed = this.#check(expr, scope);
    for (const part of partsOf(typed)) part.type = this.#types.resolve(part.type, dyn);
    for (const group of this.#groups) {
      const [first, ...rest] = group.map((type) => this.#types.resolve(type, dyn));
      const other = rest.find((type) => !sameType(type, first!));
      if (other)
        fail(
          `a literal mixes ${formatType(first!)} and ${formatType(other)}; convert one, or wrap each in dyn()`,
        );
    }
    return typed;
  }

  #check(expr: Expr, scope: Scope): Typed {
    const { case: kind, value: node } = expr.exprKind;
    const name = dottedName(expr);
    if (name && typeNames.test(name) && !scope.has(name.split(".")[0]!))
      return { kind: "name", name, type: typeOf("type") };
    switch (kind) {
      case "constExpr": {
        const type = node.constantKind.case!.replace("Value", "");
        return {
          kind: "literal",
          value: node.constantKind.value,
          type: typeOf(own(literalTypes, type) ?? type),
        };
      }
      case "identExpr": {
        const type =
          scope.get(name!) ??
          fail(
            `${name} is unknown; ${guess(name!, scope.keys()) ?? `write self.${name} for a field, or '${name}' for text`}`,
          );
        return { kind: "name", name: name!, type };
      }
      case "selectExpr": {
        const operand = this.#check(node.operand!, scope);
        const type = this.#fieldType(operand.type, node.field, false);
        const selection = { operand, field: node.field };
        return node.testOnly
          ? { kind: "has", ...selection, type: typeOf("bool") }
          : { kind: "select", ...selection, type };
      }
      case "callExpr":
        return this.#call(node, scope);
      case "listExpr":
        return this.#collection("list", [], node.elements, scope);
      case "structExpr": {
        if (node.messageName) return { kind: "map", keys: [], values: [], type: dyn };
        const keys = node.entries.map(({ keyKind }) => keyKind.value as Expr);
        return this.#collection(
          "map",
          keys,
          node.entries.map(({ value }) => value!),
          scope,
        );
      }
      default:
        return this.#loop(node!, scope);
    }
  }

  #fieldType(operand: Type, field: string, optional: boolean): Type {
    const type = this.#types.resolve(operand, dyn);
    if (type.name === "optional") return this.#fieldType(type.parameters[0]!, field, true);
    let found = type.name === "map" ? type.parameters[1] : type.fields?.get(field);
    if (type.name === "dyn") found = dyn;
    if (found) return optional ? typeOf("optional", found) : found;
    if (!type.fields) fail(`it reads the field ${field} of ${formatType(type)}, which has no fields`);
    const escaped = [...type.fields.keys()].find((name) => name.startsWith(`${celName(field)}__`));
    const fix =
      guess(field, type.fields.keys()) ?? (escaped ? `did you mean ${escaped}?` : "declare it with a type");
    return fail(`the schema has no field ${field} there; ${fix}`);
  }

  #call({ function: called, target, args }: Part<"callExpr">, scope: Scope): Typed {
    const key = called === "_[_]" ? markedOptional(args[1]) : undefined;
    if (key) return this.#optionalIndex(this.#check(args[0]!, scope), this.#check(key, scope));

    const qualified = `${target && dottedName(target)}.${called}`;
    const isQualified = celFunctions().has(qualified);
    const isMethod = target !== undefined && !isQualified;
    if (called === "format") this.#inFormat++;
    const typed = (isMethod ? [target, ...args] : args).map((arg) => this.#check(arg, scope));
    if (called === "format") this.#inFormat--;
    return this.#resolve(isQualified ? qualified : called.replace(/^\./, ""), isMethod, typed);
  }

  /** Both `a[?b]` and `a.?b`. */
  #optionalIndex(operand: Typed, key: Typed): Typed {
    const args = [operand, key];
    if (key.kind !== "literal" || typeof key.value !== "string") return this.#resolve("_[?_]", false, args);
    const type = this.#fieldType(operand.type, key.value, true);
    const overloads = [{ isMethod: false, parameters: [dyn, key.type], result: type }];
    return { kind: "call", name: "_[?_]", isMethod: false, args, overloads, type };
  }

  #resolve(name: string, isMethod: boolean, args: readonly Typed[]): Typed {
    if (name === "has") fail("has() takes a field, as in has(self.size); for a key, write 'key' in self");
    const known = celFunctions().get(name) ?? failUnknown(name);
    const given = args.map(({ type }) => type);
    const results: Type[] = [];
    const overloads = known.filter((overload) => {
      const [result, ...parameters] = withFreshVariables([overload.result, ...overload.parameters]);
      const fits = overload.isMethod === isMethod && this.#types.fit(given, parameters);
      if (fits) results.push(this.#types.resolve(result!));
      return fits;
    });
    const [first] = results;
    if (!first)
      fail(
        mismatch(
          name,
          isMethod,
          given.map((type) => formatType(this.#types.resolve(type))),
        ),
      );
    const type = results.every((result) => sameType(result, first)) ? first : dyn;
    const call = { kind: "call", name, isMethod, args, overloads, type } as const;
    const problem = literalProblem(call);
    return problem ? fail(problem) : call;
  }

  #collection(kind: "list" | "map", keyExprs: Expr[], valueExprs: Expr[], scope: Scope): Typed {
    const check = (expr: Expr): Typed => this.#check(markedOptional(expr) ?? expr, scope);
    const [keys, values] = [keyExprs.map(check), valueExprs.map(check)];
    const valueTypes = values.map(({ type }, i) => {
      if (!markedOptional(keyExprs[i] ?? valueExprs[i]) || type.name === "dyn") return type;
      return type.name === "optional"
        ? type.parameters[0]!
        : fail(`? needs an optional, not ${formatType(type)}`);
    });
    const groups = kind === "map" ? [keys.map(({ type }) => type), valueTypes] : [valueTypes];
    if (this.#inFormat === 0) this.#groups.push(...groups);
    const join = (a: Type, b: Type): Type => (this.#types.fit([a], [b]) ? moreGeneral(a, b) : dyn);
    const parameters = groups.map((types) => (types.length > 0 ? types.reduce(join) : typeOf("A")));
    return { kind, keys, values, type: typeOf(kind, ...parameters) };
  }

  #loop(loop: Part<"comprehensionExpr">, scope: Scope): Typed {
    const range = this.#check(loop.iterRange!, scope);
    const start = this.#check(loop.accuInit!, scope);
    const variables = [loop.iterVar, loop.iterVar2].filter(Boolean);
    const rangeType = this.#types.resolve(range.type, dyn);
    const indexed = rangeType.name === "list" && variables.length === 2;
    if (!["list", "map", "dyn"].includes(rangeType.name)) {
      fail(`it loops over ${formatType(rangeType)}, but only lists and maps have items`);
    }
    const types = [...(indexed ? [typeOf("int")] : []), ...rangeType.parameters];
    const outer = new Map(scope).set(loop.accuVar, start.type);
    const inner = new Map([...outer, ...variables.map((name, i) => [name, types[i] ?? dyn] as const)]);
    const condition = this.#check(loop.loopCondition!, inner);
    const step = this.#check(loop.loopStep!, inner);
    this.#types.fit([step.type], [start.type]);
    const result = this.#check(loop.result!, outer);
    const type = this.#types.resolve(result.type);
    return {
      kind: "loop",
      variables,
      accumulator: loop.accuVar,
      range,
      start,
      condition,
      step,
      result,
      type,
    };
  }
}

/** `a.b.c`, if that is all that the expression is. */
function dottedName(expr: Expr): string | undefined {
  const { case: kind, value: node } = expr.exprKind;
  if (kind !== "selectExpr") return identifier(expr)?.replace(/^\./, "");
  const operand = node.testOnly ? undefined : dottedName(node.operand!);
  return operand && `${operand}.${node.field}`;
}

function mismatch(name: string, isMethod: boolean, types: readonly string[]): string {
  const [first, ...rest] = types;
  if (/^[a-z]/i.test(name)) {
    const call = isMethod ? `${first}.${name}(${rest.join(", ")})` : `${name}(${types.join(", ")})`;
    return `there is no ${call}; check the types, or convert with int(), double() or string()`;
  }
  const operator = name.replace(/[_@]/g, "");
  const fix = types.every((type) => type === "object")
    ? "objects at different places have different types, so compare their fields"
    : types.includes("null")
      ? "test for a field with has()"
      : "check the types, or convert with int(), double() or string()";
  return `${operator} does not work on ${types.join(" and ")}; ${fix}`;
}

function guess(word: string, known: Iterable<string>): string | undefined {
  const name = closestName(word, known);
  return name && `did you mean ${name}?`;
}

function failUnknown(name: string): never {
  const fix = guess(name, celFunctions().keys());
  if (fix) fail(`there is no function ${name}; ${fix}`);
  throw new UnknownFunction(`there is no function ${name}; check its name and arguments`);
}

function fail(reason: string): never {
  throw new CompileError(reason);
}
