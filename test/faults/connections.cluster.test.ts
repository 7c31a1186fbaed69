import { Operator } from "crdkit";
import { startControlPlane } from "crdkit/testing";
import { expect, onTestFinished, test } from "vitest";
import { checksByPath, judge } from "../../src/operator/monitoring/health.js";
import { stage } from "../engine/stage.js";
import { cluster, describeCluster } from "../support/cluster.js";
import { testKind } from "../support/kinds.js";
import { recordLogs } from "../support/logs.js";

const Widget = testKind("connections.faults.test");
const handlers = [Widget.reconcile({ into: "count" }, ({ object }) => object.spec.size)];

describeCluster("an operator", () => {
  test("is unhealthy while its watch is silent, and catches up on a new connection", async () => {
    await cluster.installCrds(Widget.crd);
    const s = await stage(Widget);
    const runtime = await s.start(handlers);
    const health = async () => (await judge(checksByPath(runtime).get("/healthz")!)).text;
    // A result shows that the watch works: the first one on a new CRD may be refused.
    await s.create({ size: 0 });
    await expect.poll(() => s.status()).toEqual({ count: 0 });
    expect(await health()).toContain("[+] watches");

    s.proxy.goSilent();
    const refusals = s.proxy.inject({ on: { verb: "watch" }, refuse: 503, times: Infinity });
    await s.patch({ spec: { size: 1 } });
    await expect.poll(health).toContain("[-] watches: cannot watch widgets");
    expect(s.logs.about("went silent")).not.toEqual([]);
    refusals.release();
    await expect.poll(() => s.status()).toEqual({ count: 1 });
    expect(await health()).toContain("[+] watches");
  });

  test("stores what it could not during an API server restart, and follows changes after it", async () => {
    const plane = await startControlPlane({ crds: Widget.crd });
    onTestFinished(() => plane.stop());
    const { client, kubeConfig } = plane;
    const logs = recordLogs();
    let offset = 0;
    const counted = Widget.reconcile({ into: "count" }, ({ object }) => object.spec.size + offset);
    const operator = new Operator({
      name: "test.example.com",
      handlers: [counted],
      kubeConfig,
      logger: logs.logger,
    });
    onTestFinished(() => operator.stop());
    const ref = { name: "one", namespace: "default" };
    const count = async () => ((await client.get(Widget, ref)) as any).status?.count;
    await client.create(Widget, { metadata: ref, spec: { size: 1 } });
    await operator.start();
    await expect.poll(count).toBe(1);

    await plane.restartApiServer(async () => {
      offset = 10;
      operator.trigger(Widget, ref);
      await expect.poll(() => logs.about("a write failed")).not.toEqual([]);
    });
    await expect.poll(count).toBe(11);
    await client.patch(Widget, ref, { spec: { size: 2 } });
    await expect.poll(count).toBe(12);
  });
});
