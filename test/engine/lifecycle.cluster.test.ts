import { PermanentError, TemporaryError } from "crdkit";
import { beforeAll, expect, test, vi } from "vitest";
import { cluster, describeCluster } from "../support/cluster.js";
import { testKind } from "../support/kinds.js";
import { stage, stateKey } from "./stage.js";

const Widget = testKind("lifecycle.test.example.com");

describeCluster("handlers over an object's life", () => {
  beforeAll(() => cluster.installCrds(Widget.crd));

  test("onCreate runs once, however late its filters pass, and not again after a restart", async () => {
    const s = await stage(Widget);
    const run = vi.fn();
    const handlers = [Widget.onCreate({ id: "once", labels: { tier: "gold" } }, run)];
    await s.start(handlers);
    await s.create();
    await s.settle();
    expect(run).not.toHaveBeenCalled();
    await s.patch({ metadata: { labels: { tier: "gold" } } });
    await s.settle();
    await s.restart(handlers);
    await s.patch({ spec: { size: 2 } });
    await s.settle();
    expect(run).toHaveBeenCalledOnce();
    expect(s.writes()).toEqual([]);
  });

  test("onUpdate records at first sight, and reports a change made while the operator was down", async () => {
    const s = await stage(Widget);
    const calls: unknown[] = [];
    const handlers = [
      Widget.onUpdate({ id: "size", field: "spec.size" }, ({ old, diff }) => void calls.push({ old, diff })),
    ];
    await s.create({ size: 1 });
    await s.start(handlers);
    await s.settle();
    await s.patch({ spec: { colour: "red" } });
    await s.settle();
    expect(calls).toEqual([]);
    await s.stop();
    await s.patch({ spec: { size: 2 } });
    await s.start(handlers);
    await s.settle();
    expect(calls).toEqual([{ old: 1, diff: [{ op: "change", path: "spec.size", old: 1, new: 2 }] }]);
  });

  test("onResume runs once per process, for objects that were already there", async () => {
    const s = await stage(Widget);
    const resumed: string[] = [];
    const handlers = [
      Widget.onResume({ id: "warm" }, ({ object }) => void resumed.push(object.metadata.name)),
    ];
    await s.create({}, { name: "old" });
    await s.start(handlers);
    await s.create({}, { name: "new" });
    await s.patch({ spec: { size: 2 } }, "old");
    await s.settle();
    expect(resumed).toEqual(["old"]);
    await s.restart(handlers);
    await s.settle();
    expect(resumed.sort()).toEqual(["new", "old", "old"]);
  });

  test("onEvent gets each raw event in order, and is not retried", async () => {
    const s = await stage(Widget);
    const events: string[] = [];
    await s.start([
      Widget.onEvent({ id: "log" }, ({ type, object }) => {
        events.push(`${type} ${object.spec.size}`);
        throw new Error("never retried");
      }),
    ]);
    await s.create({ size: 1 });
    await s.patch({ spec: { size: 2 } });
    await s.patch({ spec: { size: 3 } });
    await s.delete();
    await expect.poll(() => events).toEqual(["ADDED 1", "MODIFIED 2", "MODIFIED 3", "DELETED 3"]);
  });

  test("reconcile puts back what someone else undoes, and ignores their own condition", async () => {
    const s = await stage(Widget);
    const run = vi.fn(() => Widget.status().set("a", "ours").setCondition({ type: "Ready", status: "True" }));
    await s.start([Widget.reconcile({ id: "keep" }, run)]);
    await s.create();
    await s.settle();
    await s.patchStatus(Widget.status().set("b", "theirs").setCondition({ type: "Other", status: "True" }));
    await s.settle();
    expect(run).toHaveBeenCalledOnce();
    await s.patchStatus({ a: "undone" });
    await s.settle();
    expect(await s.get()).toMatchObject({ status: { a: "ours", b: "theirs" } });
    expect((await s.get()).metadata.annotations).toBeUndefined();
  });

  test("reconcile reruns on a trigger, after what it follows has rerun, and when it asks to", async () => {
    const s = await stage(Widget);
    const runs: string[] = [];
    const first = Widget.reconcile({ id: "first" }, ({ memo, requeueAfter }) => {
      runs.push("first");
      if (!memo.has("asked")) requeueAfter("1ms");
      memo.set("asked", true);
    });
    const second = Widget.reconcile({ id: "second", after: [first] }, () => void runs.push("second"));
    const { engine } = await s.start([
      second,
      first,
      Widget.onCreate({ id: "once" }, () => void runs.push("once")),
    ]);
    await s.create();
    await expect.poll(() => runs.filter((id) => id === "first")).toHaveLength(2);
    await s.settle();
    expect(runs.findLast((id) => id !== "once")).toBe("second");
    runs.length = 0;
    engine.trigger(Widget, s.ref("one"));
    await s.settle();
    expect(runs).toEqual(["first", "second"]);
  });

  test("a daemon runs beside other handlers, sees the latest object, and stops with its filter", async () => {
    const s = await stage(Widget);
    await s.start([
      Widget.daemon({ into: "a", when: ({ object }) => object.spec.size < 3 }, async (context) => {
        await new Promise((resolve) => context.signal.addEventListener("abort", resolve));
        return `stopped at ${context.object.spec.size}`;
      }),
      Widget.reconcile({ into: "count" }, ({ object }) => object.spec.size),
    ]);
    await s.create({ size: 1 });
    await expect.poll(s.status).toEqual({ count: 1 });
    await s.patch({ spec: { size: 3 } });
    await expect.poll(s.status).toEqual({ count: 3, a: "stopped at 3" });
    await s.patch({ spec: { size: 2 } });
    await s.settle();
    await s.stop();
    expect(await s.status()).toEqual({ count: 2, a: "stopped at 2" });
  });

  test("a failure is retried with a rising attempt until retries run out", async () => {
    const s = await stage(Widget);
    const seen: unknown[] = [];
    const onError = ({ attempt, final }) => void seen.push([attempt, final]);
    await s.start([
      Widget.reconcile({ id: "flaky", retries: 2, backoff: 1, onError }, () => Promise.reject("no")),
    ]);
    await s.create();
    await expect
      .poll(() => seen)
      .toEqual([
        [1, false],
        [2, false],
        [3, true],
      ]);
  });

  test("a permanent failure outlasts a restart, and ends when the field changes", async () => {
    const s = await stage(Widget);
    const run = vi.fn(({ object }) =>
      object.spec.size > 1 ? "ok" : Promise.reject(new PermanentError("small")),
    );
    const handlers = [Widget.onCreate({ into: "a" }, run)];
    await s.start(handlers);
    await s.create({ size: 1 });
    await s.settle();
    await s.restart(handlers);
    await s.settle();
    expect(run).toHaveBeenCalledOnce();
    await s.patch({ spec: { size: 2 } });
    await s.settle();
    expect(await s.status()).toEqual({ a: "ok" });
    expect(await s.state()).toBeUndefined();
  });

  test("a step that succeeded is not repeated, even after a restart", async () => {
    const s = await stage(Widget);
    const [charge, ship] = [
      vi.fn(),
      vi.fn().mockRejectedValueOnce(new TemporaryError("later", { delay: "1h" })),
    ];
    const handlers = [
      Widget.onCreate({ id: "order" }, async ({ step }) => {
        await step("charge", charge);
        await step("ship", ship);
      }),
    ];
    await s.start(handlers);
    await s.create();
    await s.settle();
    await s.restart(handlers);
    await s.settle();
    expect([charge.mock.calls.length, ship.mock.calls.length]).toEqual([1, 2]);
    expect(await s.state()).toEqual({ "onCreate/order": { done: true } });
  });

  test("between releases: a new handler runs, a renamed one does not, and a removed one survives a rollback", async () => {
    const s = await stage(Widget);
    const runs: string[] = [];
    const handler = (id: string, formerIds?: string[]) =>
      Widget.onCreate({ id, formerIds }, () => void runs.push(id));
    await s.create();
    for (const release of [
      [handler("old"), handler("removed")],
      [handler("renamed", ["old"]), handler("added")],
      [handler("renamed")],
      [handler("old"), handler("removed")],
    ]) {
      await s.restart(release);
      await s.settle();
    }
    expect(runs).toEqual(["old", "removed", "added"]);
  });

  test("two operators share an object without waking each other for ever", async () => {
    const s = await stage(Widget);
    let runs = 0;
    const handlers = (type: string) => [
      Widget.onUpdate({ id: "notes", field: "metadata" }, () => void runs++),
      Widget.reconcile({ id: "mark", field: "metadata.annotations" }, () =>
        Widget.status().setCondition({ type, status: "True", message: `run ${++runs}` }),
      ),
    ];
    await s.start(handlers("First"));
    await s.start(handlers("Second"), { name: "other.example.com" });
    await s.create();
    await s.settle();
    await s.patch({ metadata: { annotations: { note: "new" } } });
    await s.settle();
    expect(runs).toBe(6);
    expect((await s.status()).conditions).toHaveLength(2);
  });

  test("two operators that fight over a field are slowed down and reported", async () => {
    const s = await stage(Widget);
    await s.start([Widget.reconcile({ into: "a" }, () => "ours")]);
    await s.start([Widget.reconcile({ into: "a" }, () => "theirs")], { name: "other.example.com" });
    await s.create();
    await expect.poll(() => s.logs.about("is slowed to one pass a second")).not.toEqual([]);
  });

  test("a corrupt or foreign state counts as empty, and a newer one is never overwritten", async () => {
    const s = await stage(Widget);
    const annotated = (name: string, state: string) =>
      s.create({}, { name, annotations: { [stateKey]: state } });
    await annotated("corrupt", "{not json");
    await annotated(
      "copied",
      JSON.stringify({ v: 1, uid: "other", handlers: { "onCreate/work": { done: true } } }),
    );
    const { metadata } = await s.create({}, { name: "newer" });
    const newer = JSON.stringify({ v: 2, uid: metadata.uid });
    await s.patch({ metadata: { annotations: { [stateKey]: newer } } }, "newer");
    await s.start([
      Widget.onCreate({ id: "work" }, () => ({ a: "ran" })),
      Widget.reconcile({ into: "b" }, () => "ran"),
    ]);
    await s.settle();
    expect(await s.status("corrupt")).toEqual({ a: "ran", b: "ran" });
    expect(await s.status("copied")).toEqual({ a: "ran", b: "ran" });
    expect(await s.status("newer")).toEqual({ b: "ran" });
    expect((await s.get("newer")).metadata.annotations[stateKey]).toBe(newer);
  });
});
