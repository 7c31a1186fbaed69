import { execFile } from "node:child_process";
import { promisify } from "node:util";
import { loadAll } from "js-yaml";
import { chartFiles } from "../../cli/deploy/helm/chart.js";
import { kustomizeFiles } from "../../cli/deploy/kustomize.js";
import { setupOf, type ManifestsOptions } from "../../cli/deploy/manifests.js";
import { writeFolder } from "../../cli/deploy/output.js";
import { crdsInObject } from "../../src/crd/bundle.js";
import type { Operator } from "../../src/index.js";
import { describeRule, simplify } from "../../src/operator/permissions/rules.js";
import { folder } from "../read/support.js";
import { programFrom } from "../support/programs.js";

export const helmProgram = await programFrom(["kubernetes-helm"], "helm");
export const kubectlProgram = await programFrom(["kubernetes-client"], "kubectl");

/** A folder for one test, with Helm and kubectl set up to know of nothing outside it but `kubeConfig`. */
export function workspace(kubeConfig = "/no-cluster") {
  const dir = folder();
  const options = {
    cwd: dir.path(),
    env: { PATH: process.env.PATH, HOME: dir.path(), KUBECONFIG: kubeConfig },
  };
  const run = async (program: string | undefined, args: string[]) => {
    const { stdout } = await promisify(execFile)(program!, args, options).catch((error) => {
      throw new Error(error.stdout + error.stderr);
    });
    return stdout;
  };
  const writer =
    (name: string, files: typeof chartFiles) =>
    (operator: Operator, crds: object[] = [], flags: ManifestsOptions = {}) => {
      const read = crds.flatMap((crd) => crdsInObject(crd, "crd", {}).crds);
      writeFolder(dir.path(name), files(setupOf(operator, flags), read));
    };
  return {
    ...dir,
    writeChart: writer("chart", chartFiles),
    writeBase: writer("base", kustomizeFiles),
    helm: (...args: string[]) => run(helmProgram, args),
    kubectl: (...args: string[]) => run(kubectlProgram, args),
    values: (values: object) => ["--values", dir.write("my-values.json", JSON.stringify(values))],
  };
}

export const objectsIn = (yaml: string) => (loadAll(yaml) as any[]).filter(Boolean);

export const ofKind = (objects: any[], wanted: string) => objects.find(({ kind }) => kind === wanted);

export const podOf = (objects: any[]) => ofKind(objects, "Deployment").spec.template.spec;

export function environmentOf(objects: any[]): Record<string, string> {
  return Object.fromEntries(podOf(objects).containers[0].env.map(({ name, value }: any) => [name, value]));
}

/** What the pods may do, in words, found by following the bindings of their ServiceAccount. */
export function rightsIn(objects: any[]): string[] {
  const account = {
    name: podOf(objects).serviceAccountName,
    namespace: ofKind(objects, "Deployment").metadata.namespace,
  };
  const rules = objects
    .filter(({ subjects }) =>
      subjects?.some((it: any) => it.name === account.name && it.namespace === account.namespace),
    )
    .flatMap(({ roleRef, metadata: { namespace } }) => {
      const role = objects.find(
        ({ kind, metadata }) =>
          kind === roleRef.kind && metadata.name === roleRef.name && metadata.namespace === namespace,
      );
      return role.rules.map(
        ({ apiGroups: [apiGroup], resources: [resource], resourceNames, verbs }: any) => ({
          ...{ apiGroup, resource, verbs, namespace },
          name: resourceNames?.[0],
        }),
      );
    });
  return simplify(rules).map(describeRule);
}
