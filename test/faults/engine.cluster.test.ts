import { beforeAll, expect, test, vi } from "vitest";
import { stage } from "../engine/stage.js";
import { cluster, describeCluster } from "../support/cluster.js";
import { gate } from "../support/gate.js";
import { testKind } from "../support/kinds.js";

const Widget = testKind("engine.faults.test");
const statusWrites = { resource: "widgets/status" };

describeCluster("the engine under faults", () => {
  beforeAll(() => cluster.installCrds(Widget.crd));

  test.each(["timer", "reconcile"])("a %s whose result stays the same goes on running", async (type) => {
    const s = await stage(Widget);
    const handler = vi.fn(() => "same");
    await s.create();
    await s.start([Widget[type]({ into: "a", every: "50ms" }, handler)]);
    await expect.poll(() => handler.mock.calls.length).toBeGreaterThan(8);
    expect(s.writes()).toHaveLength(1);
  });

  test("a result of onUpdate that cannot be stored yet is not pushed out by the next change's", async () => {
    const s = await stage(Widget);
    const resized = Widget.onUpdate({ id: "resized" }, ({ object }) =>
      object.spec.size === 1 ? { a: "1" } : { b: "2" },
    );
    await s.create();
    const { engine } = await s.start([resized]);
    await s.settle();
    const refusals = s.proxy.inject({ on: statusWrites, refuse: 500, times: Infinity });
    await s.patch({ spec: { size: 1 } });
    await refusals.hit;
    await s.patch({ spec: { size: 2 } });
    await expect.poll(() => [...engine.inHand()]).toMatchObject([{ spec: { size: 2 } }]);
    const attempts = refusals.hits.length;
    await expect.poll(() => refusals.hits.length).toBeGreaterThan(attempts + 1);
    refusals.release();
    await expect.poll(() => s.status()).toEqual({ a: "1", b: "2" });
  });

  test("observedGeneration catches up with a spec that was changed and changed back unseen", async () => {
    const s = await stage(Widget);
    await s.create({ size: 1 });
    await s.start([
      Widget.reconcile({ id: "ready" }, () =>
        Widget.status().setCondition({ type: "Ready", status: "True" }),
      ),
    ]);
    await s.settle();
    s.proxy.watches().hold();
    await s.patch({ spec: { size: 2 } });
    await s.patch({ spec: { size: 1 } });
    s.proxy.watches().expire();
    await expect.poll(async () => (await s.status()).conditions[0].observedGeneration).toBe(3);
  });

  test("a failed write is logged with its verb, resource, code and reason, and without the object's data", async () => {
    const s = await stage(Widget);
    s.proxy.inject({ on: statusWrites, refuse: 500, message: "etcdserver: leader changed" });
    await s.create({ colour: "hunter2" });
    await s.start([Widget.onCreate({ into: "a" }, ({ object }) => object.spec.colour)]);
    await expect.poll(() => s.status()).toEqual({ a: "hunter2" });
    const error = `patch widgets/status ${s.namespace}/one: 500 InternalError: etcdserver: leader changed`;
    expect(s.logs.about("a write failed")).toMatchObject([{ level: "error", error }]);
    expect(JSON.stringify(s.logs.lines)).not.toContain("hunter2");
  });

  test("a malformed or oversized watch line holds up no object", async () => {
    const s = await stage(Widget);
    await s.start([Widget.reconcile({ into: "a" }, () => "handled")]);
    const watches = s.proxy.watches({ resource: "widgets" });
    await expect.poll(() => watches.count).toBe(1);
    watches.send('{"type":"ADDED","object":');
    watches.send({ type: "ADDED", object: "x".repeat(17 * 2 ** 20) });
    await s.create();
    await expect.poll(() => s.status()).toEqual({ a: "handled" });
    expect(s.logs.about("skipped")).toHaveLength(2);
  });

  test("results that pile up in an outage are all stored after it, without running a handler again", async () => {
    const s = await stage(Widget);
    const names = Array.from({ length: 40 }, (_, i) => `widget-${i}`);
    await Promise.all(names.map((name) => s.create({}, { name })));
    const outage = gate();
    const handler = vi.fn(() => outage.opened.then(() => "stored"));
    await s.start([Widget.onCreate({ into: "a" }, handler)]);
    const refusals = s.proxy.inject({ on: statusWrites, refuse: 503, times: Infinity });
    outage.open();
    await expect.poll(() => refusals.hits.length).toBeGreaterThan(names.length + 10);
    refusals.release();
    const results = async () =>
      (await s.client.list(Widget, { namespace: s.namespace })).map(({ status }: any) => status?.a);
    await expect.poll(results).toEqual(names.map(() => "stored"));
    expect(handler).toHaveBeenCalledTimes(names.length);
  });
});
