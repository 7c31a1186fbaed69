import process from "node:process";
import type { Command } from "commander";
import { InputError } from "../../src/base/input-error.js";
import { dnsLabel } from "../../src/schema/metadata/names.js";
import { kubeconfigOption, operatorArgument } from "../options.js";

const echoMilliseconds = 300;

interface RunFlags {
  readonly kubeconfig?: string;
  readonly preempt?: boolean;
  readonly namespace?: string;
}

export function addRun(program: Command): void {
  program
    .command("run")
    .description("run an operator, TypeScript as it is, until SIGTERM or Ctrl-C")
    .addArgument(operatorArgument())
    .addOption(kubeconfigOption())
    .option("--preempt", "have the deployed replicas stand by while this process runs")
    .option("-n, --namespace <name>", "with --preempt: where they run (default: the context's namespace)")
    .action(async (file: string, flags: RunFlags) => {
      const { kubeconfig, preempt, namespace } = flags;
      checkNamespace(flags);
      const { loadOperator, loadOperatorFor, runOperator } = await import("../load.js");
      const operator = await (kubeconfig ? loadOperatorFor(file, kubeconfig) : loadOperator(file));
      ignoreEchoedInterrupt();
      await runOperator(operator, file, preempt ? () => operator["~preempt"](namespace) : undefined);
    });
}

function checkNamespace({ namespace, preempt }: RunFlags): void {
  if (namespace === undefined) return;
  const flag = { file: "--namespace" };
  if (!preempt)
    throw new InputError(
      flag,
      "is only for --preempt; the operator's `namespaces` option says what it handles",
    );
  if (!dnsLabel.test(namespace))
    throw new InputError(flag, `${JSON.stringify(namespace)} is not the name of a namespace`);
}

/** npm passes Ctrl-C on, so one key press can arrive twice, and a second signal would cut the stop short. */
function ignoreEchoedInterrupt(): void {
  const ignore = (): void => void setTimeout(() => process.off("SIGINT", ignore), echoMilliseconds).unref();
  process.on("SIGINT", ignore);
}
