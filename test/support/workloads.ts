import { Deployment } from "crdkit/k8s";

export function deploymentOf(name: string, image: string, variables: Record<string, string> = {}) {
  const labels = { app: name };
  const env = Object.entries(variables).map(([name, value]) => ({ name, value }));
  const template = { metadata: { labels }, spec: { containers: [{ name: "main", image, env }] } };
  return new Deployment({ metadata: { name }, spec: { selector: { matchLabels: labels }, template } });
}

/** The child as another operator would make it. */
export function ownedBy({ apiVersion, kind, metadata: { name, namespace, uid } }: any, child: any) {
  const ownerReferences = [{ apiVersion, kind, name, uid, controller: true, blockOwnerDeletion: true }];
  return { ...child, metadata: { ...child.metadata, namespace, ownerReferences } };
}
