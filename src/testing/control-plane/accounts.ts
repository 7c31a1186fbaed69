import { randomUUID } from "node:crypto";
import { dirname, join } from "node:path";
import { Client } from "../../client/client.js";
import { loadAccess } from "../../client/config/kubeconfig.js";
import { ConflictError } from "../../client/errors.js";
import { resourcePath } from "../../client/paths.js";
import type { Ref } from "../../schema/object.js";
import { writeKubeConfig } from "../kubeconfig-file.js";

const serviceAccounts = { apiVersion: "v1", plural: "serviceaccounts", namespaced: true };
const tokenSeconds = 24 * 60 * 60;

/** Creates the ServiceAccount if need be, and writes a kubeconfig with a token of its beside the admin's. */
export async function kubeConfigFor(
  adminKubeConfig: string,
  { name, namespace = "default" }: Ref,
): Promise<string> {
  const client = new Client({ kubeConfig: adminKubeConfig });
  try {
    const body = { metadata: { name } };
    await client
      .request({ method: "POST", path: resourcePath(serviceAccounts, { namespace }), body })
      .catch((error) => {
        if (!(error instanceof ConflictError)) throw error;
      });
    const { status } = await client.request<{ status: { token: string } }>({
      method: "POST",
      path: resourcePath(serviceAccounts, { namespace, name, subresource: "token" }),
      body: { spec: { expirationSeconds: tokenSeconds } },
    });
    const { cluster } = await loadAccess(adminKubeConfig);
    const file = join(dirname(adminKubeConfig), `${randomUUID()}.kubeconfig`);
    return await writeKubeConfig(file, { cluster, user: { token: status.token }, namespace });
  } finally {
    await client.close();
  }
}
