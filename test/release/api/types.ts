import { join } from "node:path";
import ts from "typescript";
import { angled, comparable } from "./comparable.js";
import type { Direction } from "./directions.js";
import { lostMembers } from "./lost-members.js";
import { isValue, typeParametersOf, type Report } from "./report.js";

/**
 * A line for each way in which `current` offers less than `released`.
 *
 * The compiler cannot relate two copies of a generic conditional type, even equal ones. So each declaration that has
 * changed is judged alone: its released text is put among the current declarations, and compared with its successor.
 */
export function typeBreaks(released: Report, current: Report, directionsOf: (name: string) => Direction[]): string[] {
  const gone = [...released.exports].flatMap(([name, declared]) => {
    const [now] = current.declarations.get(current.exports.get(name)!) ?? [];
    const stays = now && (isValue(now) || !isValue(released.declarations.get(declared)![0]));
    return stays ? [] : [`${name} is no longer exported`];
  });

  // A type that cannot be imported may go, or take other parameters. Then what refers to it counts as changed.
  const exported = new Set(released.exports.values());
  const retired = [...released.declarations].flatMap(([name, old]) => {
    const now = current.declarations.get(name);
    return !now || (!exported.has(name) && required(now).length !== required(old).length) ? [name] : [];
  });
  const renamed = (text: string) => text.replace(/\w+/g, (word) => (retired.includes(word) ? `Retired_${word}` : word));
  const changed = [...released.declarations].filter(
    ([name, old]) => !retired.includes(name) && renamed(textOf(old)) !== textOf(current.declarations.get(name)!),
  );
  if (changed.length === 0) return gone;

  const { checker, probes, errors } = compileProbes(
    [
      ...new Set([...released.imports, ...current.imports]),
      "declare namespace api {",
      ...[...current.declarations.values()].map(textOf),
      ...retired.map((name) => renamed(textOf(released.declarations.get(name)!))),
      ...changed.map(([name, old]) => probe(name, old, current.declarations.get(name)!, renamed)),
      "}",
    ].join("\n"),
  );
  const breaks = [...probes].flatMap(([name, [old, now]]) => [
    ...lostMembers(checker, old, now, name),
    ...directionsOf(name).flatMap((direction) => mismatch(checker, old, now, name, direction)),
  ]);
  return [...new Set([...gone, ...errors, ...breaks])];
}

function textOf(statements: ts.Statement[]): string {
  return statements.map((statement) => statement.getText().replace(/^export /, "")).join("\n");
}

function required([first]: ts.Statement[]): string[] {
  return typeParametersOf(first).flatMap((parameter) => (parameter.default ? [] : parameter.name.text));
}

/** Both versions of a declaration, and a function that takes one of each with the same type arguments. */
function probe(name: string, old: ts.Statement[], now: ts.Statement[], renamed: (text: string) => string): string {
  const [before, after] = [comparable(old, `Released_${name}`), comparable(now, `Current_${name}`)];
  const given = before.parameters.map((one) => one.name);
  const taken = after.parameters.map((one) => (given.includes(one.name) ? one.name : one.fallback));
  const generics = renamed(angled(before.parameters.map((one) => one.declaration)));
  // These compile only if the type still takes as few and as many arguments.
  const uses = [required(old), typeParametersOf(old[0]).map((one) => one.name.text)].map(angled);
  const types = [
    `Released_${name}${angled(given)}`,
    `Current_${name}${angled(taken)}`,
    ...(uses[1] || required(now).length > 0 ? uses.map((list) => name + list) : []),
  ];
  const parameters = types.map((type, i) => `_${i}: ${type}`);
  return `${renamed(before.code)}\n${after.code}\nfunction probe_${name}${generics}(${parameters}): void;`;
}

const libraries = new Map<string, ts.SourceFile | undefined>();

function compileProbes(code: string) {
  const path = join(import.meta.dirname, "in-memory.ts");
  const options = {
    strict: true,
    exactOptionalPropertyTypes: true,
    module: ts.ModuleKind.NodeNext,
    lib: ["lib.es2023.d.ts"],
    types: ["node"],
  };
  const file = ts.createSourceFile(path, code, ts.ScriptTarget.Latest, true);
  const host = ts.createCompilerHost(options);
  const { getSourceFile } = host;
  host.getSourceFile = (name, version) => {
    if (name === path) return file;
    if (!libraries.has(name)) libraries.set(name, getSourceFile(name, version));
    return libraries.get(name);
  };
  const program = ts.createProgram([path], options, host);
  const checker = program.getTypeChecker();

  const probes = new Map<string, ts.Type[]>();
  for (const node of ((file.statements.at(-1) as ts.ModuleDeclaration).body as ts.ModuleBlock).statements) {
    if (!ts.isFunctionDeclaration(node) || !node.name!.text.startsWith("probe_")) continue;
    const types = node.parameters.map((parameter) => checker.getTypeAtLocation(parameter));
    probes.set(node.name!.text.slice("probe_".length), types);
  }
  // Such as a type parameter that is new or has a narrower constraint.
  const errors = [...program.getSyntacticDiagnostics(file), ...program.getSemanticDiagnostics(file)].map(
    ({ messageText }) => ts.flattenDiagnosticMessageText(messageText, " "),
  );
  return { checker, probes, errors };
}

function mismatch(checker: ts.TypeChecker, old: ts.Type, now: ts.Type, name: string, direction: Direction): string[] {
  const [source, target] = direction === "in" ? [old, now] : [now, old];
  if (checker.isTypeAssignableTo(source, target)) return [];
  const isOptional = ({ flags }: ts.Symbol) => Boolean(flags & ts.SymbolFlags.Optional);
  const fits = (given: ts.Symbol, wanted: ts.Symbol) =>
    checker.isTypeAssignableTo(checker.getTypeOfSymbol(given), checker.getTypeOfSymbol(wanted));
  const culprits = (target.flags & ts.TypeFlags.Object ? target.getProperties() : []).filter((wanted) => {
    const given = source.getProperty(wanted.name);
    if (!given || isOptional(given)) return !isOptional(wanted) || (given && !fits(given, wanted));
    return !fits(given, wanted);
  });
  const paths = culprits.length > 0 ? culprits.map((member) => `${name}.${member.name}`) : [name];
  return paths.map((path) =>
    direction === "in" ? `${path} refuses what it accepted` : `${path} cannot be used as it was`,
  );
}

