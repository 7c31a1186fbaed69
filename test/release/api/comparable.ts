import ts from "typescript";
import { typeParametersOf } from "./report.js";

/** A declaration as a type whose assignability says what we want to know. */
export interface Comparable {
  code: string;
  parameters: { name: string; declaration: string; fallback: string }[];
}

/**
 * Rewrites a declaration under another name. Methods become properties, since the compiler lets a method's
 * parameters narrow. The type parameters of signatures become the declaration's own, since it cannot infer them
 * through conditional types.
 */
export function comparable(statements: ts.Statement[], newName: string): Comparable {
  const [first] = statements;
  const parameters = new Map<string, Comparable["parameters"][number]>();

  function lift(nodes: readonly ts.TypeParameterDeclaration[], suffix: string) {
    const names = nodes.map(({ name }) => name.text);
    const rename = (text: string) => text.replace(/\w+/g, (word) => (names.includes(word) ? word + suffix : word));
    for (const node of nodes) {
      const name = node.name.text + suffix;
      const constraint = rename(node.constraint?.getText() ?? "unknown");
      const fallback = node.default ? rename(node.default.getText()) : constraint;
      if (!parameters.has(name)) parameters.set(name, { name, declaration: `${name} extends ${constraint}`, fallback });
    }
    return rename;
  }
  function signature(node: ts.SignatureDeclaration, owner: string): string {
    const rename = lift(node.typeParameters ?? [], `_${owner.replace(/\W/g, "")}`);
    return rename(`((${node.parameters.map((one) => one.getText())}) => ${node.type?.getText() ?? "void"})`);
  }
  const typeText = (node: ts.TypeNode, owner: string) =>
    ts.isFunctionTypeNode(node) ? signature(node, owner) : node.getText();

  function body({ name, heritageClauses = [] as any, members }: ts.InterfaceDeclaration | ts.ClassDeclaration) {
    const others: string[] = [];
    const properties = new Map<string, string[]>();
    const add = (key: string, type: string) => properties.set(key, [...(properties.get(key) ?? []), type]);
    for (const member of members as readonly any[]) {
      const key = [...(member.modifiers ?? []), member.name, member.questionToken].map((part) => part?.getText());
      const owner = member.name?.getText();
      if (ts.isConstructorDeclaration(member)) add(`"new ${name!.text}"`, signature(member, "new"));
      else if (ts.isMethodSignature(member) || ts.isMethodDeclaration(member)) add(key.join(" "), signature(member, owner));
      else if (ts.isPropertySignature(member)) add(key.join(" "), typeText(member.type!, owner));
      else others.push(member.getText());
    }
    const lines = [...others, ...[...properties].map(([key, types]) => `${key}: ${types.join(" & ")};`)];
    return `${heritageClauses.map((clause: ts.Node) => clause.getText()).join(" ")} {\n${lines.join("\n")}\n}`;
  }

  lift(typeParametersOf(first), "");
  let keyword = "type";
  let rest: string;
  if (ts.isClassDeclaration(first)) [keyword, rest] = ["class", body(first)];
  else if (ts.isInterfaceDeclaration(first)) [keyword, rest] = ["interface", body(first)];
  else if (ts.isTypeAliasDeclaration(first)) rest = `= ${typeText(first.type, "")};`;
  else if (ts.isVariableStatement(first)) rest = `= ${first.declarationList.declarations[0].type!.getText()};`;
  else rest = `= ${statements.map((node) => signature(node as ts.FunctionDeclaration, "")).join(" & ")};`;

  const list = [...parameters.values()];
  return { code: `${keyword} ${newName}${angled(list.map((one) => one.declaration))} ${rest}`, parameters: list };
}

export function angled(items: readonly string[]): string {
  return items.length > 0 ? `<${items.join(", ")}>` : "";
}
