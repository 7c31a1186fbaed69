import { PermanentError } from "crdkit";
import { ConfigMap, Secret } from "crdkit/k8s";
import { beforeAll, expect, test, vi } from "vitest";
import { cluster, describeCluster } from "../support/cluster.js";
import { testKind } from "../support/kinds.js";
import { stage } from "./stage.js";

const Widget = testKind("reads.test.example.com");
const Supplier = testKind("reads.test.example.com", { kind: "Supplier" });

describeCluster("tracked reads", () => {
  beforeAll(() => cluster.installCrds([Widget.crd, Supplier.crd]));

  test("a create handler fires by itself once an index is filled, long after its siblings", async () => {
    const s = await stage(Widget);
    const byColour = Supplier.index({ id: "colour", key: ({ spec }) => spec.colour });
    const suppliers = ({ lookup, object }) => lookup(byColour, object.spec.colour);
    const handlers = [
      Widget.onCreate({ id: "early" }, () => ({ a: "early" })),
      Widget.onCreate(
        { into: "b", when: (context) => suppliers(context).length > 0 },
        (context) => suppliers(context)[0].metadata.name,
      ),
    ];
    await s.start(handlers, { indices: [byColour] });
    await s.create({ colour: "red" });
    await s.client.create(Supplier, { metadata: s.ref("blue"), spec: { colour: "blue" } });
    await s.settle();
    expect(await s.status()).toEqual({ a: "early" });
    await s.client.create(Supplier, { metadata: s.ref("red"), spec: { colour: "red" } });
    await expect.poll(s.status).toEqual({ a: "early", b: "red" });
  });

  test("a reader is woken by a miss that fills, a change and a deletion, and only by what it last read", async () => {
    const s = await stage(Widget);
    const answers: unknown[] = [];
    const write = (name: string, value: string) =>
      s.client.apply(ConfigMap, { metadata: s.ref(name), data: { value } });
    await s.start([
      Widget.reconcile({ id: "read", reads: [ConfigMap] }, ({ get, object }) => {
        answers.push(get(ConfigMap, { name: object.spec.ref })?.data.value);
      }),
    ]);
    for (const action of [
      () => s.create({ ref: "first" }),
      () => write("first", "1"),
      () => write("second", "2"),
      () => s.patch({ spec: { ref: "second" } }),
      () => write("first", "unread"),
      () =>
        s.client.patch(ConfigMap, s.ref("second"), {
          metadata: { annotations: { "any.example.com/crdkit-state": "{}" } },
        }),
      () => s.client.delete(ConfigMap, s.ref("second")),
    ]) {
      await action();
      await s.settle();
    }
    expect(answers).toEqual([undefined, "1", "2", undefined]);
  });

  test("a permanent failure ends when something that the handler read changes", async () => {
    const s = await stage(Widget);
    await s.start([
      Widget.onCreate({ into: "a", reads: [ConfigMap] }, ({ get }) =>
        get(ConfigMap, { name: "settings" }) ? "found" : Promise.reject(new PermanentError("no settings")),
      ),
    ]);
    await s.create();
    await s.settle();
    await s.client.create(ConfigMap, { metadata: s.ref("settings") });
    await expect.poll(s.status).toEqual({ a: "found" });
  });

  test("our own write wakes other readers, but not the writer", async () => {
    const s = await stage(Widget);
    const all = Widget.index({ id: "all", key: () => "all" });
    let runs = 0;
    const handlers = [
      Widget.reconcile({ into: "count" }, ({ lookup }) => lookup(all, "all").length + runs++),
      Supplier.reconcile({ into: "count" }, ({ lookup }) => lookup(all, "all")[0]?.status?.count),
    ];
    await s.client.create(Supplier, { metadata: s.ref("reader") });
    await s.start(handlers, { indices: [all] });
    await s.create();
    await s.settle();
    expect(runs).toBe(1);
    expect((await s.get("reader", Supplier)).status).toEqual({ count: 1 });
  });

  test("nothing runs before the kinds that it reads are synced", async () => {
    const s = await stage(Widget);
    await s.create();
    await s.client.create(ConfigMap, { metadata: s.ref("settings") });
    const slowList = s.proxy.inject({ on: { verb: "list", resource: "configmaps" }, hold: "request" });
    const run = vi.fn(({ get }) => (get(ConfigMap, { name: "settings" }) ? "found" : "missed"));
    const { runtime } = s.launch([Widget.onCreate({ into: "a", reads: [ConfigMap] }, run)]);
    await expect.poll(() => [...runtime.engine.controllers.values()][0].schemaCheck.done).toBe(true);
    await runtime.engine.queue.drained();
    expect(run).not.toHaveBeenCalled();
    slowList.release();
    await expect.poll(s.status).toEqual({ a: "found" });
  });

  test("where narrows the watch, unless a delete handler would mistake leaving it for deletion", async () => {
    const s = await stage(Widget);
    const labels = { use: "yes" };
    await s.start([
      Widget.where({ labels }).onDelete({ id: "clean", reads: [Secret.where({ labels })] }, () => {}),
    ]);
    await s.settle();
    const selectors = s.proxy
      .find({ verb: "list" })
      .map(({ resource, query }) => [resource, query.labelSelector]);
    expect(Object.fromEntries(selectors)).toEqual({ widgets: undefined, secrets: "use=yes" });
  });

  test("a trigger from one object's handler reruns another's", async () => {
    const s = await stage(Widget);
    let runs = 0;
    await s.start([
      Widget.reconcile({ into: "count" }, () => ++runs),
      Supplier.onCreate({ id: "poke" }, ({ trigger }) => trigger(Widget, { name: "one" })),
    ]);
    await s.create();
    await s.settle();
    await s.client.create(Supplier, { metadata: s.ref("poker") });
    await expect.poll(s.status).toEqual({ count: 2 });
  });

  test("a handler sees what it wrote through the client although the watch lags", async () => {
    const s = await stage(Widget);
    await s.create({ size: 1 });
    s.proxy.watches().hold();
    await s.start([
      Widget.onCreate({ id: "grow" }, async ({ client, object }) => {
        await client.patch(Widget, object.metadata, { spec: { size: 2 } });
      }),
      Widget.onCreate({ into: "count" }, ({ object }) => object.spec.size),
    ]);
    await expect.poll(s.status).toEqual({ count: 2 });
  });
});
