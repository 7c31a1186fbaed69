import { readFileSync } from "node:fs";
import { resolve } from "node:path";
import process from "node:process";
import { loadModule } from "../codegen/read/module.js";
import { InputError, reasonOf } from "../src/base/input-error.js";
import { isRecord } from "../src/base/json.js";
import type { Operator } from "../src/index.js";

const fix = "end it with `export default new Operator({ … })`, and start the operator with `crdkit run`";

/** The `Operator` that a file default-exports. */
export async function loadOperator(file: string): Promise<Operator> {
  // A file without a default export most likely starts its operator, which loading it must not do.
  if (!/\bexport\s+default\b|\bdefault\s*[,}]/.test(readSourceText(file))) {
    throw new InputError({ file }, `has no default export; ${fix}`);
  }
  const { default: operator } = await loadModule(file);
  if (isRecord(operator) && "~definition" in operator) return operator as unknown as Operator;
  throw new InputError({ file }, `has a default export that is not an Operator; ${fix}`);
}

function readSourceText(file: string): string {
  try {
    return readFileSync(file, "utf8");
  } catch (error) {
    throw new InputError({ file }, `cannot be read: ${reasonOf(error)}`);
  }
}

/**
 * Loads an operator that is to talk to the cluster of `kubeConfig`, and to no other. That goes through
 * KUBECONFIG, so that it also holds for the clients that the file makes and the programs that it starts.
 */
export async function loadOperatorFor(file: string, kubeConfig: string): Promise<Operator> {
  const { loadAccess } = await import("../src/client/config/kubeconfig.js");
  const wanted = await loadAccess(kubeConfig).catch((error: unknown) => {
    throw new InputError({ file: "--kubeconfig" }, reasonOf(error));
  });
  process.env.KUBECONFIG = resolve(kubeConfig);
  const operator = await loadOperator(file);
  const chosen = await loadAccess(operator["~definition"].kubeConfig).catch(() => undefined);
  if (chosen?.cluster.server === wanted.cluster.server) return operator;
  const fix = "leave out the operator's kubeConfig option, so that KUBECONFIG decides";
  throw new InputError({ file }, `chooses a cluster other than ${wanted.cluster.server}; ${fix}`);
}

/** Resolves once a signal or `stop` has stopped the operator. */
export async function runOperator(
  operator: Operator,
  file: string,
  run = () => operator.run(),
): Promise<void> {
  try {
    await run();
  } catch (error) {
    throw new InputError({ file }, `cannot run: ${reasonOf(error)}`, { cause: error });
  }
}
