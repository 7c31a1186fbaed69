import { Operator } from "crdkit";
import { ConfigMap } from "crdkit/k8s";
import { startControlPlane, startFaultProxy } from "crdkit/testing";
import { expect, onTestFinished, test } from "vitest";
import { describeCluster } from "../support/cluster.js";
import { testKind } from "../support/kinds.js";
import { recordLogs } from "../support/logs.js";
import { configMap, numbered, uids } from "./support.js";

const Widget = testKind("stale-orphans.faults.test");
const namespace = "default";

describeCluster("with a garbage collector", () => {
  test("children survive the orphan deletion of a parent whose watch lags", async () => {
    const plane = await startControlPlane({ crds: Widget.crd, garbageCollection: true });
    onTestFinished(() => plane.stop());
    const proxy = await startFaultProxy(plane.kubeConfig);
    onTestFinished(() => proxy.stop());
    const { client } = plane;
    const rerun = new Set<string>();
    let orphaning = false;
    const handler = Widget.reconcile({ into: "a", owns: [ConfigMap] }, async ({ object, apply }) => {
      const { name } = object.metadata;
      await apply(configMap(name)).finally(() => orphaning && rerun.add(name));
      return "applied";
    });
    const operator = new Operator({
      name: "test.example.com",
      handlers: [handler],
      namespaces: [namespace],
      kubeConfig: proxy.kubeConfig,
      logger: recordLogs().logger,
    });
    onTestFinished(() => operator.stop());
    const names = numbered(10);
    const parents = (): Promise<any[]> => client.list(Widget, { namespace });
    for (const name of names) await client.create(Widget, { metadata: { name, namespace }, spec: {} });
    await operator.start();
    await expect.poll(async () => (await parents()).every(({ status }) => status)).toBe(true);
    const children = await uids(ConfigMap, namespace, client);

    proxy.watches({ resource: "widgets" }).hold();
    orphaning = true;
    for (const name of names) await client.delete(Widget, { name, namespace }, { propagation: "Orphan" });
    await expect.poll(parents).toEqual([]);
    await expect.poll(() => rerun.size).toBe(names.length);
    await operator.stop();
    const survivors = await client.list(ConfigMap, { namespace });
    expect(survivors.flatMap(({ metadata }) => metadata.ownerReferences ?? [])).toEqual([]);
    expect(await uids(ConfigMap, namespace, client)).toEqual(children);
  });
});
