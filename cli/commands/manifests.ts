import { join } from "node:path";
import { Option, type Command } from "commander";
import { counted } from "../../codegen/words.js";
import type { Crd } from "../../src/crd/crd.js";
import type { Operator } from "../../src/index.js";
import type { ManifestsOptions } from "../deploy/manifests.js";
import { crdOption, operatorArgument, parsePath } from "../options.js";
import { keepingStdoutClean, oneLine, print, printNotice } from "../terminal.js";

interface ManifestsFlags extends ManifestsOptions {
  readonly format: "yaml" | "helm" | "kustomize";
  readonly crd?: string[];
  readonly out?: string;
  readonly force?: boolean;
}

const examples = `
Examples:
  crdkit manifests src/operator.ts -n shop --image registry.example.com/shop:1.0 | kubectl apply -f -
  crdkit manifests src/operator.ts --crd crds --format helm --out chart
  crdkit manifests src/operator.ts --crd crds --format kustomize --out deploy/base`;

export function addManifests(program: Command): void {
  const formats = ["yaml", "helm", "kustomize"];
  program
    .command("manifests")
    .description(
      "make an operator's RBAC, Deployment and webhooks: as YAML, a Helm chart or a kustomize base",
    )
    .addArgument(operatorArgument())
    .addOption(new Option("--format <format>", "what to make").choices(formats).default("yaml"))
    .option("--out <folder>", "where the chart or the base goes", parsePath)
    .option("--force", "overwrite your edits in the files that have to change")
    .addOption(crdOption())
    .option("-n, --namespace <name>", 'the namespace that it runs in (default: "default")')
    .option("--image <image>", "its container image (default: its name, with the tag latest)")
    .option("--replicas <count>", "how many (default: 1, or 2 for leader, or 3 for sharded)", Number)
    .option("--rbac-only", "print only the ServiceAccount, the roles and their bindings")
    .addHelpText("after", examples)
    .action(async (file: string, flags: ManifestsFlags) => {
      await checkFlags(flags);
      const { loadOperator } = await import("../load.js");
      const { readCrds } = await import("../../codegen/read/crds.js");
      const operator = await keepingStdoutClean(() => loadOperator(file));
      const crds = flags.crd ? await readCrds(flags.crd, printNotice) : [];
      await (flags.out === undefined
        ? printYaml(operator, crds, flags)
        : write(flags.out, operator, crds, flags));
      const { delegationAdvice } = await import("../../src/operator/permissions/delegation.js");
      const { rulesOf } = await import("../../src/operator/permissions/derive.js");
      for (const advice of delegationAdvice(rulesOf(operator["~definition"], flags.namespace ?? "default")))
        printNotice({ file }, advice);
    });
}

async function checkFlags({ format, out, force, crd, rbacOnly, namespace }: ManifestsFlags): Promise<void> {
  const { demand } = await import("../deploy/manifests.js");
  const printing = format === "yaml";
  demand(printing || out !== undefined, "--format", `${format} makes a folder; name it with --out`);
  demand(!printing || out === undefined, "--out", "needs --format helm or --format kustomize");
  demand(!printing || !force, "--force", "needs --format helm or --format kustomize");
  demand(!rbacOnly || (printing && !crd), "--rbac-only", "goes with neither --format nor --crd");
  demand(format !== "helm" || namespace === undefined, "--namespace", "is for `helm install` to choose");
}

async function printYaml(operator: Operator, crds: readonly Crd[], flags: ManifestsFlags): Promise<void> {
  const { manifests, setupOf } = await import("../deploy/manifests.js");
  const { crdManifest } = await import("../deploy/crds.js");
  const { toYaml } = await import("../yaml.js");
  const setup = setupOf(operator, flags);
  print(toYaml([...crds.map((crd) => crdManifest(crd, setup)), ...manifests(operator, flags)]).trimEnd());
  if (flags.image === undefined && !flags.rbacOnly) {
    printNotice({ file: "--image" }, "is not given, so the Deployment's image is a placeholder");
  }
}

async function write(
  out: string,
  operator: Operator,
  crds: readonly Crd[],
  flags: ManifestsFlags,
): Promise<void> {
  const { setupOf } = await import("../deploy/manifests.js");
  const { chartFiles } = await import("../deploy/helm/chart.js");
  const { keepNamespaces, kustomizeFiles } = await import("../deploy/kustomize.js");
  const { writeFolder } = await import("../deploy/output.js");
  const files = (flags.format === "helm" ? chartFiles : kustomizeFiles)(setupOf(operator, flags), crds);
  const { written, removed, kept } = writeFolder(out, files, flags.force);

  for (const path of written) print(oneLine(`wrote ${join(out, path)}`));
  for (const path of removed) print(oneLine(`removed ${join(out, path)}`));
  for (const path of kept) printNotice({ file: join(out, path) }, "has your edits, and is left as it is");
  if (files.has(`${keepNamespaces}/kustomization.yaml`)) {
    const advice = "belongs under `transformers` in an overlay that sets `namespace`, or its Roles move too";
    printNotice({ file: join(out, keepNamespaces) }, advice);
  }
  const changes = written.length + removed.length;
  const summary = changes > 0 ? `${changes} changed` : "nothing to change";
  print(oneLine(`${counted(files.size, "file")} in ${out}: ${summary}.`));
}
