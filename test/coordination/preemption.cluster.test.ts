import { readFileSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { Operator, type OperatorOptions } from "crdkit";
import { startFaultProxy } from "crdkit/testing";
import { beforeAll, describe, it, type TestContext } from "vitest";
import { defineOperator } from "../../src/operator/definition.js";
import { Runtime } from "../../src/operator/runtime.js";
import { startTethered, tetheredDirectory } from "../../src/testing/tether.js";
import { cluster, describeCluster } from "../support/cluster.js";
import { recordLogs } from "../support/logs.js";
import stored from "./fixtures/preemption-v1.json" with { type: "json" };
import { expiring, fleet, lasting, name } from "./fleet.js";
import { handlersOf, Widget } from "./preempted.js";

type Mode = "leader" | "sharded";
const local = (path: string) => fileURLToPath(new URL(path, import.meta.url));
const requestName = `${name}-crdkit-preemption`;

/** Deployed replicas with six objects, and ways to preempt them. */
async function deployment(test: TestContext, mode: Mode, timings = lasting) {
  const replicas = await fleet(test, Widget, mode, timings);
  const { namespace } = replicas;
  const folder = await tetheredDirectory(join(tmpdir(), "crdkit-preemption-"));
  test.onTestFinished(() => folder.remove());
  const journal = join(folder.path, "journal");
  writeFileSync(journal, "");
  const entries = () => readFileSync(journal, "utf8").split("\n").filter(Boolean);
  const names = await replicas.createMany(6);
  const handlers = async () => [...new Set(Object.values(await replicas.handledBy()))];

  return {
    ...replicas,
    names,
    entries,
    deploy: (identity: string, more?: Partial<OperatorOptions>) =>
      replicas.start(identity, handlersOf(identity, journal), more),

    /** A replica that never learns of a request, which is how those of release 0.1 behave. */
    async deployOld(identity: string) {
      const replica = await replicas.prepare(identity, handlersOf(identity, journal));
      replica.proxy.inject({
        on: (request) => JSON.stringify(request).includes(requestName),
        refuse: 403,
        times: Infinity,
      });
      await replica.operator.start();
      return replica;
    },

    /** Resolves once the last to have handled each object is one of these. */
    handledByOneOf: (...identities: string[]) =>
      test.expect
        .poll(async () => (await handlers()).filter((one) => !identities.includes(one!)), { interval: 100 })
        .toEqual([]),

    /** Who took an object that another had not left. Those that were killed or suspended never leave. */
    overlaps(...gone: string[]) {
      const holders = new Map<string, string>();
      return entries().filter((entry) => {
        const [who, verb, object] = entry.split(" ") as [string, string, string];
        const holder = holders.get(object);
        if (verb === "takes") holders.set(object, who);
        else if (verb === "leaves" && holder === who) holders.delete(object);
        return verb !== "leaves" && holder !== undefined && holder !== who && !gone.includes(holder);
      });
    },

    /** The real command, in a process of its own. */
    async command() {
      const proxy = await startFaultProxy(cluster.kubeConfig);
      const log = join(folder.path, "command.log");
      const settings = { journal, namespace, coordination: { mode, identity: "dev", ...expiring } };
      const run = [
        "run",
        local("preempting-operator.ts"),
        "--preempt",
        "-n",
        namespace,
        "--kubeconfig",
        proxy.kubeConfig,
      ];
      const child = startTethered(
        [process.execPath, "--import", "tsx", local("../../cli/main.ts"), ...run],
        log,
        {
          ...process.env,
          PREEMPTION_TEST: JSON.stringify(settings),
        },
      );
      test.onTestFinished(() => child.stop().finally(() => proxy.stop()));
      return { ...child, proxy, signal: (signal: string) => process.kill(child.pid!, signal) };
    },

    /** What the command runs, in this process, which costs far less. */
    async preempt(identity: string, more?: Partial<OperatorOptions>) {
      const proxy = await startFaultProxy(cluster.kubeConfig);
      const options = {
        name,
        handlers: handlersOf(identity, journal),
        namespaces: [namespace],
        kubeConfig: proxy.kubeConfig,
        logger: recordLogs().logger,
        coordination: { mode, identity, ...timings },
        ...more,
      };
      const runtime = new Runtime(defineOperator(options), options);
      let stopped: Promise<void> | undefined;
      const stop = () => (stopped ??= runtime.stop());
      test.onTestFinished(() => stop().finally(() => proxy.stop()));
      const gaveUp = new Promise<string>((resolve) =>
        runtime.preempt(namespace, ({ message }) => void stop().then(() => resolve(message))),
      );
      return { proxy, stop, gaveUp, start: () => runtime.start() };
    },
  };
}

describeCluster("preemption", () => {
  beforeAll(() => cluster.installCrds(Widget.crd));

  it("a leader that is preempted as it wins does not pass its caches off as caught up", async (test) => {
    const { prepare, leasesPath } = await fleet(test, Widget, "leader");
    const { operator, proxy, logs } = await prepare("a", [Widget.reconcile({ into: "a" }, () => "a")]);
    const winning = proxy.inject({ on: { resource: "leases", verb: "create" }, hold: "request" });
    const started = operator.start();
    await test.expect.poll(() => proxy.find({ resource: "leases", verb: "create" })).toHaveLength(1);
    await cluster.request("POST", leasesPath, stored.request);
    await test.expect.poll(() => logs.about("ann@laptop")).toHaveLength(1);
    winning.release();
    await started;
    await test.expect
      .poll(() => cluster.request("GET", `${leasesPath}/${name}`))
      .toMatchObject({
        metadata: {
          annotations: { [`${name}/crdkit-hand-over`]: test.expect.stringContaining('"positions":{}') },
        },
      });
  });

  it("the command exits with 2, and writes no result, when it wakes after its Lease has run out", async (test) => {
    const { expect } = test;
    const d = await deployment(test, "sharded");
    await d.deploy("a");
    const dev = await d.command();
    await d.handledByOneOf("dev");
    dev.signal("SIGSTOP");
    await d.handledByOneOf("a");
    await d.create("new");
    dev.proxy.requests.length = 0;
    dev.signal("SIGCONT");
    expect(await dev.exited()).toBe(2);
    expect(dev.output()).toContain("it lost its Lease");
    expect(dev.proxy.find(({ write, resource }) => write && resource !== "leases")).toEqual([]);
    expect(d.entries().filter((entry) => /^dev .* new$/.test(entry))).toEqual([]);
    await d.handledByOneOf("a");
  });

  describe.for(["leader", "sharded"] as const)("%s", { concurrent: true }, (mode) => {
    it("has healthy replicas stand by while the command lives, and resume after kill -9", async (test) => {
      const { expect } = test;
      const d = await deployment(test, mode);
      const { namespace } = d;
      const coordination = { mode, namespace };
      const deployed = new Operator({
        name,
        handlers: handlersOf("", ""),
        namespaces: [namespace],
        coordination,
      });
      const kubeConfig = await cluster.kubeConfigForOperator(deployed, namespace);
      const more = { kubeConfig, monitoring: { port: 0, host: "127.0.0.1" } };
      const replicas = [await d.deploy("a", more), await d.deploy("b", more)];
      await d.handledByOneOf("a", "b");

      const dev = await d.command();
      await d.handledByOneOf("dev");
      replicas.push(await d.deploy("late", more));
      await d.create("new");
      await d.handledByOneOf("dev");
      for (const { operator, logs } of replicas) {
        const get = (path: string) =>
          fetch(`http://127.0.0.1:${logs.about("serving health")[0]!.port}${path}`);
        expect([operator.active, (await get("/readyz")).status]).toEqual([false, 200]);
        expect(await (await get("/metrics")).text()).toContain("crdkit_preempted 1");
        expect(logs.about("preempted by")).toMatchObject([{ preemptor: expect.stringMatching(/^dev_/) }]);
      }
      expect(d.overlaps()).toEqual([]);
      expect(dev.proxy.find(({ resource }) => /secrets|webhook/.test(resource))).toEqual([]);

      dev.signal("SIGKILL");
      await d.handledByOneOf("a", "b", "late");
      expect(d.overlaps("dev")).toEqual([]);
      expect(d.entries().filter((entry) => entry.includes("creates"))).toHaveLength(7);
      // Otherwise each replica that starts later would stand by for the dead.
      await expect
        .poll(() => cluster.request("GET", `${d.leasesPath}/${requestName}`))
        .toMatchObject({ spec: { holderIdentity: "" } });
      expect(replicas.flatMap(({ logs }) => logs.lines.filter(({ level }) => level === "error"))).toEqual([]);
    });

    it("hands over and back without repeating an onCreate, although each side's cache lags", async (test) => {
      const { expect } = test;
      const d = await deployment(test, mode);
      const a = await d.deploy("a");
      const dev = await d.preempt("dev");
      const asking = dev.proxy.inject({ on: { resource: "leases", verb: "create" }, hold: "request" });
      const started = dev.start();
      await expect.poll(() => dev.proxy.find({ resource: "leases", verb: "create" })).toHaveLength(1);
      const lag = dev.proxy.watches({ resource: "widgets" }).hold();
      await d.create("before");
      await d.handledByOneOf("a");
      asking.release();
      await started;
      await d.handledByOneOf("dev");

      lag.release();
      a.proxy.watches({ resource: "widgets" }).hold();
      await d.create("during");
      await d.handledByOneOf("dev");
      await dev.stop();
      await d.handledByOneOf("a");
      expect(d.entries().filter((entry) => entry.includes("creates"))).toHaveLength(8);
      expect(d.overlaps()).toEqual([]);
    });

    it("handles nothing if one replica cannot stand by, whichever holds the Lease", async (test) => {
      const d = await deployment(test, mode, expiring);
      await d.deploy("a");
      await d.deployOld("old");
      const dev = await d.preempt("dev");
      await dev.start();
      test.expect(await dev.gaveUp).toMatch(/^no acknowledgement came from "old_\w+"\./);
      await d.create("new");
      await d.handledByOneOf("a", "old");
      test.expect(d.entries().filter((entry) => entry.startsWith("dev"))).toEqual([]);
      test.expect(d.overlaps()).toEqual([]);
    });

    it("keeps every object from a second developer, an old replica that starts, and one that returns", async (test) => {
      const { expect } = test;
      const d = await deployment(test, mode, expiring);
      const away = await d.deploy("away");
      const outage = away.cutOff();
      away.proxy.watches({ resource: "leases" }).hold();
      const dev = await d.preempt("dev");
      await dev.start();
      await d.handledByOneOf("dev");
      const before = d.entries().length;

      outage.release();
      await d.deployOld("old");
      const second = await d.preempt("second");
      await second.start();
      expect(await second.gaveUp).toMatch(/^"dev_\w+" already preempts/);
      await d.createMany(6, "new");
      await d.handledByOneOf("dev");
      expect(
        d
          .entries()
          .slice(before)
          .filter((entry) => !entry.startsWith("dev")),
      ).toEqual([]);
      expect(d.overlaps()).toEqual([]);
    });

    it("gives up on a handler that does not end, and the replica carries on", async (test) => {
      const d = await deployment(test, mode, expiring);
      let end = () => {};
      const ended = new Promise<void>((resolve) => (end = resolve));
      const deaf = Widget.daemon({ id: "deaf" }, () => ended);
      await d.start("a", [Widget.reconcile({ into: "a" }, () => "a"), deaf]);
      await d.handledByOneOf("a");
      const dev = await d.preempt("dev", { shutdownTimeout: 0 });
      await dev.start();
      test.expect(await dev.gaveUp).toMatch(/^handlers are still running on "a_\w+"/);
      await d.create("new");
      await d.handledByOneOf("a");
      test.expect(d.entries()).toEqual([]);
      end();
    });

    it("ends when its request is deleted", async (test) => {
      const d = await deployment(test, mode);
      await d.deploy("a");
      const dev = await d.preempt("dev");
      await dev.start();
      await d.handledByOneOf("dev");
      await cluster.request("DELETE", `${d.leasesPath}/${requestName}`);
      test.expect(await dev.gaveUp).toContain("it was deleted");
      await d.handledByOneOf("a");
      test.expect(d.overlaps()).toEqual([]);
    });

    it("asks nobody unless replicas coordinate in its namespace, and in its mode", async (test) => {
      const { expect } = test;
      const d = await deployment(test, mode);
      async function refusal(more?: Partial<OperatorOptions>) {
        const dev = await d.preempt("dev", more);
        await dev.start();
        expect(dev.proxy.find(({ write, resource }) => write && !resource.startsWith("selfsubject"))).toEqual(
          [],
        );
        return dev.gaveUp;
      }
      await expect(d.preempt("dev", { coordination: "none" }).then(({ gaveUp }) => gaveUp)).rejects.toThrow(
        "needs `coordination",
      );
      expect(await refusal()).toContain(`has a Lease in namespace ${d.namespace}`);
      await d.deploy("a");
      const coordination = mode === "leader" ? "sharded" : "leader";
      expect(await refusal({ coordination })).toContain(`use the coordination "${mode}"`);
    });
  });
});
