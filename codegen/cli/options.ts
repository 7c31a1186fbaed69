import { Argument, InvalidArgumentError, Option } from "commander";
import { typedPath } from "./typed-path.js";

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
