import { resolve } from "node:path";
import process from "node:process";
import { loadAccess } from "../../src/client/config/kubeconfig.js";
import type { Operator } from "../../src/index.js";
import { InputError, reasonOf } from "../input-error.js";
import { loadOperator } from "../load/operator.js";

/**
 * Loads an operator that is to talk to the cluster of `kubeConfig`, and to no other. That goes through
 * KUBECONFIG, so that it also holds for the clients that the file makes and the programs that it starts.
 */
export async function loadOperatorFor(file: string, kubeConfig: string): Promise<Operator> {
  const wanted = await loadAccess(kubeConfig).catch((error: unknown) => {
    throw new InputError({ file: "--kubeconfig" }, reasonOf(error));
  });
  process.env.KUBECONFIG = resolve(kubeConfig);
  const operator = await loadOperator(file);
  const chosen = await loadAccess(operator["~definition"].kubeConfig).catch(() => undefined);
  if (chosen?.cluster.server === wanted.cluster.server) return operator;
  const mend = "leave out the operator's kubeConfig option, so that KUBECONFIG decides";
  throw new InputError({ file }, `chooses a cluster other than ${wanted.cluster.server}; ${mend}`);
}

/** Resolves once a signal or `stop` has stopped the operator. */
export async function runOperator(operator: Operator, file: string): Promise<void> {
  try {
    await operator.run();
  } catch (error) {
    throw new InputError({ file }, `cannot run: ${reasonOf(error)}`, { cause: error });
  }
}
