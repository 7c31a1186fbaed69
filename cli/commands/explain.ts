import { InvalidArgumentError, type Command } from "commander";
import { InputError } from "../../src/base/input-error.js";
import type { Ref } from "../../src/index.js";
import type { InspectFlags } from "../inspect/subject.js";
import { kubeconfigOption, namespaceOption, operatorArgument, textOrJsonOption } from "../options.js";
import { print, printNotice } from "../terminal.js";

export function addExplain(program: Command): void {
  program
    .command("explain")
    .description("say where each handler stands with a live object, and why; it runs none")
    .addArgument(operatorArgument())
    .argument("<kind/name>", "the object, as for kubectl")
    .addOption(namespaceOption("the object's namespace (default: as for kubectl)"))
    .option(
      "--service-account <namespace/name>",
      "the operator's, whose rights are checked (default: the one that manifests names)",
      parseAccount,
    )
    .addOption(kubeconfigOption())
    .addOption(textOrJsonOption())
    .action(async (file: string, text: string, flags: InspectFlags & { serviceAccount?: Ref }) => {
      const { inspecting, notFound, parseTarget } = await import("../inspect/subject.js");
      const { explanationText } = await import("../inspect/explanation-text.js");
      const { stdoutScreen } = await import("../inspect/tree.js");
      const explanation = await inspecting(file, flags, async (operator) => {
        const target = await parseTarget(operator, text, flags.namespace);
        const { kind, namespace, name } = target;
        if (name === undefined)
          throw new InputError({ file: text }, "names no object; write it as KIND/NAME");
        const found = await operator["~explain"](
          kind,
          { namespace, name },
          {
            kubeConfig: operator["~definition"].kubeConfig,
            serviceAccount: flags.serviceAccount,
            onNotice: (message) => printNotice({ file: text }, message),
          },
        );
        if (!found) throw notFound(target);
        return found;
      });
      print(
        flags.format === "json"
          ? JSON.stringify(explanation, null, 2)
          : explanationText(explanation, stdoutScreen()),
      );
    });
}

function parseAccount(value: string): Ref {
  const [, namespace, name] = /^([^/]+)\/([^/]+)$/.exec(value) ?? [];
  if (name === undefined) throw new InvalidArgumentError("Write it as NAMESPACE/NAME.");
  return { namespace, name };
}
