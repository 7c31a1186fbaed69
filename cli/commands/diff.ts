import type { Command } from "commander";
import type { Report } from "../../codegen/check/findings.js";
import type { DiffOptions } from "../diff.js";
import { parsePath } from "../options.js";
import { addGateOptions, printReport, type ReportFlags } from "../report.js";
import { keepingStdoutClean, printNotice } from "../terminal.js";

const examples = `
Examples:
  crdkit diff crds/ https://example.com/v2/crds.yaml
  crdkit diff git:origin/main:crds crds --baseline crdkit-baseline.yaml
  crdkit diff old/ new/ --operator src/operator.ts`;

export function addDiff(program: Command): void {
  const command = program
    .command("diff")
    .description("find the changes between two sets of CRDs that break clients")
    .argument("<old>", "the CRDs before: a file, folder, glob, URL, git:REF:PATH, or - for stdin", parsePath)
    .argument("<new>", "the CRDs after", parsePath)
    .option("--operator <file>", "fail only on what breaks the operator that this file exports", parsePath);
  addGateOptions(command)
    .addHelpText("after", examples)
    .action(
      async (before: string, after: string, { format, failOn, ...options }: DiffOptions & ReportFlags) => {
        const { diff } = await import("../diff.js");
        const compare = (): Promise<Report> => diff(before, after, { ...options, onNotice: printNotice });
        await printReport("diff", { format, failOn }, () => keepingStdoutClean(compare));
      },
    );
}
