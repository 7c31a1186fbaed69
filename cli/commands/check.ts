import type { Command } from "commander";
import { tuneForBatchWork } from "../jit.js";
import { crdModuleOption, kubeconfigOption, noCacheOption, outOption, writeCrdsOption } from "../options.js";
import { failOnOption, formatOption, printReport, type ReportFlags } from "../report.js";
import { printNotice, progress } from "../terminal.js";

interface CheckFlags extends ReportFlags {
  readonly out: string;
  readonly crdModule?: string[];
  readonly writeCrds?: string;
  readonly cluster?: boolean;
  readonly kubeconfig?: string;
  readonly cache: boolean;
}

export function addCheck(program: Command): void {
  program
    .command("check")
    .description("fail if generated code is missing, edited, left over or older than its CRDs")
    .addOption(outOption())
    .addOption(crdModuleOption())
    .addOption(writeCrdsOption())
    .option("--cluster", "also compare with the CRDs that are installed; implied by --kubeconfig")
    .addOption(kubeconfigOption())
    .addOption(noCacheOption())
    .addOption(failOnOption())
    .addOption(formatOption())
    .action(async ({ format, failOn, kubeconfig, crdModule, ...flags }: CheckFlags) => {
      tuneForBatchWork();
      const { check } = await import("../../codegen/check/check.js");
      const output = { onNotice: printNotice, onProgress: progress("Compared") };
      await printReport("check", { format, failOn }, () =>
        check({ ...flags, crdModules: crdModule, kubeConfig: kubeconfig, ...output }),
      );
    });
}
