import { once } from "node:events";
import { TemporaryError } from "crdkit";
import { ConfigMap } from "crdkit/k8s";
import { beforeAll, expect, test, vi } from "vitest";
import { stage } from "../engine/stage.js";
import { cluster, describeCluster } from "../support/cluster.js";
import { gate } from "../support/gate.js";
import { testKind } from "../support/kinds.js";
import { idle, numbered } from "./support.js";

const group = "scheduling.faults.test";
const Widget = testKind(group);
const Gadget = testKind(group, { kind: "Gadget" });

describeCluster("scheduling", () => {
  beforeAll(() => cluster.installCrds([Widget.crd, Gadget.crd]));

  test.each(["timed out", "threw"])(
    "retries of handlers that %s leave places for a healthy object",
    async (how) => {
      const s = await stage(Widget);
      const hung = gate();
      const names = numbered(8);
      let retrying = 0;
      // The first attempts fail at once. A retry keeps its place until the test ends, whatever its timeout.
      const first = Widget.reconcile(
        { id: "first", timeout: "20ms", backoff: "10ms", when: ({ object }) => object.spec.size === 1 },
        async ({ signal, attempt }) => {
          if (attempt > 1) return;
          if (how === "timed out") await once(signal, "abort");
          throw new Error("unreachable");
        },
      );
      const second = Widget.reconcile({ id: "second", after: [first] }, () => (retrying++, hung.opened));
      await Promise.all(names.map((name) => s.create({ size: 1 }, { name })));
      const healthy = Widget.onCreate(
        { into: "a", when: ({ object }) => !object.spec.size },
        () => "handled",
      );
      await s.start([first, second, healthy], { concurrency: 4 });
      await expect
        .poll(() => s.logs.about("will be retried").length === names.length || retrying > 2)
        .toBe(true);
      await expect.poll(() => retrying).toBeGreaterThan(1);
      await s.create();
      await expect.poll(s.status).toEqual({ a: "handled" });
      expect(retrying).toBe(2);
      hung.open();
    },
  );

  test("one busy kind leaves a place for another", async () => {
    const s = await stage(Widget);
    const hung = gate();
    const busy = vi.fn(() => hung.opened);
    await Promise.all(numbered(6).map((name) => s.create({}, { name })));
    await s.start([Widget.onCreate({ id: "busy" }, busy), Gadget.onCreate({ into: "a" }, () => "handled")], {
      concurrency: 3,
    });
    await expect.poll(() => busy.mock.calls.length).toBeGreaterThan(1);
    await s.client.create(Gadget, { metadata: s.ref("gadget"), spec: {} });
    await expect.poll(async () => (await s.get("gadget", Gadget)).status).toEqual({ a: "handled" });
    hung.open();
  });

  test.each(["what it reads", "its spec"])(
    "a failing handler backs off although %s keeps changing",
    async (input) => {
      const s = await stage(Widget);
      const times: number[] = [];
      await s.client.create(ConfigMap, { metadata: s.ref("busy") });
      await s.create();
      await s.start([
        Widget.reconcile({ id: "fail", reads: [ConfigMap], backoff: "1h" }, ({ get }) => {
          get(ConfigMap, { name: "busy" });
          times.push(Date.now());
          throw new Error("unreachable");
        }),
      ]);
      for (let size = 0; times.length < 5; size++) {
        if (input === "its spec") await s.patch({ spec: { size } });
        else await s.client.patch(ConfigMap, s.ref("busy"), { data: { size: String(size) } });
      }
      // A lower bound, which a slow machine cannot break.
      expect(times[4]! - times[3]!).toBeGreaterThanOrEqual(390);
    },
  );

  test.each([
    [
      "client.apply of what it reads",
      (count: () => number) =>
        Widget.reconcile({ id: "loop", reads: [ConfigMap] }, async ({ object, get, client }) => {
          const metadata = { name: "counter", namespace: object.metadata.namespace };
          get(ConfigMap, metadata);
          await client.apply(ConfigMap, { metadata, data: { count: String(count()) } });
        }),
    ],
    [
      "client.create and client.delete of what it reads",
      (count: () => number) =>
        Widget.reconcile({ id: "loop", reads: [ConfigMap] }, async ({ object, get, client }) => {
          const metadata = { name: "flag", namespace: object.metadata.namespace };
          count();
          await (get(ConfigMap, metadata)
            ? client.delete(ConfigMap, metadata)
            : client.create(ConfigMap, { metadata }));
        }),
    ],
    [
      "client.patch of its own object in onEvent",
      (count: () => number) =>
        Widget.onEvent({ id: "loop" }, async ({ object, client }) => {
          await client.patch(Widget, object.metadata, { spec: { size: count() } });
          // Its own event is there before it ends.
          await client.get(Widget, object.metadata);
        }),
    ],
  ])("a handler that sets itself off through %s is slowed down and reported", async (_, handler) => {
    const s = await stage(Widget);
    const startedAt = Date.now();
    let runs = 0;
    await s.create();
    await s.start([handler(() => ++runs)]);
    const warnings = () => s.logs.about("slowed to one pass a second");
    // An object may make 30 passes at once, and one more for each second.
    const excess = () => runs - 32 - (Date.now() - startedAt) / 1_000;
    await expect.poll(() => warnings().length > 0 || excess() > 0).toBe(true);
    expect(warnings()).toMatchObject([{ level: "warn", name: "one" }]);
    expect(excess()).toBeLessThanOrEqual(0);
  });

  // Each write that is still on its way when the second runs begin may set them off once more.
  test.each([1, 4])(
    "objects that look each other up run about twice each at the start, %i at a time",
    async (concurrency) => {
      const s = await stage(Widget);
      const names = numbered(100);
      const all = Widget.index({ id: "all", key: () => "all" });
      const count = vi.fn(({ lookup }) => lookup(all, "all").length);
      await Promise.all(names.map((name) => s.create({}, { name })));
      await s.start([Widget.reconcile({ into: "count" }, count)], { indices: [all], concurrency });
      await s.settle();
      expect(count.mock.calls.length).toBeGreaterThanOrEqual(names.length);
      expect(count.mock.calls.length).toBeLessThanOrEqual(names.length * (1 + concurrency));
    },
  );

  test("`requeueAfter` in onEvent, and a duration that looks like seconds, each get one warning", async () => {
    const s = await stage(Widget);
    await s.create();
    await s.start([
      Widget.onEvent({ id: "events" }, ({ requeueAfter }) => requeueAfter("1s")),
      Widget.timer({ id: "tick", every: 2, initialDelay: "1h" }, () => {}),
    ]);
    await s.patch({ spec: { size: 1 } });
    await s.settle();
    expect(s.logs.about("`requeueAfter` does nothing in onEvent")).toMatchObject([{ handler: "events" }]);
    expect(s.logs.about("`every` is 2 milliseconds")).toMatchObject([{ handler: "tick" }]);
  });

  test("a TemporaryError whose delay looks like seconds gets one warning", async () => {
    const s = await stage(Widget);
    await s.create();
    const retrying = (into: string, delay: any) =>
      Widget.onCreate({ into }, ({ attempt }) => {
        if (attempt < 3) throw new TemporaryError("not yet", { delay });
        return "done";
      });
    await s.start([retrying("a", 2), retrying("b", "3ms")]);
    await expect.poll(async () => (await s.get()).status).toEqual({ a: "done", b: "done" });
    expect(s.logs.about("`delay` is")).toMatchObject([{ handler: "a" }]);
  });

  test.each(["timer", "reconcile"])("the `when` of a %s with `every` is asked at each tick", async (type) => {
    const s = await stage(Widget);
    let isOpen = false;
    const when = vi.fn(() => isOpen);
    const tick = vi.fn();
    await s.create();
    const runtime = await s.start([Widget[type]({ id: "tick", every: "20ms", when }, tick)]);
    for (let round = 0; round < 2; round++) {
      isOpen = false;
      await idle(runtime);
      when.mockClear();
      tick.mockClear();
      await expect.poll(() => when.mock.calls.length).toBeGreaterThan(3);
      expect(tick).not.toHaveBeenCalled();
      isOpen = true;
      await expect.poll(() => tick.mock.calls.length).toBeGreaterThan(1);
    }
  });
});
