import { beforeAll, describe, it } from "vitest";
import { Runtime } from "../../src/operator/runtime.js";
import { cluster, describeCluster } from "../support/cluster.js";
import { gate } from "../support/gate.js";
import { testKind } from "../support/kinds.js";
import stored from "./fixtures/leases-v1.json" with { type: "json" };
import { expiring, fleet, name } from "./fleet.js";

const Widget = testKind("shards.test");
const signing = (identity: string) => [Widget.reconcile({ into: "a" }, () => identity)];
const owners = (handledBy: object) => [...new Set(Object.values(handledBy))].sort();
const claimKey = `${name}/crdkit-claim`;

describeCluster("sharding", () => {
  beforeAll(() => cluster.installCrds(Widget.crd));

  describe.concurrent("a replica", () => {
    it("writes its Lease as it always was", async (test) => {
      const { start, leases } = await fleet(test, Widget, "sharded");
      await start("a", signing("a"));
      const [{ metadata, spec }] = await leases();
      test.expect(metadata.name).toBe(`${name}-${spec.holderIdentity.replace("a_", "")}`);
      test.expect(metadata.labels).toEqual(stored.shard.metadata.labels);
      test.expect(Object.keys(spec).sort()).toEqual(Object.keys(stored.shard.spec).sort());
      const claim = JSON.parse(stored.shard.metadata.annotations["test.example.com/crdkit-claim"]);
      const own = { revision: test.expect.any(Number), members: [metadata.name], finishing: [] };
      test.expect(JSON.parse(metadata.annotations[claimKey])).toEqual({ ...claim, ...own });
    });

    it.for([false, true])(
      "caches only its own objects, unless the kind is also read: %s",
      async (isRead, test) => {
        const { prepare, createMany, handledBy } = await fleet(test, Widget, "sharded");
        const names = await createMany(30);
        const start = async (identity: string) => {
          const handler = Widget.reconcile({ into: "a", reads: isRead ? [Widget] : [] }, () => identity);
          const { operator } = await prepare(identity, [handler]);
          let runtime!: Runtime;
          operator["~runOn"]((options) => (runtime = new Runtime(operator["~definition"], options)));
          await operator.start();
          const cached = () =>
            [...runtime.engine.cache.all()].flatMap(({ objects }) => [...objects.values()]);
          return {
            operator,
            cached: () =>
              cached()
                .map(({ metadata }) => metadata.name)
                .sort(),
          };
        };
        const [a, b] = [await start("a"), await start("b")];
        await test.expect
          .poll(async () => {
            const all = await handledBy();
            const expected = ["a", "b"].map((owner) =>
              names.filter((name) => isRead || all[name] === owner).sort(),
            );
            return (
              owners(all).length === 2 &&
              JSON.stringify([a.cached(), b.cached()]) === JSON.stringify(expected)
            );
          })
          .toBe(true);
        await a.operator.stop();
        await test.expect.poll(async () => owners(await handledBy())).toEqual(["b"]);
        test.expect(b.cached()).toHaveLength(30);
      },
    );

    it.for(["joins", "leaves"])(
      "that %s waits for a running handler, and for that object only",
      async (move, test) => {
        const { expect } = test;
        const { start, createMany, handledBy, isBalanced } = await fleet(test, Widget, "sharded");
        const slow = gate();
        const running = new Set<string>();
        const overlaps: string[] = [];
        const handler = (identity: string) =>
          Widget.reconcile({ into: "a" }, async ({ object: { metadata } }: any) => {
            if (running.has(metadata.name)) overlaps.push(metadata.name);
            running.add(metadata.name);
            if (identity === "a" && metadata.name.startsWith("slow")) await slow.opened;
            running.delete(metadata.name);
            return identity;
          });
        const ownersOf = async (names: string[]) => {
          const all = await handledBy();
          return owners(names.map((name) => all[name]));
        };
        const a = await start("a", [handler("a")], { concurrency: 100 });
        const [quick, held] = [await createMany(30, "quick"), await createMany(30, "slow")];
        await expect.poll(() => held.every((name) => running.has(name))).toBe(true);

        await start("b", [handler("b")]);
        const stopped = move === "leaves" ? a.operator.stop() : undefined;
        const expected = move === "leaves" ? ["b"] : ["a", "b"];
        await expect.poll(() => ownersOf(quick)).toEqual(expected);
        expect(await ownersOf(held)).toEqual([undefined]);

        slow.open();
        await stopped;
        await expect.poll(() => ownersOf(held)).toEqual(expected);
        await expect.poll(() => isBalanced(expected.length)).toBe(true);
        expect(overlaps).toEqual([]);
      },
    );

    it("follows tracked reads of objects that another replica owns", async (test) => {
      const { start, create, createMany, objects, namespace, isBalanced } = await fleet(
        test,
        Widget,
        "sharded",
      );
      const reader = Widget.reconcile({ into: "b", reads: [Widget] }, ({ get }: any) =>
        get(Widget, { name: "source", namespace }) ? "found" : "missing",
      );
      await Promise.all(["a", "b"].map((identity) => start(identity, [...signing(identity), reader])));
      await test.expect.poll(() => isBalanced(2)).toBe(true);
      await createMany(30);
      const results = async () => owners((await objects()).map(({ status }) => `${status?.a} ${status?.b}`));
      await test.expect.poll(results).toEqual(["a missing", "b missing"]);
      await create("source");
      await test.expect.poll(results).toEqual(["a found", "b found"]);
    });

    it("removes the Leases of dead replicas, and its own", async (test) => {
      const { start, createMany, handledBy, leases, leasesPath } = await fleet(test, Widget, "sharded");
      await cluster.request("POST", leasesPath, stored.shard);
      await createMany(10);
      const a = await start("a", signing("a"));
      await test.expect.poll(leases).toHaveLength(1);
      await test.expect.poll(async () => owners(await handledBy())).toEqual(["a"]);
      await a.operator.stop();
      test.expect(await leases()).toEqual([]);
    });

    it("cannot remove a live replica whose renewals its watch has missed", async (test) => {
      const { start, isBalanced } = await fleet(test, Widget, "sharded", expiring);
      const [a, b] = await Promise.all([start("a", signing("a")), start("b", signing("b"))]);
      await test.expect.poll(() => isBalanced(2)).toBe(true);
      b.proxy.watches({ resource: "leases" }).hold();
      await test.expect.poll(() => b.proxy.find({ verb: "delete" }).map(({ code }) => code)).toEqual([409]);
      test.expect(a.logs.about("lost the Lease")).toEqual([]);
    });

    it("does not join while it cannot see the others", async (test) => {
      const { prepare, isBalanced } = await fleet(test, Widget, "sharded");
      const a = await prepare("a", signing("a"));
      const denied = a.proxy.inject({
        on: { resource: "leases", verb: "list" },
        refuse: 403,
        times: Infinity,
      });
      await a.operator.start();
      await test.expect.poll(() => a.logs.about("cannot use the Leases")).toHaveLength(1);
      test.expect(a.writes()).toEqual([]);
      denied.release();
      await test.expect.poll(() => isBalanced(1)).toBe(true);
    });

    it("handles nothing while there is a claim in a newer format", async (test) => {
      const { start, create, handledBy, leasesPath } = await fleet(test, Widget, "sharded");
      const metadata = { ...stored.shard.metadata, annotations: { [claimKey]: '{"version":2}' } };
      await cluster.request("POST", leasesPath, { metadata, spec: { leaseDurationSeconds: 600 } });
      await create("one");
      const a = await start("a", signing("a"));
      await test.expect.poll(() => a.writes().length).toBeGreaterThan(2);
      test.expect(await handledBy()).toEqual({ one: undefined });
      test.expect(a.logs.about("newer crdkit")).toHaveLength(1);
      await cluster.request("DELETE", `${leasesPath}/${metadata.name}`);
      await test.expect.poll(handledBy).toEqual({ one: "a" });
    });
  });
});
