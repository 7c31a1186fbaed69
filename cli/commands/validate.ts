import type { Command } from "commander";
import { collectPaths, crdOption } from "../options.js";
import { formatOption, printReport, type Format } from "../report.js";
import { printNotice } from "../terminal.js";

interface ValidateFlags {
  readonly crd?: string[];
  readonly format: Format;
}

const examples = `
Examples:
  crdkit validate deploy/ --crd crds/
  kustomize build overlays/prod | crdkit validate - --crd crds/`;

export function addValidate(program: Command): void {
  program
    .command("validate")
    .description("check, offline, that the API server would accept manifests and drop nothing")
    .usage("<file...> [options]")
    .argument("<file...>", "manifests: a file, folder, glob, URL, or - for stdin", collectPaths)
    .addOption(crdOption())
    .addOption(formatOption())
    .showHelpAfterError(
      "(manifests come first, as in `crdkit validate deploy --crd crds`; add --help for usage)",
    )
    .addHelpText("after", examples)
    .action(async (files: string[], { crd, format }: ValidateFlags) => {
      const { validate } = await import("../../codegen/check/validate.js");
      await printReport(format, () => validate(files, { crds: crd, onNotice: printNotice }));
    });
}
