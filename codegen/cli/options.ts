import { Argument, InvalidArgumentError, Option } from "commander";
import { typedPath } from "./typed-path.js";

export function parsePath(value: string): string {
  if (value === "") throw new InvalidArgumentError("It is empty.");
  return typedPath(value);
}

export function collectPaths(value: string, earlier: readonly string[] = []): string[] {
  return [...earlier, parsePath(value)];
}

/** Takes `A B` and, as kubectl does, `A,B`. */
export function collectNames(value: string, earlier: readonly string[] = []): string[] {
  return [...earlier, ...value.split(",").map((name) => name.trim())];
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
