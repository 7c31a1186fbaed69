import ts from "typescript";
import { isValue, typeParametersOf, type Report } from "./report.js";

/** Users receive a type that goes `out`, so it must not widen. They supply one that goes `in`, so it must not narrow. */
export type Direction = "in" | "out";

/** Users receive these in handlers, and also build them by hand in tests. */
const handBuilt = ["Context", "Handler"];

/** The ways in which each type travels, as found by following it from the exported functions and classes. */
export function directionsIn(reports: readonly Report[]): (name: string) => Direction[] {
  const found = new Set<string>();
  for (const { declarations, exports } of reports) {
    const visited = new Set<string>();
    const visit = (name: string, direction: Direction) => {
      const [first] = declarations.get(name) ?? [];
      // A class has private members, which reports leave out, so users can only pass back what they were given.
      if (first && ts.isClassDeclaration(first)) direction = "out";
      if (!first || visited.has(`${name} ${direction}`)) return;
      visited.add(`${name} ${direction}`);
      found.add(`${name} ${direction}`);
      for (const [other, reversed] of mentions(name, declarations)) {
        // A type parameter may have the name of a function, as `Resource` does.
        if (!declarations.get(other)?.some(ts.isFunctionDeclaration)) visit(other, turn(direction, reversed));
      }
    };
    for (const name of exports.values()) if (isValue(declarations.get(name)![0])) visit(name, "out");
    for (const name of handBuilt) for (const direction of both) visit(name, direction);
  }
  return (name) => {
    const directions = both.filter((direction) => found.has(`${name} ${direction}`));
    return directions.length > 0 ? directions : both;
  };
}

const both: Direction[] = ["in", "out"];

function turn(direction: Direction, reversed: boolean): Direction {
  return reversed === (direction === "in") ? "out" : "in";
}

type Mention = [name: string, reversed: boolean];
const known = new WeakMap<object, Mention[]>();

/** The names in a declaration, its own type parameters included. Those in parameters and constraints are reversed. */
function mentions(name: string, declarations: Report["declarations"]): Mention[] {
  const statements = declarations.get(name)!;
  if (known.has(statements)) return known.get(statements)!;
  const list: Mention[] = [];
  known.set(statements, list);

  const walk = (node: ts.Node, reversed: boolean): void => {
    if (!ts.isTypeReferenceNode(node) && !ts.isExpressionWithTypeArguments(node)) {
      const reverses = ts.isParameter(node) || ts.isTypeParameterDeclaration(node);
      return ts.forEachChild(node, (child) => walk(child, reversed !== reverses));
    }
    const target = (ts.isTypeReferenceNode(node) ? node.typeName : node.expression).getText();
    list.push([target, reversed]);
    node.typeArguments?.forEach((argument, i) => {
      const parameter = declarations.has(target) && typeParametersOf(declarations.get(target)![0])[i].name.text;
      const uses = parameter ? mentions(target, declarations).filter(([used]) => used === parameter) : [];
      for (const again of new Set(uses.length > 0 ? uses.map(([, again]) => again) : [false]))
        walk(argument, reversed !== again);
    });
  };
  for (const statement of statements) walk(statement, false);
  return list;
}
