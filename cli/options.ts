import { existsSync, readFileSync } from "node:fs";
import { dirname, isAbsolute, relative, resolve } from "node:path";
import process from "node:process";
import { Argument, InvalidArgumentError, Option } from "commander";
import { isGit } from "../codegen/read/git.js";
import { isUrl } from "../codegen/read/sources.js";
import { valueAt } from "../src/base/json.js";

/** Commander takes the next word as a flag's value, even if that is another flag. */
function parseWord(value: string): string {
  if (value === "") throw new InvalidArgumentError("It is empty.");
  if (value.startsWith("--")) throw new InvalidArgumentError("It is a flag, so the value is missing.");
  return value;
}

export function parsePath(value: string): string {
  return typedPath(parseWord(value));
}

export function collectPaths(value: string, earlier: readonly string[] = []): string[] {
  return [...earlier, parsePath(value)];
}

/** Takes `A B` and, as kubectl does, `A,B`. */
export function collectNames(value: string, earlier: readonly string[] = []): string[] {
  // A shell splits `A, B` after the comma.
  const names = value.replace(/,$/, "").split(",");
  return [...earlier, ...names.map((name) => parseWord(name.trim()))];
}

export function operatorArgument(): Argument {
  return new Argument("<file>", "a module whose default export is an Operator").argParser(parsePath);
}

export function crdOption(): Option {
  const description = "CRDs: a file, folder, glob, URL, or - for stdin; may be repeated";
  return new Option("--crd <source...>", description).argParser(collectPaths);
}

export function crdModuleOption(): Option {
  const description = "TypeScript files to run, which export CRDs made with defineCrd";
  return new Option("--crd-module <file...>", description).argParser(collectPaths);
}

export function writeCrdsOption(): Option {
  const description = "the folder of --crd-module's YAML (default: as before, or crds)";
  return new Option("--write-crds <folder>", description).argParser(parsePath);
}

export function outOption(): Option {
  return new Option("--out <folder>", "the folder of generated code")
    .default("generated")
    .argParser(parsePath);
}

export function noCacheOption(): Option {
  return new Option("--no-cache", "make every file anew, whatever the lock file's digests say");
}

export function kubeconfigOption(): Option {
  return new Option("--kubeconfig <file>", "the cluster to use (default: as for kubectl)").argParser(
    parsePath,
  );
}

export function namespaceOption(description: string): Option {
  return new Option("-n, --namespace <name>", description).argParser(parseWord);
}

export function textOrJsonOption(): Option {
  return new Option("--format <format>", "how to print the result").choices(["text", "json"]).default("text");
}

/**
 * npm runs a script in the package's folder. A path written in the script is relative to that folder, but one
 * typed after `npm run gen --` is meant from where the user stands.
 */
export function typedPath(path: string, env = process.env, cwd = process.cwd()): string {
  const { INIT_CWD: typedIn, npm_package_json: manifest, npm_lifecycle_event: scriptName } = env;
  if (path === "-" || isUrl(path) || isGit(path) || isAbsolute(path)) return path;
  if (!typedIn || !manifest || !scriptName || typedIn === cwd || dirname(manifest) !== cwd) return path;

  // These variables are inherited, so make sure that the script runs crdkit itself.
  const script = valueAt(JSON.parse(readFileSync(manifest, "utf8")), ["scripts", scriptName]);
  if (typeof script !== "string" || !/\bcrdkit\b|cli\/main\./.test(script)) return path;
  if (script.split(/[\s="']+/).includes(path)) return path;

  const typed = resolve(typedIn, path);
  const mayBeFromScript = /[*$]/.test(script) && existsSync(resolve(cwd, path)) && !existsSync(typed);
  return mayBeFromScript ? path : relative(cwd, typed) || ".";
}
