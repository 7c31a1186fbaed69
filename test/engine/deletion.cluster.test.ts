import { PermanentError } from "crdkit";
import { Pod } from "crdkit/k8s";
import { beforeAll, expect, test, vi } from "vitest";
import { cluster, describeCluster } from "../support/cluster.js";
import { gate } from "../support/gate.js";
import { testKind } from "../support/kinds.js";
import { finalizer, stage } from "./stage.js";

const Widget = testKind("deletion.test.example.com");
const theirs = "other.example.com/hold";

describeCluster("deletion", () => {
  beforeAll(() => cluster.installCrds(Widget.crd));

  test("the finalizer is on before any handler runs, and holds the object until onDelete succeeds", async () => {
    const s = await stage(Widget);
    let broken = true;
    const cleanUp = vi.fn(() => (broken ? Promise.reject(new PermanentError("not yet")) : undefined));
    await s.start([
      Widget.onCreate({ into: "a" }, ({ object }) => object.metadata.finalizers.join()),
      Widget.onDelete({ id: "clean", backoff: 5 }, cleanUp),
    ]);
    await s.create();
    await expect.poll(s.status).toEqual({ a: finalizer });
    await s.delete();
    await expect.poll(() => cleanUp.mock.calls.length).toBeGreaterThan(2);
    expect((await s.get()).metadata.finalizers).toEqual([finalizer]);
    broken = false;
    await expect.poll(s.get).toBeUndefined();
  });

  test("an armed handler runs whatever its filters say later, and an unarmed one adds no finalizer", async () => {
    const s = await stage(Widget);
    const cleaned: string[] = [];
    const handlers = [
      Widget.onDelete(
        { id: "clean", labels: { managed: true } },
        ({ object }) => void cleaned.push(object.metadata.name),
      ),
    ];
    await s.start(handlers);
    await s.create({}, { labels: { managed: "yes" } });
    await s.create({}, { name: "unmanaged" });
    await s.settle();
    expect((await s.get("unmanaged")).metadata.finalizers).toBeUndefined();
    await s.stop();
    await s.patch({ metadata: { labels: null } });
    await s.delete();
    await s.start(handlers);
    await expect.poll(s.get).toBeUndefined();
    expect(cleaned).toEqual(["one"]);
  });

  test("our finalizer is removed although it came with the manifest, or no handler needs it any more", async () => {
    const s = await stage(Widget);
    await s.create({}, { finalizers: [finalizer] });
    await s.delete();
    await s.create({}, { name: "living", finalizers: [finalizer, theirs] });
    await s.start([Widget.reconcile({ id: "other" }, () => {})]);
    await s.settle();
    expect(await s.get()).toBeUndefined();
    expect((await s.get("living")).metadata.finalizers).toEqual([theirs]);
  });

  test("a finalizer that another party adds or removes before our write is neither dropped nor put back", async () => {
    const s = await stage(Widget);
    const interfere = (change: () => Promise<unknown>) =>
      s.proxy.inject({ on: { verb: "patch" }, before: async () => void (await change()) });
    interfere(() => s.patch({ metadata: { finalizers: [theirs, "third.example.com/hold"] } }));
    await s.start([Widget.onDelete({ id: "clean" }, () => {})]);
    await s.create();
    await s.settle();
    expect((await s.get()).metadata.finalizers).toEqual([theirs, "third.example.com/hold", finalizer]);
    interfere(() => s.client.removeFinalizer(Widget, s.ref("one"), theirs));
    await s.delete();
    await s.settle();
    expect((await s.get()).metadata.finalizers).toEqual(["third.example.com/hold"]);
  });

  test("200 races against other finalizers: no 422, none put back, none stuck, each cleaned once", async () => {
    const s = await stage(Widget);
    const custom = "test.example.com/custom";
    const cleaned: string[] = [];
    const cleanUp = (Kind: any) =>
      Kind.onDelete({ id: "clean" }, async ({ object, client }) => {
        cleaned.push(object.metadata.uid);
        await client.removeFinalizer(Kind, object.metadata, custom);
      });
    await s.start([cleanUp(Widget), cleanUp(Pod)]);

    const races = Array.from({ length: 200 }, (_, i) => ({
      Kind: i % 2 ? Widget : Pod,
      metadata: { ...s.ref(`race-${i}`), finalizers: i % 4 < 2 ? [theirs] : [theirs, custom] },
      spec: i % 2 ? {} : { containers: [{ name: "main", image: "none" }] },
    }));
    await Promise.all(races.map(({ Kind, ...input }) => s.client.create(Kind, input)));
    await s.settle();
    s.proxy.requests.length = 0;
    // On a quiet machine the other party may win every race outright, so some of its writes wait for ours.
    const late = races.slice(0, 8);
    for (const { Kind, metadata } of late) {
      const before = () => s.client.removeFinalizer(Kind, metadata, theirs);
      s.proxy.inject({ on: { name: metadata.name, write: true }, before });
    }
    const waiting = races.values();
    const racer = async () => {
      for (const { Kind, metadata } of waiting) {
        await s.client.delete(Kind, metadata);
        if (!late.some((race) => race.metadata === metadata))
          await s.client.removeFinalizer(Kind, metadata, theirs);
      }
    };
    await Promise.all(Array.from({ length: 8 }, racer));
    await s.settle();

    for (const Kind of [Widget, Pod])
      expect(await s.client.list(Kind, { namespace: s.namespace })).toEqual([]);
    expect(s.writes().filter(({ code }) => code === 409)).not.toEqual([]);
    expect(s.writes().filter(({ code }) => code === 422)).toEqual([]);
    expect([cleaned.length, new Set(cleaned).size]).toEqual([200, 200]);
  });

  test("daemons have stopped before delete handlers run, and no other handler runs", async () => {
    const s = await stage(Widget);
    const [order, windDown] = [[] as string[], gate()];
    await s.start([
      Widget.onDelete({ id: "clean" }, () => void order.push("delete")),
      Widget.reconcile({ id: "sync" }, () => void order.push("reconcile")),
      Widget.daemon({ id: "watch" }, async ({ signal }) => {
        await new Promise((resolve) => signal.addEventListener("abort", resolve));
        await windDown.opened;
        order.push("daemon stopped");
      }),
    ]);
    await s.create();
    await s.settle();
    await s.delete();
    await s.patch({ spec: { size: 2 } });
    await s.settle();
    windDown.open();
    await expect.poll(s.get).toBeUndefined();
    expect(order).toEqual(["reconcile", "daemon stopped", "delete"]);
  });

  test("an optional handler adds no finalizer, and still hears of the deletion", async () => {
    const s = await stage(Widget);
    const run = vi.fn();
    await s.start([Widget.onDelete({ id: "note", optional: true }, run)]);
    await s.create();
    await s.settle();
    await s.delete();
    await expect.poll(() => run).toHaveBeenCalledOnce();
    expect(s.writes()).toEqual([]);
  });

  test.each(["invalid", "refused"])("a result that is %s never blocks deletion", async (how) => {
    const s = await stage(Widget);
    s.proxy.inject({ on: { resource: "widgets/status" }, refuse: 403, times: Infinity });
    await s.start([Widget.onDelete({ into: "count" }, () => (how === "invalid" ? "text" : 1))]);
    await s.create();
    await s.settle();
    await s.delete();
    await expect.poll(s.get).toBeUndefined();
  });

  test("a finished delete handler does not run again while another finalizer holds the object", async () => {
    const s = await stage(Widget);
    const run = vi.fn(() => "cleaned");
    const handlers = [Widget.onDelete({ into: "a" }, run)];
    await s.start(handlers);
    await s.create({}, { finalizers: [theirs] });
    await s.settle();
    await s.delete();
    await s.settle();
    await s.restart(handlers);
    await s.settle();
    expect(await s.get()).toMatchObject({ metadata: { finalizers: [theirs] }, status: { a: "cleaned" } });
    expect(run).toHaveBeenCalledOnce();
  });
});
