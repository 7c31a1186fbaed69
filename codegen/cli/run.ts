import process from "node:process";
import type { Command } from "commander";
import { kubeconfigOption, operatorArgument } from "./options.js";

export function addRun(program: Command): void {
  program
    .command("run")
    .description("run an operator, TypeScript as it is, until SIGTERM or Ctrl-C")
    .addArgument(operatorArgument())
    .addOption(kubeconfigOption())
    .action(async (file: string, { kubeconfig }: { kubeconfig?: string }) => {
      const { loadOperator } = await import("../load/operator.js");
      const { loadOperatorFor, runOperator } = await import("../run/run.js");
      await runOperator(await (kubeconfig ? loadOperatorFor(file, kubeconfig) : loadOperator(file)), file);
      // A connection or timer that a handler left open must not outlive the operator.
      process.stderr.write("", () => process.exit());
    });
}
