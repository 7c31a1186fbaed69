import { Event, Namespace, Secret } from "crdkit/k8s";
import { startFaultProxy } from "crdkit/testing";
import { expect, onTestFinished, test } from "vitest";
import { replicator } from "../../examples/replicator/operator.js";
import { cluster, describeCluster } from "../support/cluster.js";
import { recordLogs } from "../support/logs.js";

const { client } = cluster;
const offered = (value: string | null) => ({ labels: { "replicator.example.com/replicate": value } }) as any;

describeCluster("the replicator example", () => {
  test("copies follow the original and the namespaces' consent, under the derived RBAC, and no other Secret is read", async () => {
    const namespaces = await Promise.all([1, 2, 3, 4].map(() => cluster.newNamespace()));
    const [home, shop, taken, other] = namespaces as [string, string, string, string];
    const consent = (name: string, value: string | null) =>
      client.patch(
        Namespace,
        { name },
        { metadata: { labels: { [`secrets.replicator.example.com/${home}`]: value } } },
      );
    const original = { name: "registry", namespace: home };
    const tokens = () =>
      Promise.all(
        [shop, taken, other].map(async (namespace) => {
          const token = (await client.get(Secret, { ...original, namespace }))?.data?.token;
          return token && atob(token);
        }),
      );
    const logs = recordLogs();
    const options = { namespaces, coordination: "none", logger: logs.logger } as const;
    const proxy = await startFaultProxy(await cluster.kubeConfigForOperator(replicator(options)));
    onTestFinished(() => proxy.stop());
    async function start() {
      const operator = replicator({ ...options, kubeConfig: proxy.kubeConfig });
      onTestFinished(() => operator.stop());
      await operator.start();
      return operator;
    }

    await client.create(Secret, {
      metadata: { ...original, namespace: taken },
      stringData: { token: "theirs" },
    });
    await client.create(Secret, {
      metadata: { ...original, ...offered("true") },
      stringData: { token: "one" },
    });
    await Promise.all([shop, taken].map((name) => consent(name, "true")));
    const first = await start();
    await expect.poll(tokens).toEqual(["one", "theirs", undefined]);
    await expect.poll(() => client.list(Event, { namespace: home })).toMatchObject([{ reason: "NameTaken" }]);
    expect(proxy.find({ verb: "get", resource: "secrets", namespace: taken })).toEqual([]);

    await client.patch(Secret, { ...original, namespace: shop }, { stringData: { token: "edited" } });
    await expect.poll(tokens).toEqual(["one", "theirs", undefined]);
    await client.patch(Secret, original, { stringData: { token: "two" } });
    await client.delete(Secret, { ...original, namespace: taken });
    await expect.poll(tokens).toEqual(["two", "two", undefined]);
    await consent(taken, null);
    await expect.poll(tokens).toEqual(["two", undefined, undefined]);

    await first.stop();
    await client.patch(Secret, original, { metadata: offered(null) });
    await start();
    await expect.poll(tokens).toEqual([undefined, undefined, undefined]);
    await client.patch(Secret, original, { metadata: offered("true") });
    await expect.poll(tokens).toEqual(["two", undefined, undefined]);
    await client.delete(Secret, original);
    await expect.poll(() => client.get(Secret, original)).toBeUndefined();
    expect(await tokens()).toEqual([undefined, undefined, undefined]);
    expect(logs.lines.filter(({ level }) => level === "error")).toEqual([]);
  });
});
