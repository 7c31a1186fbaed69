import { readFile } from "node:fs/promises";
import { dirname, join } from "node:path";
import { cluster } from "../support/cluster.js";

/**
 * Puts objects into the test control plane's etcd, as a restored snapshot would. The API server gives whatever is
 * created through it a new uid, and stored digests and owner references hold only for the old one.
 */
export async function restore(objects: readonly any[]) {
  const log = await readFile(join(dirname(cluster.kubeConfig), "etcd.log"), "utf8");
  const [, etcd] = /advertise.client.URLs\W+(http:\/\/127\.0\.0\.1:\d+)/i.exec(log)!;
  for (const object of objects) {
    const { resourceVersion, ...metadata } = object.metadata;
    const body = { key: btoa(keyOf(object)), value: btoa(JSON.stringify({ ...object, metadata })) };
    const reply = await fetch(`${etcd}/v3/kv/put`, { method: "POST", body: JSON.stringify(body) });
    if (!reply.ok) throw new Error(`etcd refused ${keyOf(object)}: ${await reply.text()}`);
  }
}

/** For custom kinds, and for core kinds with a regular plural. */
function keyOf({ apiVersion, kind, metadata }: any): string {
  const plural = kind === "Service" ? "services/specs" : `${kind.toLowerCase()}s`;
  const group = apiVersion.split("/").slice(0, -1);
  return ["/registry", ...group, plural, metadata.namespace, metadata.name].join("/");
}
