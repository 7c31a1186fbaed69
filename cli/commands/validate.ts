import type { Command } from "commander";
import type { ValidateOptions } from "../../codegen/check/validate.js";
import { collectPaths, crdOption } from "../options.js";
import { addGateOptions, printReport, type ReportFlags } from "../report.js";
import { printNotice } from "../terminal.js";

interface ValidateFlags extends ReportFlags, Omit<ValidateOptions, "crds"> {
  readonly crd?: string[];
}

const examples = `
Examples:
  crdkit validate deploy/ --crd crds/
  kustomize build overlays/prod | crdkit validate - --crd crds/
  crdkit validate . --exclude charts --strict --kubernetes-version 1.32`;

export function addValidate(program: Command): void {
  const command = program
    .command("validate")
    .description("check, offline, that the API server would accept manifests and drop nothing")
    .usage("<file...> [options]")
    .argument("<file...>", "manifests: a file, folder, glob, URL, git:REF:PATH, or - for stdin", collectPaths)
    .addOption(crdOption())
    .option("--strict", "fail on a kind with no schema, and on a repeated key")
    .option("--kubernetes-version <version>", "fail on APIs that are removed by this version, such as 1.32");
  addGateOptions(command)
    .showHelpAfterError(
      "(manifests come first, as in `crdkit validate deploy --crd crds`; add --help for usage)",
    )
    .addHelpText("after", examples)
    .action(async (files: string[], { crd, format, failOn, ...options }: ValidateFlags) => {
      const { validate } = await import("../../codegen/check/validate.js");
      await printReport("validate", { format, failOn }, () =>
        validate(files, { ...options, crds: crd, onNotice: printNotice }),
      );
    });
}
