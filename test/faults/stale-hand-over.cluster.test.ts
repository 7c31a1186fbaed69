import { ConfigMap, Secret } from "crdkit/k8s";
import { beforeAll, test } from "vitest";
import stored from "../coordination/fixtures/hand-over-v1.json" with { type: "json" };
import { expiring, fleet, lasting, name } from "../coordination/fleet.js";
import { cluster, describeCluster } from "../support/cluster.js";
import { testKind } from "../support/kinds.js";
import { configMap, uids } from "./support.js";

const Widget = testKind("stale-hand-over.faults.test");
const annotation = `${name}/crdkit-hand-over`;

const maps = (identity: string) => [
  Widget.reconcile(
    { into: "a", reads: [Secret], owns: [ConfigMap], prune: true },
    async ({ object, apply }) => {
      for (const child of object.spec.names ?? []) await apply(configMap(child));
      return identity;
    },
  ),
];

type Replica = Awaited<ReturnType<Awaited<ReturnType<typeof fleet>>["start"]>>;

/** The kinds that a replica has listed in full more than once. */
const relisted = ({ proxy }: Replica) =>
  ["configmaps", "secrets", "widgets"].filter((resource) => {
    const lists = proxy.find({ resource, verb: "list" });
    return lists.filter(({ query }) => !query.fieldSelector && query.limit !== "1").length > 1;
  });

/** A leader that has handled one object, and a standby that has listed since. */
async function pair(context: Parameters<typeof fleet>[0], timings = lasting) {
  const all = await fleet(context, Widget, "leader", timings);
  await all.create("one");
  const a = await all.start("a", maps("a"));
  await context.expect.poll(all.handledBy).toEqual({ one: "a" });
  return { ...all, a, b: await all.start("b", maps("b")) };
}

describeCluster("a hand-over", () => {
  beforeAll(() => cluster.installCrds(Widget.crd));

  test.concurrent.for(["leader", "sharded"] as const)(
    "a child keeps its uid although the next owner's watch of the parent lags, in %s mode",
    async (mode, context) => {
      const { expect } = context;
      const { start, create, handledBy, namespace, isBalanced } = await fleet(context, Widget, mode);
      await create("one");
      const replicas = { a: await start("a", maps("a")), b: await start("b", maps("b")) };
      if (mode === "sharded") await expect.poll(() => isBalanced(2)).toBe(true);
      // Either shard may have the object, and it shows which by making the child.
      const patch = (names: string[]) =>
        cluster.client.patch(Widget, { name: "one", namespace }, { spec: { names } });
      await patch(["first"]);
      await expect.poll(() => uids(ConfigMap, namespace)).toHaveProperty("first");
      const made = replicas.a.proxy.find({ resource: "configmaps", write: true }).length > 0;
      const [owner, next] = made ? (["a", "b"] as const) : (["b", "a"] as const);

      replicas[next].proxy.watches({ resource: "widgets" }).hold();
      await patch(["first", "second"]);
      await expect.poll(() => uids(ConfigMap, namespace)).toHaveProperty("second");
      const children = await uids(ConfigMap, namespace);
      await replicas[owner].operator.stop();
      await expect.poll(handledBy).toEqual({ one: next });
      expect(await uids(ConfigMap, namespace)).toEqual(children);
      expect(replicas[next].proxy.find({ resource: "configmaps", verb: "delete" })).toEqual([]);
    },
  );

  test.concurrent(
    "a leader that stops leaves its positions in the Lease, in the stored format",
    async (context) => {
      const { expect } = context;
      const { start, leases, namespace } = await fleet(context, Widget, "leader");
      const reads = [Secret.where({ labels: { tier: "db" } }), ConfigMap];
      const { operator } = await start("a", [Widget.reconcile({ id: "read", reads }, () => {})]);
      await operator.stop();
      const [{ metadata, spec }] = await leases();
      const pinned = JSON.parse(stored.metadata.annotations[annotation]);
      const positions = Object.keys(pinned.positions).map((id) => [
        id.replace("example.com", "stale-hand-over.faults.test").replace("shop", namespace),
        expect.stringMatching(/^\d+$/),
      ]);
      expect(JSON.parse(metadata.annotations[annotation])).toEqual({
        ...pinned,
        renewTime: spec.renewTime,
        positions: Object.fromEntries(positions),
      });
    },
  );

  test.concurrent("the next leader lists again only the kinds in which it is behind", async (context) => {
    const { a, b, handledBy, namespace } = await pair(context);
    b.proxy.watches({ resource: "secrets" }).hold();
    await a.operator.client.create(Secret, { metadata: { name: "new", namespace } });
    await a.operator.stop();
    await context.expect.poll(handledBy).toEqual({ one: "b" });
    context.expect(relisted(b)).toEqual(["secrets"]);
  });

  test.concurrent("the next leader handles nothing until that list has come", async (context) => {
    const { a, b, handledBy, namespace } = await pair(context);
    b.proxy.watches({ resource: "secrets" }).hold();
    await a.operator.client.create(Secret, { metadata: { name: "new", namespace } });
    const refusal = b.proxy.inject({ on: { resource: "secrets" }, refuse: 500, times: Infinity });
    await a.operator.stop();
    await context.expect.poll(() => refusal.hits.length).toBeGreaterThan(2);
    context.expect(await handledBy()).toEqual({ one: "a" });
    refusal.release();
    await context.expect.poll(handledBy).toEqual({ one: "b" });
  });

  test.concurrent("the next leader lists everything after a crash", async (context) => {
    const { a, b, handledBy } = await pair(context, expiring);
    a.cutOff();
    await context.expect.poll(handledBy).toEqual({ one: "b" });
    context.expect(relisted(b)).toEqual(["configmaps", "secrets", "widgets"]);
  });

  test.concurrent(
    "the next leader lists everything after a leader that knows nothing of positions",
    async (context) => {
      const { a, b, handledBy, leasesPath } = await pair(context);
      const blind = b.proxy.inject({ on: { resource: "leases" }, refuse: 500, times: Infinity });
      await a.operator.stop();
      // Release 0.1 takes the Lease and gives it up like this, and leaves the annotation as it found it.
      for (const holderIdentity of ["old", ""]) {
        const spec = { holderIdentity, renewTime: "2026-01-01T00:00:00.000000Z" };
        await cluster.request("PATCH", `${leasesPath}/${name}`, { spec });
      }
      blind.release();
      await context.expect.poll(handledBy).toEqual({ one: "b" });
      context.expect(relisted(b)).toEqual(["configmaps", "secrets", "widgets"]);
    },
  );

  test.concurrent("a shard lists everything when it takes objects over", async (context) => {
    const { start, createMany, handledBy, isBalanced } = await fleet(context, Widget, "sharded");
    const [a, b] = [await start("a", maps("a")), await start("b", maps("b"))];
    await context.expect.poll(() => isBalanced(2)).toBe(true);
    const names = await createMany(20);
    await context.expect.poll(async () => Object.values(await handledBy())).not.toContain(undefined);
    b.proxy.requests.length = 0;
    await a.operator.stop();
    await context.expect.poll(async () => Object.values(await handledBy())).toEqual(names.map(() => "b"));
    const listed = b.proxy.find({ verb: "list" }).map(({ resource }) => resource);
    context.expect(listed).toEqual(context.expect.arrayContaining(["configmaps", "secrets", "widgets"]));
  });
});
