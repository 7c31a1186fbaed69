import type { KubernetesObject } from "../../schema/object.js";
import type { Installation, OperatorDefinition } from "../definition.js";
import { rulesOf } from "./derive.js";
import type { Rule } from "./rules.js";

/** A Kubernetes object as plain JSON, ready to be applied. */
export interface Manifest extends KubernetesObject {
  readonly metadata: KubernetesObject["metadata"] & { readonly name: string };
  readonly [field: string]: unknown;
}

const rbacGroup = "rbac.authorization.k8s.io";

/** The operator's ServiceAccount, and a role with its binding for each place where it needs rights. */
export function rbacManifests(operator: OperatorDefinition, installation: Installation): Manifest[] {
  const rules = rulesOf(operator, installation.namespace);
  return [serviceAccount(installation), ...roleManifests(rules, installation, () => installation.name)];
}

export function serviceAccount({ name, namespace, labels }: Installation): Manifest {
  return { apiVersion: "v1", kind: "ServiceAccount", metadata: { name, namespace, labels } };
}

/** Grants rules to the ServiceAccount. `nameIn` names the role of a namespace, or the ClusterRole. */
export function roleManifests(
  rules: readonly Rule[],
  account: Installation,
  nameIn: (namespace: string | undefined) => string,
): Manifest[] {
  return [...new Set(rules.map(({ namespace }) => namespace))].flatMap((namespace) => {
    const apiVersion = `${rbacGroup}/v1`;
    const kind = namespace === undefined ? "ClusterRole" : "Role";
    const name = nameIn(namespace);
    const metadata = { name, ...(namespace && { namespace }), labels: account.labels };
    return [
      {
        apiVersion,
        kind,
        metadata,
        rules: rules.filter((rule) => rule.namespace === namespace).map(policyRule),
      },
      {
        apiVersion,
        kind: `${kind}Binding`,
        metadata,
        roleRef: { apiGroup: rbacGroup, kind, name },
        subjects: [{ kind: "ServiceAccount", name: account.name, namespace: account.namespace }],
      },
    ];
  });
}

function policyRule({ apiGroup, resource, name, verbs }: Rule): object {
  return { apiGroups: [apiGroup], resources: [resource], ...(name && { resourceNames: [name] }), verbs };
}
