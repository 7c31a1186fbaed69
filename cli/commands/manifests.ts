import type { Command } from "commander";
import type { ManifestsOptions } from "../deploy/manifests.js";
import { operatorArgument } from "../options.js";
import { keepingStdoutClean, print, printNotice } from "../terminal.js";

const examples = `
Examples:
  crdkit manifests src/operator.ts -n shop --image registry.example.com/shop:1.0 | kubectl apply -f -
  crdkit manifests src/operator.ts --rbac-only > chart/templates/rbac.yaml`;

export function addManifests(program: Command): void {
  program
    .command("manifests")
    .description("print an operator's ServiceAccount, least-privilege RBAC and Deployment")
    .addArgument(operatorArgument())
    .option("-n, --namespace <name>", "the namespace that it runs in", "default")
    .option("--image <image>", "its container image (default: its name, with the tag latest)")
    .option("--replicas <count>", "how many (default: 1, or 2 for leader, or 3 for sharded)", Number)
    .option("--rbac-only", "print only the ServiceAccount, the roles and their bindings")
    .addHelpText("after", examples)
    .action(async (file: string, flags: ManifestsOptions) => {
      const { loadOperator } = await import("../load.js");
      const { manifests } = await import("../deploy/manifests.js");
      const { toYaml } = await import("../yaml.js");
      const operator = await keepingStdoutClean(() => loadOperator(file));
      print(toYaml(manifests(operator, flags)).trimEnd());
      if (flags.image === undefined && !flags.rbacOnly) {
        printNotice({ file: "--image" }, "is not given, so the Deployment's image is a placeholder");
      }
    });
}
