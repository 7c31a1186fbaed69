import { createHash } from "node:crypto";
import type { KubernetesObject } from "../../schema/object.js";
import type { OperatorDefinition } from "../definition.js";
import { rulesOf } from "./derive.js";
import type { Rule } from "./rules.js";

/** A Kubernetes object as plain JSON, ready to be applied. */
export interface Manifest extends KubernetesObject {
  readonly metadata: KubernetesObject["metadata"] & { readonly name: string };
  readonly [field: string]: unknown;
}

/** Where an operator is installed, and what its objects are called. */
export interface Installation {
  /** A DNS label, which every kind takes as a name and every label as a value. */
  readonly name: string;
  readonly namespace: string;
  readonly labels: Readonly<Record<string, string>>;
}

const rbacGroup = "rbac.authorization.k8s.io";
/** Leaves room within a label's 63 characters for a suffix such as `-webhooks`. */
const longestName = 50;

export function installationOf(operator: Pick<OperatorDefinition, "name">, namespace: string): Installation {
  let name = operator.name.replaceAll(".", "-").replace(/^\d/, "operator-$&");
  if (name.length > longestName) {
    const suffix = createHash("sha256").update(operator.name).digest("hex").slice(0, 8);
    name = `${name.slice(0, longestName - suffix.length - 1)}-${suffix}`;
  }
  return { name, namespace, labels: { "app.kubernetes.io/name": name } };
}

/** The operator's ServiceAccount, and a role with its binding for each place where it needs rights. */
export function rbacManifests(operator: OperatorDefinition, installation: Installation): Manifest[] {
  const { name, namespace: home, labels } = installation;
  const rules = rulesOf(operator, home);
  const roles = [...new Set(rules.map(({ namespace }) => namespace))].flatMap((namespace) => {
    const apiVersion = `${rbacGroup}/v1`;
    const kind = namespace === undefined ? "ClusterRole" : "Role";
    const metadata = { name, ...(namespace && { namespace }), labels };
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
        subjects: [{ kind: "ServiceAccount", name, namespace: home }],
      },
    ];
  });
  return [
    { apiVersion: "v1", kind: "ServiceAccount", metadata: { name, namespace: home, labels } },
    ...roles,
  ];
}

function policyRule({ apiGroup, resource, name, verbs }: Rule): object {
  return { apiGroups: [apiGroup], resources: [resource], ...(name && { resourceNames: [name] }), verbs };
}
