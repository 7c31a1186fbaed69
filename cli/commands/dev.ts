import process from "node:process";
import type { Command } from "commander";
import { shellWord } from "../../codegen/words.js";
import { crdModuleOption, crdOption, operatorArgument, outOption, writeCrdsOption } from "../options.js";
import { print, printError, printNotice, printStep } from "../terminal.js";

interface DevFlags {
  readonly crd?: string[];
  readonly crdModule?: string[];
  readonly writeCrds?: string;
  readonly out: string;
  readonly rbac?: boolean;
  readonly workloads?: boolean;
}

export function addDev(program: Command): void {
  program
    .command("dev")
    .description("run an operator on a local control plane; regenerate and restart on change")
    .usage("<file> [options]")
    .addArgument(operatorArgument())
    .addOption(crdOption())
    .addOption(crdModuleOption())
    .addOption(writeCrdsOption())
    .addOption(outOption())
    .option("--rbac", "give the operator only the rights that `manifests` prints")
    .option("--workloads", "run Kubernetes' workload controllers, with Pods that become ready")
    .action(async (file: string, flags: DevFlags) => {
      const { crd = [], crdModule = [], writeCrds, out, rbac = false, workloads = false } = flags;
      const { dev } = await import("../dev/dev.js");
      const stop = new AbortController();
      // npm passes Ctrl-C on, so one key press can arrive twice.
      for (const signal of ["SIGINT", "SIGTERM"]) process.on(signal, () => stop.abort());
      await dev(file, {
        crds: crd,
        crdModules: crdModule,
        writeCrds,
        out,
        rbac,
        workloads,
        signal: stop.signal,
        onReady(kubeConfig) {
          printStep("To use kubectl on it, run this in another terminal:");
          print(`export KUBECONFIG=${shellWord(kubeConfig)}`);
        },
        onProgress: printStep,
        onNotice: printNotice,
        onError: printError,
      });
    });
}
