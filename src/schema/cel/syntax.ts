import type * as Cel from "@bufbuild/cel";
import { own } from "../../base/json.js";
import { cel } from "../libraries.js";

export type Expr = ReturnType<typeof Cel.parse>["expr"];
type Call = Extract<Expr["exprKind"], { case: "callExpr" }>["value"];

const literalOrComment =
  /[rR](?:"""[^]*?"""|'''[^]*?'''|"[^"]*"|'[^']*')|("""|'''|"|')(?:\\[^]|[^\\])*?\1|\/\/.*/;
const optionalSyntax = new RegExp(String.raw`${literalOrComment.source}|\.\s*\?\s*(\w+)|([[{,])\s*\?`, "g");
/** The `?` of `a[?k]` becomes the start of a conditional, which binds loosest and so takes in all of `k`. */
const optionalMark = "__optional ? __optional : ";

/**
 * Parses a rule into what the library can run. It lacks optional syntax and Kubernetes' macros, and
 * reads fields by other rules, so these become calls of the functions in `library/core.ts`.
 */
export function parseRule(source: string): Expr {
  return lowerAccess(expandMacros(withCharges(parseAsWritten(source))));
}

/** `a.?b` comes out as `a[?"b"]`. Use `markedOptional` to find each `?`. */
export function parseAsWritten(source: string): Expr {
  const marked = source.replace(optionalSyntax, (text, _quote, field?: string, opening?: string) => {
    if (field) return `[${optionalMark}"${field}"]`;
    return opening ? opening + optionalMark : text;
  });
  return cel().parse(marked).expr;
}

/** Replaces each direct child of an expression, in place. */
export function mapChildren(expr: Expr, map: (child: Expr) => Expr): Expr {
  const { case: kind, value: node } = expr.exprKind;
  if (kind === "selectExpr") node.operand = map(node.operand!);
  if (kind === "listExpr") node.elements = node.elements.map(map);
  if (kind === "callExpr") {
    if (node.target) node.target = map(node.target);
    node.args = node.args.map(map);
  }
  if (kind === "structExpr") {
    for (const entry of node.entries) {
      if (entry.keyKind.case === "mapKey") entry.keyKind.value = map(entry.keyKind.value);
      entry.value = map(entry.value!);
    }
  }
  if (kind === "comprehensionExpr") {
    for (const part of ["iterRange", "accuInit", "loopCondition", "loopStep", "result"] as const)
      node[part] = map(node[part]!);
  }
  return expr;
}

export function forEachExpr(expr: Expr, visit: (expr: Expr) => void): Expr {
  visit(expr);
  return mapChildren(expr, (child) => forEachExpr(child, visit));
}

export function identifier(expr: Expr | undefined): string | undefined {
  return expr?.exprKind.case === "identExpr" ? expr.exprKind.value.name : undefined;
}

/** Parses CEL in which `_0`, `_1` and so on stand for the given parts. */
export function fill(template: string, parts: readonly Expr[]): Expr {
  const substitute = (expr: Expr): Expr => {
    const position = /^_(\d+)$/.exec(identifier(expr) ?? "")?.[1];
    return position === undefined ? mapChildren(expr, substitute) : parts[Number(position)]!;
  };
  return substitute(cel().parse(template).expr);
}

const bind = (name: string, value: string, body: string): string => `[${value}].map(${name}, ${body})[0]`;
const ifPresent = (then: string, otherwise: string): string =>
  bind("__o", "_0", `__o.hasValue() ? ${then} : ${otherwise}`);

/** What a macro call means in plain CEL, where `_0` is its target and `_1` its first argument. */
function macroTemplate({ function: name, args }: Call): string | undefined {
  const [first, second] = [identifier(args[0]), identifier(args[1])];
  if (args.length === 1)
    return own({ or: ifPresent("__o", "_1"), orValue: ifPresent("__o.value()", "_1") }, name);
  if (!first) return undefined;
  if (args.length === 2) {
    const mapped = bind(first, "__o.value()", "_2");
    const templates = {
      optMap: ifPresent(`optional.of(${mapped})`, "__o"),
      optFlatMap: ifPresent(mapped, "__o"),
      sortBy: `__sortByKey(_0.map(${first}, [_2, ${first}]))`,
    };
    return own(templates, name);
  }
  if (!second) return undefined;
  const withPair = (body: string): string => bind(first, "__e[0]", bind(second, "__e[1]", body));
  const filter = args.length === 4 ? withPair("_3") : "true";
  const last = withPair(`_${args.length}`);
  const templates = {
    all: `__entries(_0).all(__e, ${last})`,
    exists: `__entries(_0).exists(__e, ${last})`,
    existsOne: `__entries(_0).exists_one(__e, ${last})`,
    exists_one: `__entries(_0).exists_one(__e, ${last})`,
    transformList: `__entries(_0).map(__e, ${filter}, ${last})`,
    transformMap: `__merge(__entries(_0).map(__e, ${filter}, {__e[0]: ${last}}))`,
    transformMapEntry: `__merge(__entries(_0).map(__e, ${filter}, ${last}))`,
  };
  return own(templates, name);
}

/** The `k` of `?k`, or undefined if the expression has no such mark. */
export function markedOptional(expr: Expr | undefined): Expr | undefined {
  const call = expr?.exprKind.case === "callExpr" ? expr.exprKind.value : undefined;
  return identifier(call?.args[0]) === "__optional" ? call?.args[2] : undefined;
}

function expandMacros(expr: Expr): Expr {
  const { case: kind, value: node } = mapChildren(expr, expandMacros).exprKind;
  if (kind === "callExpr" && node.target) {
    const template = macroTemplate(node);
    if (template) return fill(template, [node.target, ...node.args]);
  }
  if (kind === "listExpr" && node.elements.some(markedOptional)) {
    const items = node.elements.map((item, i) => (markedOptional(item) ? `_${i}` : `optional.of(_${i})`));
    return fill(
      `optional.unwrap([${items.join()}])`,
      node.elements.map((item) => markedOptional(item) ?? item),
    );
  }
  if (kind === "structExpr") {
    const keys = node.entries.map((entry) => entry.keyKind.value as Expr);
    if (node.messageName || !keys.some(markedOptional)) return expr;
    const maps = keys.map((key, i) => {
      const [name, value] = [`_${2 * i}`, `_${2 * i + 1}`];
      return markedOptional(key)
        ? `${value}.hasValue() ? {${name}: ${value}.value()} : {}`
        : `{${name}: ${value}}`;
    });
    return fill(
      `__merge([${maps.join()}])`,
      keys.flatMap((key, i) => [markedOptional(key) ?? key, node.entries[i]!.value!]),
    );
  }
  return expr;
}

function callOf(at: Expr, name: string, args: Expr[]): Expr {
  return {
    ...at,
    exprKind: { case: "callExpr", value: { $typeName: "cel.expr.Expr.Call", function: name, args } },
  };
}

function stringLiteral(at: Expr, value: string): Expr {
  const constantKind = { case: "stringValue", value } as const;
  return { ...at, exprKind: { case: "constExpr", value: { $typeName: "cel.expr.Constant", constantKind } } };
}

/** The server counts 1 for a call of these. Others, such as `==` on empty strings, may be free. */
const unitCost = new Set(["@not_strictly_false", "!_", "_-_", "_*_", "_/_", "_%_"]);

/** The least that the server counts for an expression, whatever the values are. */
function leastCost(expr: Expr | undefined): number {
  if (!expr) return 0;
  const { case: kind, value: node } = expr.exprKind;
  if (kind === "identExpr") return 1;
  if (kind === "selectExpr") return node.testOnly ? 0 : leastCost(node.operand);
  if (kind === "comprehensionExpr") return leastCost(node.iterRange);
  // A method may be a macro, which does not evaluate its arguments.
  if (kind !== "callExpr" || node.target) return 0;
  const evaluated = /^_(&&_|\|\|_|\?_:_)$/.test(node.function) ? node.args.slice(0, 1) : node.args;
  return evaluated.reduce((sum, one) => sum + leastCost(one), unitCost.has(node.function) ? 1 : 0);
}

/** Makes each turn of a loop, and each search of a list that is not written out, report its cost. */
function withCharges(expr: Expr): Expr {
  const { case: kind, value: node } = expr.exprKind;
  const charged = (cost: number, part: Expr): Expr => fill(`__charge(${cost}, _0)`, [part]);
  if (kind === "comprehensionExpr") {
    // A turn of `all` or `exists` that is taken evaluates both the result so far and the item's verdict.
    const step = node.loopStep!.exprKind;
    const parts =
      step.case === "callExpr" && /^_(&&|\|\|)_$/.test(step.value.function)
        ? step.value.args
        : [node.loopStep];
    const cost = [node.loopCondition, ...parts].reduce((sum, part) => sum + leastCost(part), 0);
    mapChildren(expr, withCharges);
    node.loopCondition = charged(Math.max(cost, 1), node.loopCondition!);
    return expr;
  }
  mapChildren(expr, withCharges);
  if (kind !== "callExpr") return expr;
  const isLoopOverPairs = node.target && node.args.length > 2 && macroTemplate(node) !== undefined;
  if (isLoopOverPairs) node.args[2] = charged(1, node.args[2]!);
  if (node.function === "@in" && /^(ident|select)Expr$/.test(node.args[1]!.exprKind.case ?? ""))
    node.args[1] = fill("__chargeItems(_0)", [node.args[1]!]);
  return expr;
}

function isTypeName(expr: Expr): boolean {
  return expr.exprKind.case === "selectExpr"
    ? isTypeName(expr.exprKind.value.operand!)
    : identifier(expr) === "google";
}

function lowerAccess(expr: Expr): Expr {
  if (isTypeName(expr)) return expr;
  const { case: kind, value: node } = mapChildren(expr, lowerAccess).exprKind;
  if (kind === "selectExpr") {
    return callOf(expr, node.testOnly ? "__has" : "__select", [
      node.operand!,
      stringLiteral(expr, node.field),
    ]);
  }
  if (kind !== "callExpr" || node.function !== "_[_]") return expr;
  const key = markedOptional(node.args[1]);
  return key ? callOf(expr, "__optionalIndex", [node.args[0]!, key]) : callOf(expr, "__index", node.args);
}
