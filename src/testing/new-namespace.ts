import type { Client } from "../client/client.js";
import { ConflictError } from "../client/errors.js";
import type { Stored } from "../schema/object.js";

const attempts = 8;

/**
 * Creates a namespace whose name begins with `prefix`, and resolves to that name. Kubernetes 1.30 draws
 * one random suffix and fails if it is taken, which among a thousand namespaces happens in one run of 30.
 */
export async function newNamespace(client: Client, prefix: string): Promise<string> {
  const body = { metadata: { generateName: prefix } };
  for (let attempt = 1; ; attempt++) {
    try {
      const { metadata } = await client.request<Stored>({ method: "POST", path: "/api/v1/namespaces", body });
      return metadata.name;
    } catch (error) {
      if (!(error instanceof ConflictError) || attempt === attempts) throw error;
    }
  }
}
