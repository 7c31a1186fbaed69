import { writeFile } from "node:fs/promises";
import type { Access } from "../client/config/access.js";

/** Writes a kubeconfig with one context, that only its owner can read, and returns its path. */
export async function writeKubeConfig(file: string, { cluster, user, namespace }: Access): Promise<string> {
  const name = "crdkit-test";
  const content = {
    apiVersion: "v1",
    kind: "Config",
    "current-context": name,
    contexts: [{ name, context: { cluster: name, user: name, namespace } }],
    clusters: [{ name, cluster }],
    users: [{ name, user }],
  };
  await writeFile(file, `${JSON.stringify(content, null, 2)}\n`, { mode: 0o600 });
  return file;
}
