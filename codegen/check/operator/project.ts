import { dirname, relative, resolve } from "node:path";
import ts from "typescript";
import { InputError, type Place } from "../../../src/base/input-error.js";
import { looksGenerated } from "../../output/folder.js";
import { nearestTsconfig } from "../../read/module.js";

export interface TypeProblem {
  /** The same in two programs if the same code is wrong in the same way. */
  readonly id: string;
  readonly place: Place;
  readonly message: string;
}

const withoutTsconfig: ts.CompilerOptions = {
  target: ts.ScriptTarget.ES2023,
  module: ts.ModuleKind.Preserve,
  allowImportingTsExtensions: true,
};

/** Whatever the project says, these must hold for a change of types to show. */
const always: ts.CompilerOptions = {
  strict: true,
  strictNullChecks: true,
  allowJs: true,
  checkJs: true,
  noCheck: false,
  noEmit: true,
};

/** An operator's file and all that it imports, as the compiler sees them. */
export class Project {
  private readonly options: ts.CompilerOptions;
  private readonly ambientFiles: readonly string[];
  private readonly parsed = new Map<string, ts.SourceFile | undefined>();

  constructor(private readonly entry: string) {
    const config = readTsconfig(entry);
    this.options = { ...(config?.options ?? withoutTsconfig), ...always };
    this.ambientFiles = config?.fileNames.filter((name) => name.endsWith(".d.ts")) ?? [];
  }

  /** Without crdkit's own types a generated class is `any`, and no change would show. */
  requireRuntimeTypes(generatedFile: string): void {
    const { resolvedModule } = ts.resolveModuleName(
      "crdkit/generated-v1",
      generatedFile,
      this.options,
      ts.sys,
    );
    if (resolvedModule?.extension.endsWith(".ts")) return;
    const fix = 'install crdkit, and set "moduleResolution" to "nodenext" or "bundler" in tsconfig.json';
    throw new InputError({ file: this.entry }, `cannot be type-checked without crdkit's types; ${fix}`);
  }

  /** The program as it would be if some files had other text. Nothing is written. */
  compile(replacements: ReadonlyMap<string, string> = new Map()): ts.Program {
    const host = ts.createCompilerHost(this.options, true);
    const fromDisk = host.getSourceFile.bind(host);
    host.getSourceFile = (name, language) => {
      const text = replacements.get(name);
      if (text !== undefined) return ts.createSourceFile(name, text, language, true);
      if (!this.parsed.has(name)) this.parsed.set(name, fromDisk(name, language));
      return this.parsed.get(name);
    };
    return ts.createProgram([resolve(this.entry), ...this.ambientFiles], this.options, host);
  }
}

/** The files that the operator's author wrote. */
export function authoredFiles(program: ts.Program): ts.SourceFile[] {
  const isLibrary = (file: ts.SourceFile): boolean =>
    file.isDeclarationFile ||
    program.isSourceFileFromExternalLibrary(file) ||
    file.fileName.startsWith(ownSource);
  return program.getSourceFiles().filter((file) => !isLibrary(file) && !looksGenerated(file.text));
}

/** Where crdkit is used from source, its runtime is not a library to the compiler. */
const ownSource = resolve(import.meta.dirname, "../../../src") + "/";

export function typeProblems(program: ts.Program): TypeProblem[] {
  return authoredFiles(program).flatMap((file) =>
    program.getSemanticDiagnostics(file).map(({ start = 0, code, messageText }) => ({
      id: `${file.fileName}:${start}:${code}`,
      place: { file: relative(".", file.fileName), line: file.getLineAndCharacterOfPosition(start).line + 1 },
      message: innermost(messageText),
    })),
  );
}

/** The compiler explains from the outside in, and only the last step names the field. */
function innermost(message: string | ts.DiagnosticMessageChain): string {
  if (typeof message === "string") return message;
  const next = message.next?.at(-1);
  return next ? innermost(next) : message.messageText;
}

function readTsconfig(entry: string): ts.ParsedCommandLine | undefined {
  const file = nearestTsconfig(entry);
  if (file === undefined) return undefined;
  const read = ts.readConfigFile(file, (path) => ts.sys.readFile(path));
  if (read.error) throw new InputError({ file }, innermost(read.error.messageText));
  return ts.parseJsonConfigFileContent(read.config, ts.sys, dirname(file), undefined, file);
}
