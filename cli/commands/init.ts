import { relative } from "node:path";
import type { Command } from "commander";
import { shellWord } from "../../codegen/words.js";
import { collectNames, crdOption, parsePath } from "../options.js";
import { oneLine, print, printNotice } from "../terminal.js";

interface InitFlags {
  readonly crd?: string[];
  readonly only?: string[];
  readonly name?: string;
  readonly crdkit?: string;
}

const examples = `
Examples:
  crdkit init greeter --name greeter.example.com
  crdkit init signer --crd cert-manager.crds.yaml --only CertificateRequest`;

export function addInit(program: Command): void {
  program
    .command("init")
    .description("create a working operator project, with a test, a CI workflow and a Dockerfile")
    .usage("<dir> [options]")
    .argument("<dir>", "the project's folder; no file in it is overwritten", parsePath)
    .addOption(crdOption())
    .option("--only <kind...>", "take only these kinds from --crd, and handle the first", collectNames)
    .option("--name <name>", "the operator's DNS name (default: <dir>.example.com)")
    .option("--crdkit <spec>", "where npm gets crdkit (default: where this one came from)")
    .addHelpText("after", examples)
    .action(async (dir: string, { crd, ...flags }: InitFlags) => {
      const { init } = await import("../scaffold/init.js");
      const { name, kind } = await init(dir, { ...flags, crds: crd, onNotice: printNotice });
      print(`Created ${name}, an operator for ${kind}, in ${oneLine(dir)}. Next:\n`);
      if (relative(".", dir) !== "") print(`  cd ${oneLine(shellWord(dir))}`);
      print("  npm install\n  npm test\n  npm run dev");
    });
}
