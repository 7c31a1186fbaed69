import { beforeAll, describe, it } from "vitest";
import { ConfigMap } from "../client/fixtures.js";
import { cluster, describeCluster } from "../support/cluster.js";
import { testKind } from "../support/kinds.js";
import stored from "./fixtures/leases-v1.json" with { type: "json" };
import { expiring, fleet, name } from "./fleet.js";

const Widget = testKind("leader.test");
const signing = (identity: string) => [Widget.reconcile({ into: "a" }, () => identity)];

describeCluster("leader election", () => {
  beforeAll(() => cluster.installCrds(Widget.crd));

  describe.concurrent("the Lease", () => {
    it("is written as it always was", async (test) => {
      const { expect } = test;
      const { start, leases } = await fleet(test, Widget, "leader", expiring);
      await start("a", signing("a"));
      const time = expect.stringMatching(/\.\d{6}Z$/);
      const spec = {
        holderIdentity: expect.stringMatching(/^a_[\da-f]{10}$/),
        acquireTime: time,
        renewTime: time,
      };
      expect(await leases()).toMatchObject([
        { metadata: stored.leader.metadata, spec: { ...stored.leader.spec, ...spec } },
      ]);
    });

    it("is respected for its own duration, whatever times are written in it", async (test) => {
      const { start, leases, leasesPath } = await fleet(test, Widget, "leader");
      const spec = {
        ...stored.leader.spec,
        leaseDurationSeconds: 5,
        renewTime: "2001-01-01T00:00:00.000000Z",
      };
      const before = performance.now();
      await cluster.request("POST", leasesPath, { ...stored.leader, spec });
      const b = await start("b", signing("b"));
      await test.expect.poll(() => b.operator.active).toBe(true);
      test.expect(performance.now() - before).toBeGreaterThanOrEqual(5_000);
      test.expect(await leases()).toMatchObject([{ spec: { leaseTransitions: 1 } }]);
    });

    it("is given up when someone else writes their name in it", async (test) => {
      const { start, leasesPath } = await fleet(test, Widget, "leader");
      const a = await start("a", signing("a"));
      const spec = { holderIdentity: "other", leaseDurationSeconds: 600 };
      await cluster.request("PATCH", `${leasesPath}/${name}`, { spec });
      await test.expect.poll(() => a.operator.active).toBe(false);
      await a.operator.stop();
      test.expect(await cluster.request("GET", `${leasesPath}/${name}`)).toMatchObject({ spec });
    });

    it("has one holder although two replicas are given the same identity", async (test) => {
      const { start } = await fleet(test, Widget, "leader");
      const replicas = await Promise.all([start("a", signing("a")), start("a", signing("a"))]);
      test.expect(replicas.filter(({ operator }) => operator.active)).toHaveLength(1);
    });
  });

  describe.concurrent("a standby", () => {
    it("writes nothing, even when it is stopped", async (test) => {
      const { start, create, handledBy, namespace } = await fleet(test, Widget, "leader");
      await start("a", signing("a"));
      const b = await start("b", signing("b"));
      await create("one");
      await test.expect.poll(handledBy).toEqual({ one: "a" });
      const write = b.operator.client.create(ConfigMap, { metadata: { name: "x", namespace } });
      await test.expect(write).rejects.toThrow("does not hold the Lease");
      await b.operator.stop();
      test.expect(b.writes()).toEqual([]);
    });

    it("takes over from its warm cache, without listing again", async (test) => {
      const { start, create, handledBy } = await fleet(test, Widget, "leader");
      await create("one");
      const a = await start("a", signing("a"));
      const b = await start("b", signing("b"));
      await a.operator.stop();
      await test.expect.poll(handledBy).toEqual({ one: "b" });
      test.expect(b.proxy.find({ resource: "widgets", verb: "list" })).toHaveLength(1);
    });

    it("does not repeat a finished onCreate although its cache lags", async (test) => {
      const { start, create, handledBy } = await fleet(test, Widget, "leader");
      const runs: string[] = [];
      const handlers = (identity: string) => [
        Widget.onCreate({ into: "b" }, () => (runs.push(identity), identity)),
        ...signing(identity),
      ];
      await create("one");
      const first = await start("first", []);
      const b = await start("b", handlers("b"));
      b.proxy.watches({ resource: "widgets" }).hold();
      const blind = b.proxy.inject({ on: { resource: "leases" }, hold: "request", times: Infinity });
      await first.operator.stop();
      const a = await start("a", handlers("a"));
      await test.expect.poll(handledBy).toEqual({ one: "a" });
      await a.operator.stop();
      blind.release();
      await test.expect.poll(handledBy).toEqual({ one: "b" });
      test.expect(runs).toEqual(["a"]);
    });

    it("does not depose a leader whose renewals its watch has missed", async (test) => {
      const { start } = await fleet(test, Widget, "leader", expiring);
      await start("a", signing("a"));
      const b = await start("b", signing("b"));
      b.proxy.watches({ resource: "leases" }).hold();
      b.proxy.requests.length = 0;
      await test.expect.poll(() => b.proxy.find({ resource: "leases", verb: "get" })[0]?.code).toBe(200);
      await b.operator.stop();
      test.expect(b.writes()).toEqual([]);
    });
  });
});
