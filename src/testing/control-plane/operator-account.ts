import { randomBytes } from "node:crypto";
import { Client } from "../../client/client.js";
import { resourcePath } from "../../client/paths.js";
import { installationOf } from "../../operator/definition.js";
import type { Operator } from "../../operator/operator.js";
import { rulesOf } from "../../operator/permissions/derive.js";
import { rbacManifests, type Manifest } from "../../operator/permissions/rbac.js";
import { missingRules } from "../../operator/permissions/review.js";
import { waitUntil } from "../wait.js";
import { kubeConfigFor } from "./accounts.js";

/**
 * Applies the RBAC that `crdkit manifests` prints, and writes a kubeconfig for its ServiceAccount. Each call
 * makes a new account, so that no right is left over from an earlier one.
 */
export async function kubeConfigForOperator(
  adminKubeConfig: string,
  operator: Operator,
  namespace = "default",
): Promise<string> {
  const definition = operator["~definition"];
  const installation = installationOf(definition, namespace);
  const name = `${installation.name}-${randomBytes(4).toString("hex")}`;
  const manifests = rbacManifests(definition, { ...installation, name });
  const namespaces = [...new Set(manifests.flatMap(({ metadata }) => metadata.namespace ?? []))].map(
    (name) => ({ apiVersion: "v1", kind: "Namespace", metadata: { name } }),
  );
  await withClient(adminKubeConfig, async (admin) => {
    for (const manifest of [...namespaces, ...manifests]) await apply(admin, manifest);
  });

  const kubeConfig = await kubeConfigFor(adminKubeConfig, { name, namespace });
  // The authorizer learns of new roles through a watch of its own.
  await withClient(kubeConfig, (account) =>
    waitUntil(
      async () => (await missingRules(account, rulesOf(definition, namespace))).length === 0,
      () => `the roles of ${name} have not taken effect.`,
    ),
  );
  return kubeConfig;
}

function apply(client: Client, manifest: Manifest): Promise<unknown> {
  const { apiVersion, kind, metadata } = manifest;
  const resource = {
    apiVersion,
    plural: `${kind.toLowerCase()}s`,
    namespaced: metadata.namespace !== undefined,
  };
  return client.request({
    method: "PATCH",
    path: resourcePath(resource, metadata),
    query: { fieldManager: "crdkit-testing" },
    contentType: "application/apply-patch+yaml",
    body: manifest,
  });
}

async function withClient(kubeConfig: string, use: (client: Client) => Promise<void>): Promise<void> {
  const client = new Client({ kubeConfig });
  await use(client).finally(() => client.close());
}
