import { ConfigMap, Namespace } from "crdkit/k8s";
import { beforeAll, expect, test } from "vitest";
import { cluster, describeCluster } from "../support/cluster.js";
import { testKind } from "../support/kinds.js";
import { finalizer, stage } from "./stage.js";

const Widget = testKind("elsewhere.test.example.com");
const given = (options: object) => JSON.stringify(options);

describeCluster("children elsewhere", () => {
  beforeAll(() => cluster.installCrds(Widget.crd));

  async function abroad() {
    const target = await cluster.newNamespace();
    const handler = Widget.reconcile(
      { id: "copy", ownsElsewhere: [ConfigMap.where({ namespaces: [target] })], prune: true },
      async ({ object: { spec }, apply, children }) => {
        for (const name of spec.names)
          await apply(
            new ConfigMap({ metadata: { name, namespace: spec.colour ?? target } }),
            JSON.parse(spec.ref ?? "{}"),
          );
        return { count: children(ConfigMap).length };
      },
    );
    const s = await stage(Widget);
    await s.start([handler]);
    const there = async () =>
      (await s.client.list(ConfigMap, { namespace: target })).map(({ metadata }) => metadata);
    return { ...s, target, handler, there, names: async () => (await there()).map(({ name }) => name) };
  }

  test("children come after the finalizer, are repaired and pruned, and go with their parent", async () => {
    const s = await abroad();
    await s.create({ names: ["a", "b"] });
    await expect.poll(s.status).toEqual({ count: 2 });
    expect(s.writes()[0]).toMatchObject({
      resource: "widgets",
      body: { metadata: { finalizers: [finalizer] } },
    });
    expect((await s.there())[0]!.ownerReferences).toBeUndefined();
    await s.client.delete(ConfigMap, { name: "a", namespace: s.target });
    await expect.poll(s.names).toEqual(["a", "b"]);
    await s.patch({ spec: { names: ["a"] } });
    await expect.poll(s.names).toEqual(["a"]);

    // A copy has the label and the mark, but not our field manager.
    const { labels, annotations } = (await s.there())[0]!;
    await s.client.create(ConfigMap, {
      metadata: { name: "forged", namespace: s.target, labels, annotations },
    });
    await s.delete();
    await expect.poll(s.get).toBeUndefined();
    expect(await s.names()).toEqual(["forged"]);
  });

  test("the clean-up finds a child that the cache has never seen", async () => {
    const s = await abroad();
    s.proxy.watches({ resource: "configmaps" }).hold();
    const lost = s.proxy.inject({
      on: { resource: "configmaps", write: true },
      drop: "reply",
      after: () => s.delete().then(() => {}),
    });
    await s.create({ names: ["a"] });
    await lost.hit;
    await expect.poll(s.get).toBeUndefined();
    expect(await s.names()).toEqual([]);
  });

  test("an orphan deletion lets them go, although its finalizer is gone before the operator hears of it", async () => {
    const s = await abroad();
    await s.create({ names: ["a"] });
    await expect.poll(s.status).toEqual({ count: 1 });
    const lag = s.proxy.watches({ resource: "widgets" }).hold();
    await s.client.delete(Widget, s.ref("one"), { propagation: "Orphan" });
    await s.patch({ metadata: { finalizers: [finalizer] } });
    lag.release();
    await expect.poll(s.get).toBeUndefined();
    expect((await s.there()).map(({ name, labels, annotations }) => [name, labels, annotations])).toEqual([
      ["a", undefined, undefined],
    ]);
  });

  test("it adopts only when told to, leaves what it adopted or keeps, and refuses an unwatched namespace", async () => {
    const s = await abroad();
    await s.client.create(ConfigMap, { metadata: { name: "theirs", namespace: s.target } });
    await s.create({ names: ["theirs"] });
    await expect.poll(() => s.logs.about("pass `adopt: true`")).not.toEqual([]);
    await s.patch({ spec: { ref: given({ adopt: true }) } });
    await expect.poll(s.status).toEqual({ count: 1 });
    await s.create({ names: ["kept"], ref: given({ keep: true }) }, { name: "keeper" });
    await s.create({ names: ["stray"], colour: "kube-system" }, { name: "stray" });
    await expect.poll(() => s.logs.about("namespace kube-system is not watched")).not.toEqual([]);
    await expect.poll(s.names).toEqual(["kept", "theirs"]);
    for (const name of ["one", "keeper"]) await s.delete(name);
    await expect.poll(() => Promise.all([s.get(), s.get("keeper")])).toEqual([undefined, undefined]);
    expect(await s.names()).toEqual(["kept", "theirs"]);
  });

  test("a cluster-scoped child goes with its parent", async () => {
    const s = await stage(Widget);
    await s.start([
      Widget.onCreate({ id: "space", ownsElsewhere: [Namespace] }, async ({ object, apply }) => {
        await apply(new Namespace({ metadata: { name: `${object.metadata.namespace}-child` } }));
      }),
    ]);
    const child = () => s.client.get(Namespace, { name: `${s.namespace}-child` });
    await s.create();
    await expect.poll(child).toBeDefined();
    await s.delete();
    await expect.poll(s.get).toBeUndefined();
    expect((await child())!.metadata.deletionTimestamp).toBeDefined();
  });

  test("the orphan policy outlasts a restart while another delete handler waits", async () => {
    const s = await stage(Widget);
    const ref = { name: "child", namespace: await cluster.newNamespace() };
    let [asked, backedUp] = [false, false];
    const handlers = [
      Widget.reconcile({ id: "child", ownsElsewhere: [ConfigMap] }, async ({ apply }) => {
        await apply(new ConfigMap({ metadata: ref }));
      }),
      Widget.onDelete({ id: "backup" }, ({ waitFor }) => {
        asked = true;
        waitFor(backedUp, "the backup");
      }),
    ];
    const options = { namespaces: [s.namespace, ref.namespace] };
    await s.start(handlers, options);
    await s.create();
    await expect.poll(() => s.client.get(ConfigMap, ref)).toBeDefined();
    await s.client.delete(Widget, s.ref("one"), { propagation: "Orphan" });
    await expect.poll(() => asked).toBe(true);
    await s.settle();
    // As the garbage collector would.
    await s.patch({ metadata: { finalizers: [finalizer] } });
    await s.stop();
    backedUp = true;
    await s.start(handlers, options);
    await expect.poll(() => s.get()).toBeUndefined();
    expect(await s.client.get(ConfigMap, ref)).toBeDefined();
  });
});
