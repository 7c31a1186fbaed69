import { ConfigMap, Secret } from "crdkit/k8s";
import { beforeAll, expect, test } from "vitest";
import { stage } from "../engine/stage.js";
import { cluster, describeCluster } from "../support/cluster.js";
import { gate } from "../support/gate.js";
import { testKind } from "../support/kinds.js";
import { configMap, idle, numbered, uids, type Stage } from "./support.js";

const Widget = testKind("stale-children.faults.test");
const secretsByName = Secret.index({ id: "name", key: ({ metadata }) => metadata.name });

/** Keeps a ConfigMap while `wanted` holds. Its result says which `ref` it has dealt with. */
const keeper = (options: object, wanted: (context: any) => unknown) =>
  Widget.reconcile({ into: "a", owns: [ConfigMap], prune: true, ...options }, async (context) => {
    if (wanted(context)) await context.apply(configMap("child"));
    return context.object.spec.ref;
  });

/** Points the Widget from one thing to another, while the watches of `lagging` keep the new one back. */
async function expectChildToSurvive(s: Stage, lagging: string, makeSecond: () => Promise<unknown>) {
  await s.create({ ref: "first" });
  await expect.poll(s.status).toEqual({ a: "first" });
  await s.settle();
  const children = await uids(ConfigMap, s.namespace);
  expect(children).toHaveProperty("child");
  s.proxy.watches({ resource: lagging }).hold();
  await makeSecond();
  await s.patch({ spec: { ref: "second" } });
  await expect.poll(s.status).toEqual({ a: "second" });
  expect(await uids(ConfigMap, s.namespace)).toEqual(children);
}

describeCluster("children, when a watch lags", () => {
  beforeAll(() => cluster.installCrds(Widget.crd));

  test.each([
    ["get", Secret, ({ get, object }) => get(Secret, { name: object.spec.ref })],
    [
      "get under a label selector",
      Secret.where({ labels: { use: "yes" } }),
      ({ get, object }) => get(Secret, { name: object.spec.ref }),
    ],
    ["lookup", Secret, ({ lookup, object }) => lookup(secretsByName, object.spec.ref)[0]],
  ])("no child is pruned on a miss of %s", async (_, Read, wanted) => {
    const s = await stage(Widget);
    const make = (name: string) =>
      s.client.create(Secret, { metadata: { ...s.ref(name), labels: { use: "yes" } } });
    await make("first");
    await s.start([keeper({ reads: [Read] }, wanted)], { indices: [secretsByName] });
    await expectChildToSurvive(s, "secrets", () => make("second"));
  });

  test("no child is pruned on a miss in a new namespace that a glob matches", async () => {
    const s = await stage(Widget);
    async function make(suffix: string) {
      const namespace = `${s.namespace}-${suffix}`;
      await cluster.request("POST", "/api/v1/namespaces", { metadata: { name: namespace } });
      await s.client.create(Secret, { metadata: { name: "login", namespace } });
    }
    await make("first");
    await s.start([
      keeper({ reads: [Secret.where({ namespaces: [`${s.namespace}-*`] })] }, ({ get, object }) =>
        get(Secret, { name: "login", namespace: `${s.namespace}-${object.spec.ref}` }),
      ),
    ]);
    await expectChildToSurvive(s, "namespaces", () => make("second"));
  });

  test("no child is pruned on what `children` says of another child", async () => {
    const s = await stage(Widget);
    const secret = Widget.onCreate({ id: "secret", owns: [Secret] }, async ({ apply }) => {
      await apply(new Secret({ metadata: { name: "login", labels: { for: "first" } } }));
    });
    await s.start([
      secret,
      keeper({ owns: [ConfigMap, Secret], after: [secret] }, ({ children, object }) =>
        children(Secret).some(({ metadata }) => metadata.labels.for === object.spec.ref),
      ),
    ]);
    await expectChildToSurvive(s, "secrets", () =>
      s.client.patch(Secret, s.ref("login"), { metadata: { labels: { for: "second" } } }),
    );
  });

  test("no child is pruned for a spec that has been changed back", async () => {
    const s = await stage(Widget);
    const reached = gate();
    const slow = gate();
    await s.create({ names: ["x"] });
    const runtime = await s.start([
      Widget.reconcile({ id: "maps", owns: [ConfigMap], prune: true }, async ({ object, apply }) => {
        for (const name of object.spec.names) await apply(configMap(name));
        if (object.spec.names.length === 0) await (reached.open(), slow.opened);
      }),
    ]);
    await s.settle();
    const children = await uids(ConfigMap, s.namespace);
    await s.patch({ spec: { names: [] } });
    await reached.opened;
    s.proxy.watches({ resource: "widgets" }).hold();
    await s.patch({ spec: { names: ["x"] } });
    slow.open();
    await idle(runtime);
    expect(await uids(ConfigMap, s.namespace)).toEqual(children);
  });

  test("a child that someone has taken from its parent is not pruned", async () => {
    const s = await stage(Widget);
    await s.create({ ref: "first" });
    await s.start([keeper({}, ({ object }) => object.spec.ref === "first")]);
    await s.settle();
    s.proxy.watches({ resource: "configmaps" }).hold();
    await s.client.patch(ConfigMap, s.ref("child"), { metadata: { ownerReferences: [] } });
    await s.patch({ spec: { ref: "second" } });
    await expect.poll(s.status).toEqual({ a: "second" });
    expect(await uids(ConfigMap, s.namespace)).toHaveProperty("child");
  });

  test.each([
    ["is new", ConfigMap, false],
    ["has no owner yet", ConfigMap, true],
    ["is outside the label selector of `owns`", ConfigMap.where({ labels: { other: "yes" } }), false],
  ])("of two parents that apply one child at once, one is refused, if it %s", async (_, Owned, exists) => {
    const s = await stage(Widget);
    const parents = numbered(2);
    const together = gate();
    const outcomes = new Map<string, string>();
    let arrived = 0;
    if (exists) await s.client.create(ConfigMap, { metadata: s.ref("shared") });
    for (const name of parents) await s.create({}, { name });
    s.proxy.watches({ resource: "configmaps" }).hold();
    await s.start([
      Widget.onCreate({ id: "share", owns: [Owned] }, async ({ object: { metadata }, apply }) => {
        if (++arrived === parents.length) together.open();
        await together.opened;
        const applied = apply(configMap("shared", { parent: metadata.name }));
        outcomes.set(metadata.name, await applied.then(() => "applied", String));
      }),
    ]);
    await expect.poll(() => outcomes.size).toBe(2);
    const { data, metadata } = await s.get("shared", ConfigMap);
    expect(metadata.ownerReferences).toMatchObject([{ name: data.parent }]);
    expect(Object.fromEntries(outcomes)).toEqual({
      ...Object.fromEntries(parents.map((name) => [name, expect.stringContaining("it is controlled by")])),
      [data.parent]: "applied",
    });
  });

  test("a daemon does not take back a child that the deletion of its parent has orphaned", async () => {
    const s = await stage(Widget);
    const orphaned = gate();
    const tried = gate();
    await s.create();
    await s.start([
      Widget.daemon({ id: "keep", owns: [ConfigMap] }, async ({ apply }) => {
        await apply(configMap("child", { round: "1" }));
        await orphaned.opened;
        await apply(configMap("child", { round: "2" })).finally(tried.open);
      }),
    ]);
    await expect.poll(() => s.get("child", ConfigMap)).toBeDefined();
    s.proxy.watches().hold();
    await s.client.delete(Widget, s.ref("one"), { propagation: "Orphan" });
    // As the garbage collector would, which this cluster does not run.
    await s.client.patch(ConfigMap, s.ref("child"), { metadata: { ownerReferences: [] } });
    orphaned.open();
    await tried.opened;
    expect((await s.get("child", ConfigMap)).metadata.ownerReferences).toBeUndefined();
  });
});
