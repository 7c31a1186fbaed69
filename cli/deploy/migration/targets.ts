import { existsSync } from "node:fs";
import { filesUnder, readFile } from "../../../src/base/files.js";
import { InputError } from "../../../src/base/input-error.js";
import type { KubeConfigSource } from "../../../src/client/transport.js";
import { crdsInFiles } from "../../../src/crd/bundle.js";
import { resourceName } from "../../../src/handlers/webhooks/define.js";
import { dnsSubdomain } from "../../../src/schema/metadata/names.js";
import { loadOperator } from "../../load.js";
import { typedPath } from "../../options.js";

export interface MigrationTarget {
  /** The CRD's. */
  readonly name: string;
  /** Whether an operator has `onConvert` handlers for it. */
  readonly converted?: boolean;
  /** The cluster that its operator names, if any. */
  readonly kubeConfig?: KubeConfigSource | undefined;
}

/** As `kubectl get crds -o name` writes it. */
const kindPrefix = /^(crds?|customresourcedefinitions?(\.apiextensions\.k8s\.io)?)\//;

/** The CRDs that an argument of `crdkit migrate` stands for: a name, an operator's file, or CRD files. */
export async function targetsOf(argument: string): Promise<MigrationTarget[]> {
  const path = typedPath(argument);
  if (/\.[cm]?[jt]s$/.test(path)) return ofOperator(path);
  if (existsSync(path) || /\.(ya?ml|json)$/.test(path)) return inFiles(path);
  const name = argument.replace(kindPrefix, "");
  if (dnsSubdomain.test(name) && name.includes(".")) return [{ name }];
  const reason = "is neither a file nor the full name of a CRD, such as webapps.web.example.com";
  throw new InputError({ file: JSON.stringify(argument) }, reason);
}

async function ofOperator(file: string): Promise<MigrationTarget[]> {
  const { handlers, webhooks, kubeConfig } = (await loadOperator(file))["~definition"];
  const converted = [...(webhooks?.conversions.keys() ?? [])];
  const handled = [...handlers, ...(webhooks?.admissions ?? [])]
    .filter(({ kind }) => !kind["~descriptor"].builtIn)
    .map(({ kind }) => resourceName(kind));
  const names = [...new Set([...converted, ...handled])];
  if (names.length === 0)
    throw new InputError({ file }, "has no handler for a custom resource; name the CRD instead");
  return names.map((name) => ({ name, converted: converted.includes(name), kubeConfig }));
}

function inFiles(path: string): MigrationTarget[] {
  if (!existsSync(path)) throw new InputError({ file: path }, "no such file or folder");
  const files = filesUnder(path).map((file) => readFile(file, file !== path));
  const { crds, skipped } = crdsInFiles(files, { forServer: true });
  if (crds.length === 0)
    throw skipped[0] ?? new InputError({ file: path }, "holds no CustomResourceDefinition");
  return [...new Set(crds.map(({ name }) => name))].map((name) => ({ name }));
}
