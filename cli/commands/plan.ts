import process from "node:process";
import type { Command } from "commander";
import { InputError } from "../../src/base/input-error.js";
import type { Stored } from "../../src/index.js";
import type { InspectFlags, Target } from "../inspect/subject.js";
import { kubeconfigOption, namespaceOption, operatorArgument, textOrJsonOption } from "../options.js";
import { print, printStep, progress } from "../terminal.js";

const warning =
  "Every write to the cluster is a dry run. Calls that the operator's code makes to other services are real.";

export function addPlan(program: Command): void {
  program
    .command("plan")
    .description("show what an operator would do to the cluster as it is now, and change nothing")
    .addArgument(operatorArgument())
    .argument("[kind[/name]...]", "only these of the handled objects (default: all)")
    .addOption(namespaceOption("only the objects in this namespace (default: all that the operator handles)"))
    .addOption(kubeconfigOption())
    .addOption(textOrJsonOption())
    .addHelpText("after", `\n${warning.replace(". ", ".\n")}`)
    .action(async (file: string, texts: readonly string[], flags: InspectFlags) => {
      const { inspecting, parseTarget } = await import("../inspect/subject.js");
      const { planText } = await import("../inspect/plan-text.js");
      const { stdoutScreen } = await import("../inspect/tree.js");
      const { defaultLogger } = await import("../../src/operator/logging.js");
      const { inlineLess } = await import("../../src/operator/heap.js");
      inlineLess();
      printStep(warning);
      const plan = await inspecting(file, flags, async (operator) => {
        const targets = await Promise.all(texts.map((text) => parseTarget(operator, text, flags.namespace)));
        const unseen = new Set(targets.filter(({ name }) => name !== undefined));
        const selects = (object: Stored): boolean => {
          const matching = targets.filter((target) => isAmong(object, target));
          for (const target of matching) unseen.delete(target);
          const { namespace = object.metadata.namespace } = flags;
          return targets.length > 0 ? matching.length > 0 : namespace === object.metadata.namespace;
        };
        const onProgress = progress("planned", "objects");
        onProgress(0, 0);
        const found = await operator["~plan"]({
          kubeConfig: operator["~definition"].kubeConfig,
          selects,
          onProgress,
          log: process.env.CRDKIT_LOG_LEVEL ? defaultLogger() : undefined,
        });
        // Where a kind could not be listed, the plan says why.
        const [missing] = found.incomplete.every(({ name }) => name) ? unseen : [];
        if (missing) throw notHandled(missing);
        return found;
      });
      print(flags.format === "json" ? JSON.stringify(plan, null, 2) : planText(plan, stdoutScreen()));
      process.exitCode = plan.changes.length + plan.incomplete.length > 0 ? 1 : 0;
    });
}

function isAmong({ apiVersion, kind, metadata }: Stored, target: Target): boolean {
  const { namespace = metadata.namespace, name = metadata.name } = target;
  const isKind = target.kind.apiVersion === apiVersion && target.kind.kind === kind;
  return isKind && namespace === metadata.namespace && name === metadata.name;
}

function notHandled({ kind, namespace, name }: Target): InputError {
  const where = namespace === undefined ? "" : ` in namespace ${namespace}`;
  return new InputError({ file: `${kind.kind}/${name}` }, `the operator watches no such object${where}`);
}
