import ts from "typescript";
import { looksGenerated } from "../../output/folder.js";
import { authoredFiles } from "./project.js";

/** Stands for every status field, where the types do not say which are written. */
export const anyField = Symbol("any field");

export type WrittenFields = Set<string | typeof anyField>;

/**
 * The generated files whose classes or types the operator's code uses, each with the status fields that it writes
 * through a builder, a returned object or `patchStatus`. Fields written through `into` are known without this.
 */
export function generatedUsage(program: ts.Program): Map<string, WrittenFields> {
  const checker = program.getTypeChecker();
  const usage = new Map<string, WrittenFields>();

  /** The entry of the generated file that declares a node's type, if one does. */
  function usageOf(node: ts.Node): WrittenFields | undefined {
    const type = checker.getNonNullableType(checker.getTypeAtLocation(node));
    // `Kind.where(…)` gives a class that is declared in the runtime, but its instances are the generated type.
    const types = [type, ...type.getConstructSignatures().map((signature) => signature.getReturnType())];
    const declarations = types.flatMap((one) => (one.aliasSymbol ?? one.getSymbol())?.declarations ?? []);
    const file = declarations
      .filter((one) => !ts.isSourceFile(one))
      .map((one) => one.getSourceFile())
      .find(({ text }) => looksGenerated(text));
    if (file && !usage.has(file.fileName)) usage.set(file.fileName, new Set());
    return file && usage.get(file.fileName);
  }

  function visit(node: ts.Node): void {
    if (ts.isIdentifier(node)) usageOf(node);
    if (ts.isCallExpression(node) && ts.isPropertyAccessExpression(node.expression)) {
      const { expression: receiver, name } = node.expression;
      const [first, , third] = node.arguments;
      if (name.text === "patchStatus" && first && third) {
        record(usageOf(first), resultFields(checker.getTypeAtLocation(third)));
      } else if (isBuilder(checker.getTypeAtLocation(receiver))) {
        record(usageOf(receiver), builderFields(name.text, first));
      } else if (handlerTypes.has(name.text)) {
        record(usageOf(receiver), handlerFields(node.arguments.map((one) => checker.getTypeAtLocation(one))));
      }
    }
    ts.forEachChild(node, visit);
  }

  function builderFields(method: string, first: ts.Expression | undefined): WrittenFields {
    if (method === "setCondition" || method === "removeCondition") return new Set(["conditions"]);
    if (!first || !["set", "update", "upsert", "remove", "merge"].includes(method)) return new Set([method]);
    const type = checker.getTypeAtLocation(first);
    if (method === "merge") return resultFields(type);
    return new Set(alternatives(type).map((one) => (one.isStringLiteral() ? one.value : anyField)));
  }

  /** What the handler's function returns, unless that goes `into` a field, and what `onError` and `status` do. */
  function handlerFields(argumentTypes: readonly ts.Type[]): WrittenFields {
    const member = (name: string): ts.Type[] =>
      argumentTypes
        .flatMap((type) => type.getProperty(name) ?? [])
        .map((one) => checker.getTypeOfSymbol(one));
    const main = member("into").length > 0 ? [] : [...argumentTypes, ...member("status")];
    const results = [...main, ...member("onError")]
      .flatMap((type) => checker.getNonNullableType(type).getCallSignatures())
      .map((signature) => checker.getAwaitedType(signature.getReturnType()) ?? checker.getAnyType());
    return new Set(results.flatMap((result) => [...resultFields(result)]));
  }

  function resultFields(result: ts.Type): WrittenFields {
    const fieldsOf = (type: ts.Type): (string | typeof anyField)[] => {
      if (type.flags & ts.TypeFlags.Any || type.getStringIndexType()) return [anyField];
      return isBuilder(type) ? [] : type.getProperties().map(({ name }) => name);
    };
    return new Set(alternatives(result).flatMap(fieldsOf));
  }

  authoredFiles(program).forEach(visit);
  return usage;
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

function record(fields: WrittenFields | undefined, written: WrittenFields): void {
  for (const field of written) fields?.add(field);
}

function isBuilder(type: ts.Type): boolean {
  return ["merge", "upsert"].every((name) => (type.getProperty(name)?.flags ?? 0) & ts.SymbolFlags.Method);
}

function alternatives(type: ts.Type): readonly ts.Type[] {
  return type.isUnion() ? type.types : [type];
}
