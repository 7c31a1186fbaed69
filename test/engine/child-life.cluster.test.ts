import { ConfigMap, Secret } from "crdkit/k8s";
import { beforeAll, describe, expect, test } from "vitest";
import { cluster, describeCluster } from "../support/cluster.js";
import { testKind } from "../support/kinds.js";
import { stage } from "./stage.js";

const Widget = testKind("child-life.test.example.com");
const mark = "test.example.com/crdkit-parent";

/** Applies a ConfigMap for each name, with the options in `spec.ref`, and reports the names of its children. */
const maps = (options?: object, kind = Widget) =>
  kind.reconcile(
    { id: "maps", owns: [ConfigMap], prune: true, ...options },
    async ({ object, apply, children }) => {
      const { names = [], colour = "red", ref = "{}" } = object.spec;
      for (const name of names)
        await apply(new ConfigMap({ metadata: { name }, data: { colour } }), JSON.parse(ref));
      return {
        a: children(ConfigMap)
          .map(({ metadata }) => metadata.name)
          .join(),
      };
    },
  );
const given = (options: object) => JSON.stringify(options);
const owners = (child: any) => (child.metadata.ownerReferences ?? []).map(({ name }) => name);

async function scene(handlers = [maps()]) {
  const s = await stage(Widget);
  await s.start(handlers);
  const theirs = (name = "child") =>
    s.client.create(ConfigMap, { metadata: s.ref(name), data: { theirs: "yes" } });
  const edit = async (spec: object, metadata = {}) => (await s.patch({ spec, metadata }), s.settle());
  return { ...s, child: (name = "child") => s.get(name, ConfigMap), theirs, edit };
}

describeCluster("the life of children", () => {
  beforeAll(() => cluster.installCrds(Widget.crd));

  test("`once` creates a child, never changes it, and makes it again only when it is gone", async () => {
    const s = await scene();
    await s.create({ names: ["child"], ref: given({ once: true }) });
    await s.settle();
    await s.edit({ colour: "blue" });
    await s.restart([maps()]);
    await s.settle();
    expect([(await s.child()).data, s.writes()]).toEqual([{ colour: "red" }, []]);
    await s.client.delete(ConfigMap, s.ref("child"));
    await expect.poll(s.child).toMatchObject({ data: { colour: "blue" } });
    await s.edit({ names: [] });
    expect(await s.child()).toBeUndefined();
  });

  test("`once` resolves to the live child although the cache has not seen it", async () => {
    const seen: unknown[] = [];
    const s = await scene([
      Widget.reconcile({ id: "once", owns: [ConfigMap] }, async ({ apply }) => {
        seen.push(
          (await apply(new ConfigMap({ metadata: { name: "child" }, data: { ours: "yes" } }), { once: true }))
            .data,
        );
      }),
    ]);
    s.proxy.watches({ resource: "configmaps" }).hold();
    await s.theirs();
    await s.create();
    await expect.poll(() => seen[0]).toEqual({ theirs: "yes" });
    expect(owners(await s.child())).toEqual(["one"]);
  });

  test("a kept child has a mark for an owner, is not pruned, and goes back to a namesake only", async () => {
    const s = await scene();
    const keep = { names: ["child"], ref: given({ keep: true }) };
    await s.create(keep);
    await expect.poll(s.status).toEqual({ a: "child" });
    const { metadata } = await s.child();
    expect(metadata.ownerReferences).toBeUndefined();
    // A stored format.
    expect(metadata.annotations[mark]).toBe(
      `{"v":1,"group":"child-life.test.example.com","kind":"Widget","namespace":"${s.namespace}","name":"one","keep":true}`,
    );
    await s.client.patch(ConfigMap, s.ref("child"), { data: { colour: "green" } });
    await expect.poll(s.child).toMatchObject({ data: { colour: "red" } });
    await s.edit({ names: [] });
    await s.delete();

    await s.create({ names: ["child"] }, { name: "other" });
    await expect.poll(() => s.logs.about('it is a child of Widget "one"')).not.toEqual([]);
    await s.delete("other");
    await s.create({});
    await expect.poll(s.status).toEqual({ a: "child" });
    expect((await s.child()).metadata.uid).toBe(metadata.uid);
  });

  test.each([false, true])("`keep` may change on any apply (once: %s)", async (once) => {
    const s = await scene();
    await s.create({ names: ["child"], ref: given({ once }) });
    await s.settle();
    for (const keep of [true, false, true, false]) {
      await s.edit({ ref: given({ once, keep }) });
      const child = await s.child();
      expect([owners(child), child.metadata.annotations?.[mark] !== undefined, child.data]).toEqual([
        keep ? [] : ["one"],
        keep,
        { colour: "red" },
      ]);
    }
    await s.restart([maps()]);
    await s.settle();
    expect(s.writes()).toEqual([]);
    await s.edit({ names: [] });
    expect(await s.child()).toBeUndefined();
  });

  test.each([false, true])(
    "an adopted child is let go, and not deleted, by pruning (once: %s)",
    async (once) => {
      const s = await scene();
      await s.theirs();
      await s.create({ names: ["child"], ref: given({ once }) });
      await expect.poll(s.status).toEqual({ a: "child" });
      await s.edit({ colour: "blue" });
      await s.restart([maps()]);
      await s.edit({ names: [] });
      const { metadata, data } = await s.child();
      expect([metadata.ownerReferences, metadata.annotations, data]).toEqual([
        undefined,
        undefined,
        { theirs: "yes", ...(!once && { colour: "blue" }) },
      ]);
    },
  );

  test("`adopt: false` refuses what exists, and leaves it as it is", async () => {
    const s = await scene();
    const { metadata } = await s.theirs();
    await s.create({ names: ["child"], ref: given({ adopt: false }) });
    await expect.poll(() => s.logs.about("it exists, and is not this object's")).not.toEqual([]);
    expect((await s.child()).metadata.resourceVersion).toBe(metadata.resourceVersion);
  });

  test("marks on a copied object are dropped, and a child that is applied twice gets a warning", async () => {
    const s = await scene([
      Widget.reconcile({ id: "copy", owns: [ConfigMap] }, async ({ apply }) => {
        const kept = await apply(new ConfigMap({ metadata: { name: "kept" } }), { keep: true });
        await apply({ ...kept, metadata: { ...kept.metadata, name: "child" } });
        for (const colour of ["red", "blue"])
          await apply(new ConfigMap({ metadata: { name: "twice" }, data: { colour } }));
      }),
    ]);
    await s.create();
    await expect.poll(() => s.logs.about("twice is applied twice in one run")).toHaveLength(1);
    const child = await s.child();
    expect([owners(child), child.metadata.annotations]).toEqual([["one"], undefined]);
  });

  describe('prune: "always"', () => {
    test.each([
      ["labels", maps({ prune: "always", labels: { on: "yes" } })],
      ["where", maps({ prune: "always" }, Widget.where({ labels: { on: "yes" } }))],
    ])("prunes when %s stops passing, also while the operator is down", async (_, handler) => {
      const s = await scene([handler]);
      await s.create({ names: ["child"] }, { labels: { on: "yes" } });
      await expect.poll(s.child).toBeDefined();
      await s.patch({ metadata: { labels: { on: "no" } } });
      await expect.poll(s.child).toBeUndefined();
      await s.patch({ metadata: { labels: { on: "yes" } } });
      await expect.poll(s.child).toBeDefined();
      await s.stop();
      await s.patch({ metadata: { labels: { on: "no" } } });
      await s.start([handler]);
      await expect.poll(s.child).toBeUndefined();
    });

    test("concludes nothing from a `when` that throws, or that has read an outdated object", async () => {
      const when = ({ object, get }) =>
        object.spec.names.length > 0 && get(Secret, { name: "switch" }) !== undefined;
      const s = await scene([maps({ prune: "always", reads: [Secret], when })]);
      const turnOn = () => s.client.create(Secret, { metadata: s.ref("switch") });
      await turnOn();
      await s.create({ names: ["child"] });
      await expect.poll(s.child).toBeDefined();
      const { uid } = (await s.child()).metadata;
      await s.edit({ names: null });
      await s.edit({ names: ["child"] });

      const read = s.proxy.inject({
        on: ({ resource, verb }) => resource === "secrets" && verb === "list",
        hold: "request",
      });
      await s.client.delete(Secret, s.ref("switch"));
      await read.hit;
      s.proxy.watches({ resource: "secrets" }).hold();
      await turnOn();
      read.release();
      await s.settle();
      expect((await s.child()).metadata.uid).toBe(uid);
    });
  });

  test("a copy of a live object does not get the original's owners", async () => {
    const s = await stage(Widget);
    const { uid } = (await s.client.create(ConfigMap, { metadata: s.ref("owner") })).metadata;
    const ownerReferences = [{ apiVersion: "v1", kind: "ConfigMap", name: "owner", uid, controller: true }];
    await s.client.create(ConfigMap, { metadata: { ...s.ref("original"), ownerReferences } });
    await s.start([
      Widget.reconcile({ id: "copy", owns: [ConfigMap] }, async ({ apply, get }) => {
        const original = get(ConfigMap, { name: "original" });
        await apply(new ConfigMap({ ...original, metadata: { ...original.metadata, name: "copy" } }), {
          keep: true,
        });
      }),
    ]);
    await s.create();
    await s.settle();
    expect((await s.get("copy", ConfigMap)).metadata.ownerReferences).toBeUndefined();
  });

  test("a child that one handler keeps stays kept although another applies it too", async () => {
    const applies = (id: string, options?: object) =>
      Widget.reconcile({ id, owns: [ConfigMap] }, async ({ apply }) => {
        await apply(new ConfigMap({ metadata: { name: "child" }, data: { [id]: "yes" } }), options);
      });
    const s = await scene([applies("keeper", { keep: true }), applies("other")]);
    await s.create();
    await s.settle();
    expect([owners(await s.child()), s.writes().length]).toEqual([[], 2]);
  });
});
