import { beforeAll, expect, it, vi } from "vitest";
import { cluster, describeCluster } from "../support/cluster.js";
import { gate } from "../support/gate.js";
import { testKind } from "../support/kinds.js";
import { monitored } from "./monitored.js";

const Widget = testKind("health.test");
const handlers = [Widget.reconcile({ into: "a" }, () => "done")];
const well = { livez: 200, healthz: 200, readyz: 200 };
const unready = { ...well, readyz: 503 };
const unhealthy = { ...unready, healthz: 503 };

describeCluster("health checks", () => {
  beforeAll(() => cluster.installCrds(Widget.crd));

  it("are not ready until the caches are synced", async () => {
    const { launch, proxy } = await monitored(Widget);
    const list = proxy.inject({ on: { resource: "widgets", verb: "list" }, hold: "reply" });
    const { codes, started } = await launch(handlers);
    await list.hit;
    expect(await codes()).toEqual(unready);
    list.release();
    await started;
    expect(await codes()).toEqual(well);
  });

  it("call a dead watch unhealthy, and ask for no restart", async () => {
    const { start, proxy } = await monitored(Widget);
    const { codes, text, metric } = await start(handlers);
    await expect.poll(() => proxy.watches().count).toBe(1);
    const outage = proxy.inject({ drop: "request", times: Infinity });
    proxy.dropConnections();
    await expect.poll(codes).toEqual(unhealthy);
    expect(await text("/healthz")).toBe("[-] watches: cannot watch widgets\nfailed\n");
    expect(await metric("crdkit_watches_failing")).toBe(1);
    outage.release();
    await expect.poll(codes).toEqual(well);
    expect(await metric('crdkit_watch_restarts_total{kind="Widget"}')).toBe(1);
  });

  it("call a missing CRD unhealthy until it is installed", async () => {
    const Late = testKind("late.health.test");
    const { launch } = await monitored(Late);
    const { codes } = await launch([Late.reconcile({ into: "a" }, () => "done")]);
    await expect.poll(codes).toEqual(unhealthy);
    await cluster.installCrds(Late.crd);
    await expect.poll(codes).toEqual(well);
  });

  it("call a standby ready, and tell it from the leader in the metrics", async () => {
    const { start, namespace } = await monitored(Widget);
    const coordination = { mode: "leader", namespace } as const;
    const leader = await start(handlers, { coordination });
    const standby = await start(handlers, { coordination });
    expect(await standby.codes()).toEqual(well);
    expect([await leader.metric("crdkit_lease_held"), await standby.metric("crdkit_lease_held")]).toEqual([
      1, 0,
    ]);
  });

  it("call a replica that cannot renew its Lease unhealthy, and count the loss", async () => {
    const { start, namespace, proxy } = await monitored(Widget);
    const { codes, metric } = await start(handlers, {
      coordination: { mode: "sharded", namespace, leaseDuration: "3s" },
    });
    await expect.poll(() => metric("crdkit_lease_held")).toBe(1);
    expect(await metric("crdkit_shards")).toBe(1);
    proxy.inject({ on: { resource: "leases" }, refuse: 403, times: Infinity });
    await expect.poll(() => metric("crdkit_lease_losses_total")).toBeGreaterThan(0);
    expect(await codes()).toEqual(unhealthy);
  });

  it("are alive but not ready while the operator stops", async () => {
    const { start } = await monitored(Widget);
    const shutdown = gate();
    const { codes, runtime } = await start(handlers, { onShutdown: () => shutdown.opened });
    const stopped = runtime.stop();
    expect(await codes()).toEqual(unready);
    shutdown.open();
    await stopped;
    await expect(codes()).rejects.toThrow("fetch failed");
  });

  it("follow the user's probes, whose errors go only to the log", async () => {
    const { start, logs } = await monitored(Widget);
    const [database, loop] = [vi.fn(), vi.fn()];
    const { codes, text } = await start(handlers, {
      monitoring: { readiness: { database }, liveness: { loop } },
    });
    expect(await codes()).toEqual(well);
    database.mockRejectedValue(new Error("postgres://user:hunter2@db"));
    expect(await codes()).toEqual(unready);
    expect(await text("/readyz")).toContain("[-] database: see the log\n");
    expect(logs.about("hunter2")).toHaveLength(1);
    loop.mockReturnValue(false);
    expect(await codes()).toEqual({ ...unhealthy, livez: 503 });
  });

  it("fail a probe that hangs, and do not call it again meanwhile", async () => {
    const { start } = await monitored(Widget);
    const hang = gate();
    const slow = vi.fn<(context: any) => unknown>(() => hang.opened);
    const { codes } = await start(handlers, { monitoring: { readiness: { slow }, probeTimeout: 20 } });
    expect([await codes(), await codes()]).toEqual([unready, unready]);
    expect(slow.mock.calls).toMatchObject([[{ signal: { aborted: true } }]]);
    hang.open();
    expect(await codes()).toEqual(well);
  });
});
