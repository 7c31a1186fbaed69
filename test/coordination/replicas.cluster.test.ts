import { once } from "node:events";
import { Operator } from "crdkit";
import { beforeAll, describe, it } from "vitest";
import { leaseVerbs } from "../../src/operator/coordination/options.js";
import { ConfigMap } from "../client/fixtures.js";
import { cluster, describeCluster } from "../support/cluster.js";
import { gate } from "../support/gate.js";
import { testKind } from "../support/kinds.js";
import { recordLogs } from "../support/logs.js";
import { expiring, fleet, name } from "./fleet.js";

const Widget = testKind("replicas.test");
const signing = (identity: string) => [Widget.reconcile({ into: "a" }, () => identity)];

describeCluster("in either mode", () => {
  beforeAll(() => cluster.installCrds(Widget.crd));

  describe.concurrent.for(["leader", "sharded"] as const)("%s", (mode) => {
    it("aborts handlers and refuses writes before another replica takes over", async (test) => {
      const { expect } = test;
      const { start, create, handledBy, namespace } = await fleet(test, Widget, mode, expiring);
      const order: string[] = [];
      const stubborn = Widget.reconcile({ into: "a" }, async ({ signal, client, event }: any) => {
        order.push("a starts");
        await once(signal, "abort");
        event({ reason: "Late", message: "too late" });
        await client.create(ConfigMap, { metadata: { name: "late", namespace } }).catch((error: Error) => {
          order.push(error.message);
        });
        return "a";
      });
      const a = await start("a", [stubborn]);
      await create("one");
      await expect.poll(() => order).toEqual(["a starts"]);
      a.cutOff();
      await start("b", [Widget.reconcile({ into: "a" }, () => (order.push("b starts"), "b"))]);

      await expect.poll(handledBy).toEqual({ one: "b" });
      expect(order).toEqual([
        "a starts",
        `create configmaps in ${namespace}: not sent, because this replica does not hold the Lease`,
        "b starts",
      ]);
      expect(a.writes().filter(({ resource }) => resource !== "leases")).toEqual([]);
    });

    it("rejoins after an outage, but only once its old handlers have ended", async (test) => {
      const { expect } = test;
      const { start, create, handledBy } = await fleet(test, Widget, mode, expiring);
      const stuck = gate();
      let runs = 0;
      const handler = Widget.reconcile({ into: "a" }, async () => {
        const run = ++runs;
        await stuck.opened;
        return `run ${run}`;
      });
      const a = await start("a", [handler], {
        shutdownTimeout: 500,
        monitoring: { port: 0, host: "127.0.0.1" },
      });
      const livez = async () =>
        (await fetch(`http://127.0.0.1:${a.logs.about("serving")[0]!.port}/livez`)).status;
      await create("one");
      await expect.poll(() => runs).toBe(1);
      const outage = a.cutOff();
      await expect.poll(() => a.operator.active).toBe(false);
      outage.release();
      await expect.poll(livez).toBe(503);
      expect(a.operator.active).toBe(false);

      stuck.open();
      await expect.poll(handledBy).toEqual({ one: "run 2" });
      expect(a.proxy.find({ resource: "widgets/status" })).toHaveLength(1);
      expect(await livez()).toBe(200);
    });

    it("keeps its Lease when the reply to a renewal is lost", async (test) => {
      const { start } = await fleet(test, Widget, mode);
      const a = await start("a", signing("a"));
      await a.proxy.inject({ on: { resource: "leases", verb: "update" }, drop: "reply" }).hit;
      a.proxy.requests.length = 0;
      await test.expect.poll(() => a.writes().map(({ code }) => code)).toContain(200);
      test.expect(a.writes()[0]!.code).toBe(409);
      test.expect(a.logs.about("lost the Lease")).toEqual([]);
    });

    it("notices a deleted Lease without a watch, and makes a new one", async (test) => {
      const { start, leases, leasesPath } = await fleet(test, Widget, mode);
      const a = await start("a", signing("a"));
      a.proxy.watches({ resource: "leases" }).hold();
      await cluster.request("DELETE", leasesPath);
      await test.expect.poll(leases).toHaveLength(1);
      test.expect(a.logs.about("lost the Lease: it was deleted")).toHaveLength(1);
    });

    it("stores a running handler's result, and lets onShutdown write, before it gives up its Lease", async (test) => {
      const { start, create, namespace } = await fleet(test, Widget, mode);
      const began = gate();
      const slow = Widget.reconcile({ into: "a" }, async ({ signal }: any) => {
        began.open();
        await once(signal, "abort");
        return "a";
      });
      const a = await start("a", [slow], {
        onShutdown: ({ client }) => client.create(ConfigMap, { metadata: { name: "bye", namespace } }),
      });
      await create("one");
      await began.opened;
      await a.operator.stop();
      const resources = a.writes().map(({ resource }) => resource);
      test
        .expect(resources.filter((resource) => resource !== "leases"))
        .toEqual(["widgets/status", "configmaps"]);
      test.expect(resources.at(-1)).toBe("leases");
    });

    it("leaves its Lease to expire if a handler outlasts the shutdown", async (test) => {
      const { start, create, leases } = await fleet(test, Widget, mode);
      const began = gate();
      const endless = Widget.reconcile({ id: "endless" }, () => (began.open(), gate().opened));
      const a = await start("a", [endless], { shutdownTimeout: 50 });
      await create("one");
      await began.opened;
      await a.operator.stop();
      test
        .expect(await leases())
        .toMatchObject([{ spec: { holderIdentity: test.expect.stringMatching(/^a_/) } }]);
    });

    it("takes no Lease while it cannot fill its caches", async (test) => {
      const { prepare } = await fleet(test, Widget, mode);
      const a = await prepare("a", signing("a"));
      const denied = a.proxy.inject({ on: { resource: "widgets" }, refuse: 403, times: Infinity });
      void a.operator.start();
      await test.expect.poll(() => denied.hits.length).toBeGreaterThan(2);
      await a.operator.stop();
      test.expect(a.writes()).toEqual([]);
    });

    it("tells onEvent of the objects that it takes over", async (test) => {
      const { start, create } = await fleet(test, Widget, mode);
      const seen: string[] = [];
      await create("one");
      await start("a", [Widget.onEvent({ id: "see" }, ({ type }: any) => void seen.push(type))]);
      await test.expect.poll(() => seen).toEqual(["ADDED"]);
    });

    it("needs only the declared verbs, on Leases in its own namespace", async (test) => {
      const { namespace, leases } = await fleet(test, Widget, mode);
      const grant = (plural: string, body: object) =>
        cluster.request("POST", `/apis/rbac.authorization.k8s.io/v1/namespaces/${namespace}/${plural}`, {
          metadata: { name: "leases" },
          ...body,
        });
      await grant("roles", {
        rules: [{ apiGroups: ["coordination.k8s.io"], resources: ["leases"], verbs: leaseVerbs[mode] }],
      });
      await grant("rolebindings", {
        roleRef: { kind: "Role", name: "leases" },
        subjects: [{ kind: "ServiceAccount", name: "operator", namespace }],
      });
      const kubeConfig = await cluster.kubeConfigFor({ name: "operator", namespace });
      const operator = new Operator({
        name,
        handlers: [],
        kubeConfig,
        coordination: mode,
        logger: recordLogs().logger,
      });
      test.onTestFinished(() => operator.stop());
      await operator.start();
      await test.expect.poll(() => operator.active).toBe(true);
      test.expect(await leases()).toMatchObject([{ spec: { leaseDurationSeconds: 15 } }]);
      await operator.stop();
      test.expect((await leases()).filter(({ spec }) => spec.holderIdentity)).toEqual([]);
    });
  });
});
