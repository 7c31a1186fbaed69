import { ConfigMap } from "crdkit/k8s";
import { expect } from "vitest";
import type { Runtime } from "../../src/operator/runtime.js";
import type { stage } from "../engine/stage.js";
import { cluster } from "../support/cluster.js";

export type Stage = Awaited<ReturnType<typeof stage>>;

export const numbered = (count: number, prefix = "widget") =>
  Array.from({ length: count }, (_, i) => `${prefix}-${i}`);

export const configMap = (name: string, data: Record<string, string> = {}) =>
  new ConfigMap({ metadata: { name }, data });

/** The uid of each object, by name. An object that was deleted and made again has another. */
export async function uids(kind: any, namespace: string, client = cluster.client) {
  const objects = await client.list(kind, { namespace });
  return Object.fromEntries(objects.map(({ metadata }: any) => [metadata.name, metadata.uid]));
}

/** Waits until the operator has nothing to do. Unlike `settle`, it does not need the watches to work. */
export async function idle({ engine: { queue } }: Pick<Runtime, "engine">) {
  await expect.poll(() => queue.waiting + queue.working).toBe(0);
}

/** Ends the watch of a kind, and refuses its lists and watches. Resolves once the operator has met the refusal. */
export async function refuseKind({ proxy, logs }: Stage, resource: string, code: number) {
  await expect.poll(() => proxy.watches({ resource }).count).toBe(1);
  const on = { resource, verb: /^(list|watch)$/ };
  const refusal = proxy.inject({ on, refuse: code, times: Infinity });
  proxy.watches({ resource }).expire();
  await expect.poll(() => logs.about(`cannot watch ${resource}`)).not.toEqual([]);
  return refusal;
}
