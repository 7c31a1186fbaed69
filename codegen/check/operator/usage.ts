import ts from "typescript";
import { looksGenerated } from "../../output/folder.js";
import type { Payload } from "./payloads.js";
import { authoredFiles } from "./project.js";

/** Stands for every status field, where the types do not say which are written. */
export const anyField = Symbol("any field");

export type WrittenFields = Set<string | typeof anyField>;

/** What the operator's code writes to one kind. */
export interface Writes {
  /** Through a builder, a returned object or `patchStatus`. Fields written through `into` are known without this. */
  readonly status: WrittenFields;
  readonly payloads: Payload[];
}

export interface Usage {
  /** The generated files whose classes or types the code uses. */
  readonly files: ReadonlyMap<string, Writes>;
  /** The objects that it writes out with no class, by `apiVersion/kind`. */
  readonly literals: ReadonlyMap<string, readonly Payload[]>;
}

export function generatedUsage(program: ts.Program): Usage {
  const checker = program.getTypeChecker();
  const usage = new Map<string, Writes>();
  const literals = new Map<string, Payload[]>();
  const typeOf = (node: ts.Node): ts.Type => checker.getTypeAtLocation(node);

  /** The entry of the generated file that declares a type, if one does. */
  function usageOf(declared: ts.Type): Writes | undefined {
    const type = checker.getNonNullableType(declared);
    // `Kind.where(…)` gives a class that is declared in the runtime, but its instances are the generated type.
    const types = [type, ...type.getConstructSignatures().map((signature) => signature.getReturnType())];
    const declarations = types.flatMap((one) => (one.aliasSymbol ?? one.getSymbol())?.declarations ?? []);
    const file = declarations
      .filter((one) => !ts.isSourceFile(one))
      .map((one) => one.getSourceFile())
      .find(({ text }) => looksGenerated(text));
    if (file && !usage.has(file.fileName)) usage.set(file.fileName, { status: new Set(), payloads: [] });
    return file && usage.get(file.fileName);
  }

  function visit(node: ts.Node): void {
    if (ts.isIdentifier(node)) usageOf(typeOf(node));
    if (ts.isNewExpression(node))
      sends(typeOf(node.expression), node.arguments?.slice(0, 1).map(typeOf), "whole");
    if (ts.isObjectLiteralExpression(node)) visitLiteral(node);
    if (ts.isCallExpression(node) && ts.isPropertyAccessExpression(node.expression))
      visitCall(typeOf(node.expression.expression), node.expression.name.text, node.arguments);
    ts.forEachChild(node, visit);
  }

  function visitCall(receiver: ts.Type, method: string, args: readonly ts.Expression[]): void {
    const [first, second, third] = args;
    const isClass = (node: ts.Node | undefined): node is ts.Node =>
      Boolean(node && typeOf(node).getProperty("~descriptor"));
    if (method === "patchStatus" && first && third)
      record(usageOf(typeOf(first)), resultFields(typeOf(third)));
    else if (isBuilder(receiver)) record(usageOf(receiver), builderFields(method, first));
    else if (handlerTypes.has(method)) record(usageOf(receiver), handlerFields(args.map(typeOf)));
    else if (/^(create|apply)$/.test(method) && isClass(first) && second)
      sends(typeOf(first), [typeOf(second)], "whole");
    else if (method === "patch" && isClass(first) && third) sends(typeOf(first), [typeOf(third)], "patch");
    else if (method === "onMutate") sends(receiver, resultsOf(args.map(typeOf)), "mutation");
    else if (method === "onConvert") {
      for (const target of membersOf(args.map(typeOf), "to"))
        sends(target, resultsOf(args.map(typeOf)), "whole");
    }
  }

  function visitLiteral(node: ts.ObjectLiteralExpression): void {
    const names = ["apiVersion", "kind"].map((field) => {
      const member = node.properties
        .filter(ts.isPropertyAssignment)
        .find(({ name }) => name.getText().replaceAll('"', "") === field);
      const type = member && typeOf(member.initializer);
      return type?.isStringLiteral() ? type.value : undefined;
    });
    // Without metadata it only refers to an object.
    if (names.includes(undefined) || !typeOf(node).getProperty("metadata")) return;
    const key = names.join("/");
    literals.set(key, [
      ...(literals.get(key) ?? []),
      { type: typeOf(node), isChecked: false, form: "whole" },
    ]);
  }

  function sends(kind: ts.Type, types: readonly ts.Type[] | undefined, form: Payload["form"]): void {
    usageOf(kind)?.payloads.push(...(types ?? []).map((type) => ({ type, isChecked: true, form })));
  }

  function builderFields(method: string, first: ts.Expression | undefined): WrittenFields {
    if (method === "setCondition" || method === "removeCondition") return new Set(["conditions"]);
    if (!first || !["set", "update", "upsert", "remove", "merge"].includes(method)) return new Set([method]);
    const type = typeOf(first);
    if (method === "merge") return resultFields(type);
    return new Set(alternatives(type).map((one) => (one.isStringLiteral() ? one.value : anyField)));
  }

  /** What the handler's function returns, unless that goes `into` a field, and what `onError` and `status` do. */
  function handlerFields(argumentTypes: readonly ts.Type[]): WrittenFields {
    const member = (name: string): ts.Type[] => membersOf(argumentTypes, name);
    const main = member("into").length > 0 ? [] : [...argumentTypes, ...member("status")];
    return new Set(resultsOf([...main, ...member("onError")]).flatMap((result) => [...resultFields(result)]));
  }

  function membersOf(types: readonly ts.Type[], name: string): ts.Type[] {
    return types.flatMap((type) => type.getProperty(name) ?? []).map((one) => checker.getTypeOfSymbol(one));
  }

  /** What the functions among some values resolve to. */
  function resultsOf(types: readonly ts.Type[]): ts.Type[] {
    return types
      .flatMap((type) => checker.getNonNullableType(type).getCallSignatures())
      .map((signature) => checker.getAwaitedType(signature.getReturnType()) ?? checker.getAnyType());
  }

  function resultFields(result: ts.Type): WrittenFields {
    const fieldsOf = (type: ts.Type): (string | typeof anyField)[] => {
      if (type.flags & ts.TypeFlags.Any || type.getStringIndexType()) return [anyField];
      return isBuilder(type) ? [] : type.getProperties().map(({ name }) => name);
    };
    return new Set(alternatives(result).flatMap(fieldsOf));
  }

  authoredFiles(program).forEach(visit);
  return { files: usage, literals };
}

const handlerTypes = new Set([
  "onCreate",
  "onUpdate",
  "onDelete",
  "onResume",
  "onEvent",
  "reconcile",
  "timer",
  "daemon",
  "external",
]);

function record(writes: Writes | undefined, written: WrittenFields): void {
  for (const field of written) writes?.status.add(field);
}

function isBuilder(type: ts.Type): boolean {
  return ["merge", "upsert"].every((name) => (type.getProperty(name)?.flags ?? 0) & ts.SymbolFlags.Method);
}

function alternatives(type: ts.Type): readonly ts.Type[] {
  return type.isUnion() ? type.types : [type];
}
