import type { Command } from "commander";
import type { GenerateResult } from "../../codegen/output/generate.js";
import { counted, countedKinds } from "../../codegen/words.js";
import { tuneForBatchWork } from "../jit.js";
import {
  collectNames,
  collectPaths,
  kubeconfigOption,
  crdModuleOption,
  crdOption,
  noCacheOption,
  outOption,
  writeCrdsOption,
} from "../options.js";
import { oneLine, print, printError, printNotice, progress } from "../terminal.js";

interface GenFlags {
  readonly crd?: string[];
  readonly crdModule?: string[];
  readonly writeCrds?: string;
  readonly fromCluster?: string[];
  readonly kubeconfig?: string;
  readonly only?: string[];
  readonly forget?: string[];
  readonly out: string;
  readonly watch?: boolean;
  readonly cache: boolean;
}

const examples = `
Examples:
  crdkit gen --crd crds/
  crdkit gen --crd-module api.ts --write-crds crds
  crdkit gen --crd bundle.yaml --only Certificate Issuer
  helm template ./chart --include-crds | crdkit gen --crd -
  crdkit gen --from-cluster httproutes.gateway.networking.k8s.io
  crdkit gen                        regenerate from the recorded sources`;

export function addGen(program: Command): void {
  program
    .command("gen")
    .description("generate typed classes from CRDs, adding to what --out holds")
    .addOption(crdOption())
    .addOption(crdModuleOption())
    .addOption(writeCrdsOption())
    .option("--from-cluster <kind...>", "kinds to read from the cluster, named as for kubectl", collectNames)
    .addOption(kubeconfigOption())
    .option("--only <kind...>", "take only these kinds from --crd", collectNames)
    .option("--forget <source...>", "drop a recorded source and its output", collectPaths)
    .addOption(outOption())
    .option("--watch", "generate again whenever a source file changes")
    .addOption(noCacheOption())
    .showHelpAfterError("(sources follow --crd, as in `crdkit gen --crd crds`; add --help for usage)")
    .addHelpText("after", examples)
    .action(run);
}

async function run({ crd, crdModule, kubeconfig, watch, ...flags }: GenFlags): Promise<void> {
  tuneForBatchWork();
  const options = {
    ...flags,
    crds: crd,
    crdModules: crdModule,
    kubeConfig: kubeconfig,
    onNotice: printNotice,
    onProgress: progress("Generated"),
  };
  const onResult = (result: GenerateResult): void => print(summary(result, flags.out));
  if (watch) {
    const { generateOnChange } = await import("../../codegen/output/watch.js");
    await generateOnChange({ ...options, onResult, onError: (error) => printError(error.message) });
  } else {
    const { generate } = await import("../../codegen/output/generate.js");
    onResult(await generate(options));
  }
}

const mostFilesToList = 12;

function summary(
  { kinds, written, removed, rulesLeftToServer, crdFiles }: GenerateResult,
  out: string,
): string {
  const folder = oneLine(out.replace(/\/+$/, ""));
  const files = [
    ...written.map((path) => `wrote ${folder}/${path}`),
    ...removed.map((path) => `removed ${folder}/${path}`),
  ].filter((line) => !line.endsWith("/index.ts"));
  const changes = [
    ...(written.length > 0 ? [`${counted(written.length, "file")} written`] : []),
    ...(removed.length > 0 ? [`${counted(removed.length, "file")} removed`] : []),
  ];
  return [
    ...(crdFiles?.written ?? []).map((path) => `wrote ${oneLine(path)}`),
    ...(crdFiles?.removed ?? []).map((path) => `removed ${oneLine(path)}`),
    ...(files.length <= mostFilesToList ? files : []),
    `${countedKinds(kinds)} in ${folder}: ${changes.join(", ") || "nothing to change"}.`,
    ...(rulesLeftToServer > 0
      ? [`${counted(rulesLeftToServer, "CEL rule")} cannot be evaluated here; the API server checks those.`]
      : []),
  ].join("\n");
}
