// The process in which `crdkit dev` runs the operator. Its arguments are DevChildOptions, as JSON.
import process from "node:process";
import { InputError } from "../../src/base/input-error.js";
import { kubeConfigForOperator } from "../../src/testing/control-plane/operator-account.js";
import { loadOperatorFor, runOperator } from "../load.js";
import type { DevChildOptions } from "./operator-process.js";

const { file, kubeConfig, rbac } = JSON.parse(process.argv[2]!) as DevChildOptions;
let stop = (): unknown => process.exit();
// The channel closes when `dev` asks for a stop, and also when it dies.
process.once("disconnect", () => void stop());
if (!process.connected) stop();

try {
  const operator = await loadOperatorFor(file, kubeConfig);

  // What `manifests` would install in a cluster is set up here.
  if (rbac) process.env.KUBECONFIG = await kubeConfigForOperator(kubeConfig, operator);

  stop = () => operator.stop().finally(() => process.exit());
  await runOperator(operator, file);
  process.exit();
} catch (error) {
  if (!(error instanceof InputError)) throw error;
  process.send!(error.message, () => process.exit(2));
}
