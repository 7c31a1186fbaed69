import { PermanentError } from "crdkit";
import { beforeAll, expect, test, vi } from "vitest";
import { cluster, describeCluster } from "../support/cluster.js";
import { gate } from "../support/gate.js";
import { conditions, integer, object, testKind, text } from "../support/kinds.js";
import { stage } from "./stage.js";

const group = "results.test.example.com";
const Widget = testKind(group);
const Flat = testKind(group, { kind: "Flat", statusSubresource: false });
const Pair = testKind(group, {
  kind: "Pair",
  status: object({ a: text, b: text }, { required: ["a", "b"] }),
});
// The cluster's CRD is stricter than the one that this class came from.
const Lax = testKind(group, { kind: "Strict" });
const Strict = testKind(group, {
  kind: "Strict",
  status: object({ a: { ...text, maxLength: 2 }, b: text, count: integer, conditions }),
});

describeCluster("results", () => {
  beforeAll(() => cluster.installCrds([Widget.crd, Flat.crd, Pair.crd, Strict.crd]));

  test("all three forms land in one write, and later handlers see earlier results", async () => {
    const s = await stage(Widget);
    await s.start([
      Widget.reconcile({ into: "a" }, () => "value"),
      Widget.reconcile({ id: "fields" }, ({ object }) => ({ b: `saw ${object.status.a}` })),
      Widget.reconcile({ id: "builder" }, () => Widget.status().update("count", (count = 0) => count + 1)),
    ]);
    await s.create();
    await s.settle();
    expect(await s.status()).toEqual({ a: "value", b: "saw value", count: 1 });
    expect(s.writes()).toHaveLength(1);
  });

  test("a finished result does not wait for a slow sibling", async () => {
    const s = await stage(Widget);
    const slow = gate();
    await s.start([
      Widget.onCreate({ into: "a" }, () => "quick"),
      Widget.onCreate({ into: "b" }, () => slow.opened.then(() => "slow")),
    ]);
    await s.create();
    await expect.poll(s.status).toEqual({ a: "quick" });
    slow.open();
    await expect.poll(s.status).toEqual({ a: "quick", b: "slow" });
  });

  test("a conflict is resolved on the newer object, without running the handler again", async () => {
    const s = await stage(Widget);
    const run = vi.fn(() => Widget.status().update("count", (count = 0) => count + 1));
    const held = s.proxy.inject({ on: { resource: "widgets/status" }, hold: "request" });
    await s.start([Widget.onCreate({ id: "count" }, run)]);
    await s.create();
    await held.hit;
    await s.patchStatus({ count: 10 });
    held.release();
    await s.settle();
    expect(await s.status()).toEqual({ count: 11 });
    expect(run).toHaveBeenCalledOnce();
  });

  test.each(["before", "after"])(
    "a result whose write was applied but not answered is not applied twice, with its event %s the error",
    async (order) => {
      const s = await stage(Widget);
      const { engine } = await s.start([
        Widget.onCreate({ id: "count" }, () => Widget.status().update("count", (n = 0) => n + 1)),
      ]);
      const [feed] = engine.cache.watches.feedsOf([...engine.controllers.values()][0]!.store);
      const watched = () => feed!.latest(`${s.namespace}/one`);
      s.proxy.inject({
        on: { resource: "widgets/status" },
        drop: "reply",
        before: () => void (order === "after" && s.proxy.watches().hold()),
        after: async () =>
          void (
            order === "before" && (await vi.waitFor(() => expect(watched()).toHaveProperty("status"), 30_000))
          ),
      });
      await s.create();
      await expect.poll(s.state).toEqual({ "onCreate/count": { done: true } });
      expect(await s.status()).toEqual({ count: 1 });
    },
  );

  test("observedGeneration is that of the object that the handler saw", async () => {
    const s = await stage(Widget);
    await s.start([
      Widget.onCreate({ id: "ready" }, async () => {
        await s.patch({ spec: { size: 2 } });
        return Widget.status().setCondition({ type: "Ready", status: "True" });
      }),
    ]);
    await s.create({ size: 1 });
    await expect.poll(s.get).toMatchObject({
      metadata: { generation: 2 },
      status: { conditions: [{ observedGeneration: 1 }] },
    });
  });

  test("a result that lacks a required sibling is held, and not done, until the sibling comes", async () => {
    const s = await stage(Pair);
    const first = vi.fn(() => "first");
    await s.start([
      Pair.onCreate({ into: "a" }, first),
      Pair.onCreate({ into: "b", when: ({ object }) => object.spec.size > 0 }, () => "second"),
    ]);
    await s.create({ size: 0 });
    await s.settle();
    expect(s.writes()).toEqual([]);
    expect(s.logs.about("held until a handler supplies status.b")).toHaveLength(1);
    expect(s.logs.about("succeeded")).toEqual([]);
    await s.patch({ spec: { size: 1 } });
    await expect.poll(s.status).toEqual({ a: "first", b: "second" });
    expect(first).toHaveBeenCalledOnce();
  });

  test("a result that only the server refuses fails that handler and its dependants, and no other", async () => {
    const s = await stage(Lax);
    const onError = () => Lax.status().setCondition({ type: "Ready", status: "False" });
    const long = Lax.onCreate({ into: "a", onError }, () => "too long");
    await s.start([
      long,
      Lax.onCreate({ into: "b" }, () => "lands"),
      Lax.onCreate({ into: "count", after: [long] }, () => 1),
    ]);
    await s.create();
    await s.settle();
    expect(await s.status()).toEqual({
      b: "lands",
      conditions: [expect.objectContaining({ status: "False" })],
    });
    expect(await s.state()).toBeUndefined();
    expect(s.logs.about('"a" returned an invalid result')).toHaveLength(1);
  });

  test("a field that the server would prune is an error, not a silent loss", async () => {
    const s = await stage(Lax);
    await s.start([Lax.onCreate({ id: "pruned" }, () => ({ c: "lost" }))]);
    await s.create();
    await s.settle();
    expect(s.logs.about("invalid result")).toMatchObject([{ error: expect.stringContaining("status.c") }]);
    expect(await s.state()).toBeUndefined();
  });

  test("a refused status write is not logged as success, not marked done, and not lost", async () => {
    const s = await stage(Widget);
    const run = vi.fn(() => ({ a: "kept" }));
    const denial = s.proxy.inject({ on: { resource: "widgets/status" }, refuse: 403, times: Infinity });
    await s.start([Widget.onCreate({ id: "work" }, run)]);
    await s.create();
    await expect.poll(() => denial.hits.length).toBeGreaterThan(1);
    expect(s.logs.about("succeeded")).toEqual([]);
    expect(await s.state()).toBeUndefined();
    denial.release();
    await expect.poll(s.state).toEqual({ "onCreate/work": { done: true } });
    expect(await s.status()).toEqual({ a: "kept" });
    expect(run).toHaveBeenCalledOnce();
  });

  test("what onError returns is stored, and never counts as success", async () => {
    const s = await stage(Widget);
    const onError = ({ error, final }) => ({ b: `${error.message} ${final}` });
    const failing = Widget.onCreate({ into: "a", onError }, () => Promise.reject(new PermanentError("no")));
    await s.start([failing, Widget.onCreate({ into: "c", after: [failing] }, () => "ran")]);
    await s.create();
    await s.settle();
    expect(await s.status()).toEqual({ b: "no true" });
  });

  test.each([
    ["with", Widget],
    ["without", Flat],
  ])("a changing value causes no loop %s a status subresource", async (_, Kind) => {
    const s = await stage(Kind);
    let runs = 0;
    await s.start([
      Kind.reconcile({ into: "count" }, () => ++runs),
      Kind.onUpdate({ into: "a" }, () => `${runs}`),
    ]);
    await s.create({ size: 1 });
    await s.settle();
    expect(await s.status()).toEqual({ count: 1 });
    await s.patch({ spec: { size: 2 } });
    await s.settle();
    expect(await s.status()).toEqual({ count: 2, a: "2" });
  });

  test("without a status subresource, status and state go in one patch", async () => {
    const s = await stage(Flat);
    await s.start([Flat.onCreate({ id: "work" }, () => ({ a: "done" }))]);
    await s.create();
    await s.settle();
    expect(await s.get()).toMatchObject({ metadata: { generation: 2 }, status: { a: "done" } });
    expect(await s.state()).toEqual({ "onCreate/work": { done: true } });
    expect(s.writes()).toHaveLength(1);
  });

  test("the next pass sees our write although the watch lags", async () => {
    const s = await stage(Widget);
    const seen: unknown[] = [];
    await s.create();
    const lag = s.proxy.watches().hold();
    await s.start([
      Widget.timer({ into: "count", every: 1, when: () => seen.length < 4 }, ({ object }) =>
        seen.push(object.status?.count),
      ),
    ]);
    await expect.poll(s.status).toEqual({ count: 4 });
    lag.release();
    await s.settle();
    expect(seen).toEqual([undefined, 1, 2, 3]);
    expect(s.writes().map(({ code }) => code)).toEqual([200, 200, 200, 200]);
  });

  test.each(["connected", "disconnected"])(
    "an old result never lands on a namesake made while %s",
    async (how) => {
      const s = await stage(Widget);
      const slow = gate();
      const run = vi.fn(async ({ object }) => {
        await slow.opened;
        return { [object.spec.ref]: "ran" };
      });
      await s.start([Widget.onCreate({ id: "work" }, run)]);
      await s.create({ ref: "a" });
      await expect.poll(() => run).toHaveBeenCalled();
      const outage = how === "disconnected" ? s.proxy.watches().hold() : undefined;
      await s.delete();
      await s.create({ ref: "b" });
      slow.open();
      if (outage) {
        await expect.poll(() => s.writes()[0]?.code).toBe(409);
        s.proxy.watches().expire();
        outage.release();
        await expect.poll(() => run).toHaveBeenCalledTimes(2);
      }
      await s.settle();
      expect(await s.status()).toEqual({ b: "ran" });
    },
  );
});
