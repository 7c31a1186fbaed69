import process from "node:process";
import type { Command } from "commander";
import { counted } from "../../codegen/words.js";
import type { ReleasedObject } from "../deploy/release.js";
import { kubeconfigOption, operatorArgument } from "../options.js";
import { oneLine, print, printNotice } from "../terminal.js";

interface ReleaseFlags {
  readonly dryRun?: boolean;
  readonly allNamespaces?: boolean;
  readonly kubeconfig?: string;
}

const warning = `
Stop the operator first. Its delete handlers will not run for these objects, and
if it is started again, it takes them for new ones.`;

export function addRelease(program: Command): void {
  program
    .command("release")
    .description("take an operator's finalizer and state off all objects, to uninstall it")
    .addArgument(operatorArgument())
    .option("--dry-run", "only list the objects")
    .option("-A, --all-namespaces", "also look outside the operator's namespaces")
    .addOption(kubeconfigOption())
    .addHelpText("after", warning)
    .action(async (file: string, { kubeconfig, ...flags }: ReleaseFlags) => {
      const { loadOperator } = await import("../load.js");
      const { release } = await import("../deploy/release.js");
      const options = { ...flags, kubeConfig: kubeconfig, onNotice: printNotice };
      const objects = await release(await loadOperator(file), options);

      const verb = flags.dryRun ? "would release" : "released";
      for (const object of objects) print(oneLine(describe(object, verb)));
      const failed = objects.filter(({ error }) => error).length;
      const done = `${counted(objects.length - failed, "object")} ${flags.dryRun ? "to release" : "released"}`;
      print(failed > 0 ? `${done}, ${failed} failed.` : `${done}.`);
      process.exitCode = failed > 0 ? 1 : 0;
    });
}

function describe({ kind, namespace, name, finalizer, state, error }: ReleasedObject, verb: string): string {
  const subject = `${kind} ${namespace ? `${namespace}/` : ""}${name}`;
  if (error) return `could not release ${subject}: ${error}`;
  return `${verb} ${subject} (${[finalizer && "finalizer", state && "state"].filter(Boolean).join(", ")})`;
}
