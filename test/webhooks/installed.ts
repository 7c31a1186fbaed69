import type { Operator } from "crdkit";
import { installationOf } from "../../src/operator/definition.js";
import { kubeConfigForOperator } from "../../src/testing/control-plane/operator-account.js";
import { webhookManifests } from "../../src/webhooks/manifests.js";
import { applyManifest } from "../deploy/apply.js";
import { cluster } from "../support/cluster.js";

/**
 * Installs an operator's webhook manifests and RBAC in a namespace, and returns its ServiceAccount's kubeconfig.
 * There are no pods here, so its Service is an ExternalName for loopback.
 */
export async function install(operator: Operator, namespace: string): Promise<string> {
  const definition = operator["~definition"];
  for (const manifest of webhookManifests(definition, installationOf(definition, namespace))) {
    const spec = { type: "ExternalName", externalName: "127.0.0.1" };
    await applyManifest(manifest.kind === "Service" ? { ...manifest, spec } : manifest);
  }
  return kubeConfigForOperator(cluster.kubeConfig, operator, namespace);
}
