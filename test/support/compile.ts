import { join, relative, sep } from "node:path";
import { fileURLToPath } from "node:url";
import ts from "typescript";

const repository = fileURLToPath(new URL("../..", import.meta.url));
/** The files exist only in memory, but in the repository, so that `crdkit` and its dependencies resolve. */
const folder = join(repository, "in-memory");

/**
 * Type-checks modules, given by relative path, in one compiler run with the repository's strict options.
 * They can import each other, `crdkit` and `../generated/…`. Gives each one's errors as `line: message`.
 */
export function compile(
  files: Record<string, string>,
  overrides: ts.CompilerOptions = {},
): Record<string, string[]> {
  const { config } = ts.readConfigFile(join(repository, "tsconfig.json"), ts.sys.readFile);
  const options = {
    ...ts.convertCompilerOptionsFromJson(config.compilerOptions, repository).options,
    pathsBasePath: repository,
    noErrorTruncation: true,
    ...overrides,
  };
  const sources = new Map(Object.entries(files));
  const nameOf = (path: string) => relative(folder, path).replaceAll(sep, "/");

  const host = ts.createCompilerHost(options);
  host.jsDocParsingMode = ts.JSDocParsingMode.ParseForTypeErrors;
  host.getCurrentDirectory = () => repository;
  host.fileExists = (path) => sources.has(nameOf(path)) || ts.sys.fileExists(path);
  host.readFile = (path) => sources.get(nameOf(path)) ?? ts.sys.readFile(path);
  host.directoryExists = (path) => !nameOf(path).startsWith("..") || ts.sys.directoryExists(path);

  const paths = [...sources.keys()].map((name) => join(folder, name));
  const program = ts.createProgram(paths, options, host);
  const errorsOf = (file: ts.SourceFile) =>
    [...program.getSyntacticDiagnostics(file), ...program.getSemanticDiagnostics(file)].map((error) => {
      const { line } = file.getLineAndCharacterOfPosition(error.start ?? 0);
      return `${line + 1}: ${ts.flattenDiagnosticMessageText(error.messageText, "\n")}`;
    });
  return Object.fromEntries(paths.map((path) => [nameOf(path), errorsOf(program.getSourceFile(path)!)]));
}

/**
 * Type-checks snippets in one run. Each is a module of its own after `prelude`, and may import `files`.
 * Gives each snippet's errors as one text, which is empty if it compiles.
 */
export function compileSnippets<Name extends string>(
  prelude: string,
  snippets: Record<Name, string>,
  files: Record<string, string> = {},
): Record<Name, string> {
  const names = Object.keys(snippets) as Name[];
  const modules = names.map((name, number) => [`snippet-${number}.ts`, `${prelude}\n${snippets[name]}`]);
  const errors = compile({ ...files, "prelude.ts": prelude, ...Object.fromEntries(modules) });

  // Otherwise a snippet that must not compile would fail for the wrong reason.
  const broken = ["prelude.ts", ...Object.keys(files)].find((file) => errors[file]!.length > 0);
  if (broken) throw new Error(`${broken} does not compile:\n${errors[broken]!.join("\n")}`);
  const texts = names.map((name, number) => [name, errors[`snippet-${number}.ts`]!.join("\n")]);
  return Object.fromEntries(texts);
}
