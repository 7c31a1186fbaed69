import { randomUUID } from "node:crypto";
import { ConfigMap, Secret } from "crdkit/k8s";
import { beforeAll, expect, test, vi } from "vitest";
import { stage } from "../engine/stage.js";
import { cluster, describeCluster } from "../support/cluster.js";
import { testKind } from "../support/kinds.js";
import { configMap, idle, numbered } from "./support.js";

const Widget = testKind("stale-reads.faults.test");

/** Makes up a password for each Widget that has none, and stores it with `write`. */
function passwords(write: (context: any, secret: Secret) => Promise<unknown>) {
  const made: string[] = [];
  const handler = Widget.reconcile({ into: "count", owns: [Secret], backoff: "10ms" }, async (context) => {
    const { name, namespace } = context.object.metadata;
    if (!context.get(Secret, { name })) {
      made.push(btoa(randomUUID()));
      await write(context, new Secret({ metadata: { name, namespace }, data: { password: made.at(-1)! } }));
    }
    return context.object.spec.size;
  });
  return { made, handler };
}

const writers = {
  apply: ({ apply }, secret: Secret) => apply(secret),
  "client.apply": ({ client }, secret: Secret) => client.apply(secret),
};

describeCluster("reads, when the watch has not brought our own write", () => {
  beforeAll(() => cluster.installCrds(Widget.crd));

  test.each(Object.keys(writers))("a password that %s has stored is not made again", async (way) => {
    const s = await stage(Widget);
    const names = numbered(10);
    const { made, handler } = passwords(writers[way]);
    s.proxy.watches({ resource: "secrets" }).hold();
    await Promise.all(names.map((name) => s.create({ size: 1 }, { name })));
    await idle(await s.start([handler]));
    for (const name of names) await expect.poll(() => s.status(name)).toEqual({ count: 1 });
    await Promise.all(names.map((name) => s.patch({ spec: { size: 2 } }, name)));
    for (const name of names) await expect.poll(() => s.status(name)).toEqual({ count: 2 });
    expect(made).toHaveLength(names.length);
  });

  test.each(Object.keys(writers))("a password stays although the reply to its %s was lost", async (way) => {
    const s = await stage(Widget);
    const { made, handler } = passwords(writers[way]);
    s.proxy.watches({ resource: "secrets" }).hold();
    s.proxy.inject({ on: { resource: "secrets", write: true }, drop: "reply" });
    await s.create({ size: 1 });
    await s.start([handler]);
    await expect.poll(s.status).toEqual({ count: 1 });
    expect((await s.get("one", Secret)).data).toEqual({ password: made[0] });
  });

  test("a password that someone else has just stored is not overwritten", async () => {
    const s = await stage(Widget);
    const data = { password: btoa("theirs") };
    await s.start([passwords(writers.apply).handler]);
    s.proxy.watches({ resource: "secrets" }).hold();
    await s.client.create(Secret, { metadata: s.ref("one"), data });
    await s.create({ size: 1 });
    await expect.poll(s.status).toEqual({ count: 1 });
    expect((await s.get("one", Secret)).data).toEqual(data);
  });

  test("get and lookup follow each kind of write through the client, into and out of a label selector", async () => {
    const s = await stage(Widget);
    const Chosen = ConfigMap.where({ labels: { chosen: "yes" } });
    const index = Chosen.index({ id: "all", key: () => "all" });
    const metadata = { ...s.ref("map"), labels: { chosen: "yes" } };
    const label = (chosen: string) => ({ metadata: { labels: { chosen } } });
    const seen: Record<string, unknown> = {};
    const handler = Widget.onCreate({ into: "a", reads: [Chosen] }, async ({ client, get, lookup }) => {
      const writes = {
        "dry run": () => client.create(ConfigMap, { metadata }, { dryRun: true }),
        create: () => client.create(ConfigMap, { metadata }),
        leave: () => client.patch(ConfigMap, metadata, label("no")),
        return: () => client.patch(ConfigMap, metadata, label("yes")),
        delete: () => client.delete(ConfigMap, metadata),
        apply: () => client.apply(ConfigMap, { metadata }),
        "delete all": () =>
          client.request({ method: "DELETE", path: `/api/v1/namespaces/${s.namespace}/configmaps` }),
      };
      for (const [name, write] of Object.entries(writes)) {
        await write();
        seen[name] = [get(ConfigMap, metadata) !== undefined, lookup(index, "all").length];
      }
      return "done";
    });
    s.proxy.watches({ resource: "configmaps" }).hold();
    await s.create();
    await s.start([handler], { indices: [index] });
    await expect.poll(s.status).toEqual({ a: "done" });
    const [there, gone] = [
      [true, 1],
      [false, 0],
    ];
    expect(seen).toEqual({
      "dry run": gone,
      create: there,
      leave: gone,
      return: there,
      delete: gone,
      apply: there,
      "delete all": gone,
    });
  });

  test.each([
    ["status", Widget.reconcile({ into: "a" }, () => "handled")],
    ["annotation", Widget.onCreate({ id: "created" }, () => {})],
  ])(
    "a change that the watch brings before the reply to a write of the %s is not lost",
    async (_, handler) => {
      const s = await stage(Widget);
      const cleaned = vi.fn();
      const { engine } = await s.start([handler, Widget.onDelete({ id: "clean" }, cleaned)]);
      // The first write is that of the finalizer.
      const reply = s.proxy.inject({ on: { name: "one", write: true }, skip: 1, hold: "reply" });
      await s.create();
      await reply.hit;
      await s.delete();
      // The watch keeps its order, so it has brought the deletion once it has brought this.
      await s.create({}, { name: "later" });
      await expect.poll(() => [...engine.inHand()]).toHaveLength(2);
      reply.release();
      await idle({ engine });
      expect(await s.get()).toBeUndefined();
      expect(cleaned).toHaveBeenCalledTimes(1);
    },
  );

  test("a write to a new namespace that a glob matches is seen", async () => {
    const s = await stage(Widget);
    const ref = { name: "map", namespace: `${s.namespace}-new` };
    const reads = [ConfigMap.where({ namespaces: [`${s.namespace}-*`] })];
    s.proxy.watches({ resource: "namespaces" }).hold();
    await s.create();
    await s.start([
      Widget.onCreate({ into: "a", reads }, async ({ client, get }) => {
        await cluster.request("POST", "/api/v1/namespaces", { metadata: { name: ref.namespace } });
        await client.create(ConfigMap, { metadata: ref });
        return get(ConfigMap, ref) ? "seen" : "missed";
      }),
    ]);
    await expect.poll(s.status).toBeDefined();
    expect(await s.status()).toEqual({ a: "seen" });
  });

  test("a child that was pruned is gone from `children`, and is made again when it is wanted again", async () => {
    const s = await stage(Widget);
    s.proxy.watches({ resource: "configmaps" }).hold();
    await s.create({ names: ["x", "y"] });
    await s.start([
      Widget.reconcile({ into: "count", owns: [ConfigMap], prune: true }, async (context) => {
        for (const name of context.object.spec.names) await context.apply(configMap(name));
        return context.children(ConfigMap).length;
      }),
    ]);
    await expect.poll(s.status).toEqual({ count: 2 });
    await s.patch({ spec: { names: ["x"] } });
    await expect.poll(s.status).toEqual({ count: 1 });
    await s.patch({ spec: { names: ["x", "y"] } });
    await expect.poll(s.status).toEqual({ count: 2 });
    expect(await s.get("y", ConfigMap)).toBeDefined();
  });
});
