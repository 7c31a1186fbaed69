import { isList, isRecord } from "../../src/base/json.js";
import type { Crd } from "../../src/crd/crd.js";
import type { Installation } from "../../src/operator/definition.js";
import { rulesOf } from "../../src/operator/permissions/derive.js";
import { roleManifests, serviceAccount, type Manifest } from "../../src/operator/permissions/rbac.js";
import { configurationsOf, webhookManifests } from "../../src/webhooks/manifests.js";
import { toYaml } from "../yaml.js";
import { crdManifest } from "./crds.js";
import { workloadManifests, type Setup } from "./workload.js";

const kustomization = { apiVersion: "kustomize.config.k8s.io/v1beta1", kind: "Kustomization" };

/** The folder of a transformer that an overlay with `namespace` needs, if there are Roles in other namespaces. */
export const keepNamespaces = "keep-role-namespaces";

/** A kustomize base, by path, which an overlay can rename and move. */
export function kustomizeFiles(given: Setup, crds: readonly Crd[]): Map<string, string> {
  const setup = withUnambiguousNames(given);
  const { operator, installation } = setup;
  const { rbac, elsewhere } = rbacOf(setup);
  const { webhooks, variable } = webhooksOf(setup);
  const resources = new Map([
    ...crds.map((crd): [string, object[]] => [`crds/${crd.name}.yaml`, [crdManifest(crd, setup)]]),
    ["rbac.yaml", rbac],
    ["deployment.yaml", workloadManifests(setup)],
  ]);
  if (operator.webhooks) resources.set("webhooks.yaml", webhooks);

  const files = new Map([...resources].map(([path, objects]) => [path, toYaml(objects)]));
  const base = {
    ...kustomization,
    resources: [...resources.keys()],
    ...(operator.webhooks && { configurations: ["references.yaml"] }),
    ...(variable && { vars: [variable] }),
  };
  const advice = `# An overlay that sets \`namespace\` must list ${keepNamespaces}/ under \`transformers\`.\n`;
  files.set("kustomization.yaml", (elsewhere.length > 0 ? advice : "") + toYaml([base]));
  if (operator.webhooks) {
    const about = `# Where ${installation.name} names its own objects, beyond the places that kustomize knows.\n`;
    files.set("references.yaml", about + toYaml([references(setup)]));
  }
  if (elsewhere.length > 0) {
    files.set(
      `${keepNamespaces}/kustomization.yaml`,
      toYaml([{ ...kustomization, resources: ["patches.yaml"] }]),
    );
    files.set(
      `${keepNamespaces}/patches.yaml`,
      toYaml([...elsewhere.map(puttingBack), rebinding(elsewhere, installation)]),
    );
  }
  return files;
}

/**
 * kustomize renames every entry of `resourceNames` that matches a webhook configuration, whatever the rule is for.
 * An operator that is named after its CRD would so lose its rights on that CRD.
 */
function withUnambiguousNames(setup: Setup): Setup {
  const { operator, installation } = setup;
  const ambiguous = rulesOf(operator, installation.namespace).some(
    ({ name, namespace, resource }) =>
      name === operator.name && namespace === undefined && !resource.endsWith("webhookconfigurations"),
  );
  if (!operator.webhooks || !ambiguous) return setup;
  const name = `webhooks.${operator.name}`;
  const names = { ...operator.webhooks.names, onMutate: name, onValidate: name };
  return { ...setup, operator: { ...operator, webhooks: { ...operator.webhooks, names } } };
}

/** Roles for namespaces that the operator names are kept apart from the one that moves with it, even where they meet. */
function rbacOf({ operator, installation }: Setup): { rbac: Manifest[]; elsewhere: Manifest[] } {
  const home = "(home)";
  const nameIn = (namespace = home): string =>
    namespace === home ? installation.name : `${installation.name}-in-${namespace}`;
  const roles = roleManifests(rulesOf(operator, home), installation, nameIn);
  const placed = (role: Manifest): Manifest =>
    role.metadata.namespace === home
      ? { ...role, metadata: { ...role.metadata, namespace: installation.namespace } }
      : role;
  return {
    rbac: [serviceAccount(installation), ...roles.map(placed)],
    elsewhere: roles.filter(({ kind, metadata }) => kind === "Role" && metadata.namespace !== home),
  };
}

/** An overlay's `namespace` moves every object, and no base can exempt one. */
function puttingBack({ metadata: { name, namespace } }: Manifest): object {
  return {
    apiVersion: "builtin",
    kind: "PatchTransformer",
    metadata: { name },
    target: { kind: "Role|RoleBinding", name },
    patch: toYaml([[{ op: "replace", path: "/metadata/namespace", value: namespace }]]),
  };
}

/** kustomize renames a binding's subject only if it finds the account in the namespace that the subject names. */
function rebinding(roles: readonly Manifest[], { name }: Installation): object {
  const source = { kind: "ServiceAccount", name, fieldPath: "metadata.namespace" };
  const targets = roles.map(({ metadata }) => ({
    select: { kind: "RoleBinding", name: metadata.name },
    fieldPaths: ["subjects.0.namespace"],
  }));
  return {
    apiVersion: "builtin",
    kind: "ReplacementTransformer",
    metadata: { name },
    replacements: [{ source, targets }],
  };
}

/**
 * A webhook for a built-in kind spares the operator's own namespace, or its pods could never start. Only a variable
 * lets a selector follow an overlay's `namespace`, and since kustomize warns of variables, there is none otherwise.
 */
function webhooksOf({ operator, installation }: Setup): { webhooks: object[]; variable?: object } {
  const name = `${installation.name.toUpperCase().replaceAll("-", "_")}_NAMESPACE`;
  const plain = webhookManifests(operator, installation);
  const varying = webhookManifests(operator, { ...installation, namespace: `$(${name})` });
  const webhooks = plain.map((manifest, position) => {
    if (!isList(manifest.webhooks)) return manifest;
    const selectors = (varying[position]!.webhooks as Manifest[]).map((entry) => entry.namespaceSelector);
    const entries = manifest.webhooks.filter(isRecord).map((entry, index) => ({
      ...entry,
      ...(selectors[index] !== undefined && { namespaceSelector: selectors[index] }),
    }));
    return { ...manifest, webhooks: entries };
  });
  if (!JSON.stringify(webhooks).includes(`$(${name})`)) return { webhooks };
  const objref = { apiVersion: "v1", kind: "ServiceAccount", name: installation.name };
  return { webhooks, variable: { name, objref, fieldref: { fieldPath: "metadata.namespace" } } };
}

function references({ operator: { webhooks } }: Setup): object {
  const environment = { kind: "Deployment", path: "spec/template/spec/containers/env/value" };
  const rights = (kind: string): object => ({ kind, path: "rules/resourceNames" });
  const conversion = {
    kind: "CustomResourceDefinition",
    path: "spec/conversion/webhook/clientConfig/service/name",
  };
  const configurations = configurationsOf(webhooks!).map(({ kind }) => kind.kind);
  return {
    nameReference: [
      // The Secret has the Service's name, and so follows it.
      { kind: "Service", version: "v1", fieldSpecs: [environment, rights("Role"), conversion] },
      ...configurations.map((kind) => ({ kind, fieldSpecs: [environment, rights("ClusterRole")] })),
    ],
    varReference: configurations.map((kind) => ({
      kind,
      path: "webhooks/namespaceSelector/matchExpressions/values",
    })),
  };
}
