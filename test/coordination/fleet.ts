import { Operator, type OperatorOptions } from "crdkit";
import { startFaultProxy } from "crdkit/testing";
import type { TestContext } from "vitest";
import { cluster } from "../support/cluster.js";
import { recordLogs } from "../support/logs.js";

export const name = "test.example.com";
/** Longer than any test, so that a busy machine loses no Lease, and no hand-over comes about by expiry. */
export const lasting = { leaseDuration: "10m", renewDeadline: "5m", retryPeriod: "250ms" };
/** Only for a replica whose Lease is meant to run out. */
export const expiring = { leaseDuration: "4s", renewDeadline: "3s", retryPeriod: "250ms" };

/** A namespace for one test, and the replicas of an operator in it. Each has its own way to the server. */
export async function fleet(
  { onTestFinished }: TestContext,
  Kind: any,
  mode: "leader" | "sharded",
  timings = lasting,
) {
  const namespace = await cluster.newNamespace();
  const leasesPath = `/apis/coordination.k8s.io/v1/namespaces/${namespace}/leases`;
  const leases = async (): Promise<any[]> => (await cluster.request("GET", leasesPath)).items;
  const objects = (): Promise<any[]> => cluster.client.list(Kind, { namespace });
  const create = (name: string) => cluster.client.create(Kind, { metadata: { name, namespace }, spec: {} });

  async function prepare(
    identity: string,
    handlers: OperatorOptions["handlers"],
    more?: Partial<OperatorOptions>,
  ) {
    const proxy = await startFaultProxy((more?.kubeConfig as string) ?? cluster.kubeConfig);
    const logs = recordLogs();
    const operator = new Operator({
      name,
      handlers,
      namespaces: [namespace],
      logger: logs.logger,
      coordination: { mode, namespace, identity, ...timings },
      ...more,
      kubeConfig: proxy.kubeConfig,
    });
    onTestFinished(() => operator.stop().finally(() => proxy.stop()));
    return {
      operator,
      proxy,
      logs,
      writes: () => proxy.find(({ write, resource }) => write && !resource.startsWith("selfsubject")),
      /** Until `release()`, it can do anything but use Leases. */
      cutOff: () => proxy.inject({ on: { resource: "leases" }, refuse: 500, times: Infinity }),
    };
  }

  return {
    namespace,
    leasesPath,
    leases,
    objects,
    create,
    prepare,
    async start(...parameters: Parameters<typeof prepare>) {
      const replica = await prepare(...parameters);
      await replica.operator.start();
      return replica;
    },
    async createMany(count: number, prefix = "widget") {
      const names = Array.from({ length: count }, (_, i) => `${prefix}-${i}`);
      for (let i = 0; i < count; i += 20) await Promise.all(names.slice(i, i + 20).map(create));
      return names;
    },
    /** The replica that each object's `status.a` names, by the object's name. */
    handledBy: async (): Promise<Record<string, string | undefined>> =>
      Object.fromEntries((await objects()).map(({ metadata, status }) => [metadata.name, status?.a])),
    /** Whether so many replicas agree on who the members are, and have nothing left to hand over. */
    async isBalanced(count: number) {
      const claims = (await leases()).map(({ metadata }) =>
        JSON.parse(metadata.annotations[`${name}/crdkit-claim`]),
      );
      const agreed = claims.every(
        ({ members, finishing }) => members.length === count && finishing.length === 0,
      );
      return claims.length === count && agreed;
    },
  };
}
