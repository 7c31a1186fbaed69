import process from "node:process";
import type { Command } from "commander";
import { kubeconfigOption, operatorArgument } from "../options.js";

const echoMilliseconds = 300;

export function addRun(program: Command): void {
  program
    .command("run")
    .description("run an operator, TypeScript as it is, until SIGTERM or Ctrl-C")
    .addArgument(operatorArgument())
    .addOption(kubeconfigOption())
    .action(async (file: string, { kubeconfig }: { kubeconfig?: string }) => {
      const { loadOperator, loadOperatorFor, runOperator } = await import("../load.js");
      const operator = await (kubeconfig ? loadOperatorFor(file, kubeconfig) : loadOperator(file));
      ignoreEchoedInterrupt();
      await runOperator(operator, file);
    });
}

/** npm passes Ctrl-C on, so one key press can arrive twice, and a second signal would cut the stop short. */
function ignoreEchoedInterrupt(): void {
  const ignore = (): void => void setTimeout(() => process.off("SIGINT", ignore), echoMilliseconds).unref();
  process.on("SIGINT", ignore);
}
