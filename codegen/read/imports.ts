import { statSync } from "node:fs";
import { isBuiltin } from "node:module";
import { resolve } from "node:path";
import ts from "typescript";
import { nearestTsconfig } from "./module.js";

/**
 * Makes a function whose text changes whenever one of the modules does, or a file that they import from outside
 * node_modules. It reads the imports and runs nothing, so it also follows a module that fails to load.
 */
export function followModules(modules: readonly string[]): () => string {
  let last = { files: new Set<string>(), isComplete: false, state: "" };
  return () => {
    if (!last.isComplete || stateOfFiles(last.files) !== last.state) {
      const found = filesBehind(modules);
      last = { ...found, state: stateOfFiles(found.files) };
    }
    return last.state;
  };
}

function stateOfFiles(files: ReadonlySet<string>): string {
  return [...files].map((file) => `${file} ${statSync(file, { throwIfNoEntry: false })?.ctimeMs}`).join();
}

/** It is not complete while an import leads nowhere, since the file may be about to be written. */
function filesBehind(modules: readonly string[]): { files: Set<string>; isComplete: boolean } {
  const files = new Set<string>();
  let isComplete = true;
  for (const module of modules) {
    const options = resolutionFor(module);
    const reached = new Set([resolve(module)]);
    for (const file of reached) {
      files.add(file);
      for (const { fileName } of ts.preProcessFile(ts.sys.readFile(file) ?? "", true, true).importedFiles) {
        if (isBuiltin(fileName)) continue;
        const found = ts.resolveModuleName(fileName, file, options, ts.sys).resolvedModule?.resolvedFileName;
        if (found === undefined) isComplete = false;
        else if (!/[\\/]node_modules[\\/]/.test(found)) reached.add(resolve(found));
      }
    }
  }
  return { files, isComplete };
}

function resolutionFor(module: string): ts.CompilerOptions {
  const tsconfig = nearestTsconfig(module);
  const host = { ...ts.sys, readDirectory: () => [], onUnRecoverableConfigFileDiagnostic: () => {} };
  return {
    ...(tsconfig && ts.getParsedCommandLineOfConfigFile(tsconfig, {}, host)?.options),
    module: ts.ModuleKind.Preserve,
    moduleResolution: ts.ModuleResolutionKind.Bundler,
    allowJs: true,
    resolveJsonModule: true,
  };
}
