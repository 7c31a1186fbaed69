import type { Command } from "commander";
import type { Report } from "../../codegen/check/findings.js";
import { parsePath } from "../options.js";
import { formatOption, printReport, type Format } from "../report.js";
import { keepingStdoutClean, printNotice } from "../terminal.js";

interface DiffFlags {
  readonly operator?: string;
  readonly format: Format;
}

const examples = `
Examples:
  crdkit diff crds/ https://example.com/v2/crds.yaml
  git show main:crds/widgets.yaml | crdkit diff - crds/widgets.yaml
  crdkit diff old/ new/ --operator src/operator.ts`;

export function addDiff(program: Command): void {
  program
    .command("diff")
    .description("find the changes between two sets of CRDs that break clients")
    .argument("<old>", "the CRDs before: a file, folder, glob, URL, or - for stdin", parsePath)
    .argument("<new>", "the CRDs after", parsePath)
    .option("--operator <file>", "fail only on what breaks the operator that this file exports", parsePath)
    .addOption(formatOption())
    .addHelpText("after", examples)
    .action(async (before: string, after: string, { operator, format }: DiffFlags) => {
      const { diff } = await import("../diff.js");
      const compare = (): Promise<Report> => diff(before, after, { operator, onNotice: printNotice });
      await printReport(format, () => keepingStdoutClean(compare));
    });
}
