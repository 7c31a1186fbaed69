import { readFileSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { startFaultProxy } from "crdkit/testing";
import { beforeAll, describe, it, type TestContext } from "vitest";
import { startTethered, tetheredDirectory } from "../../src/testing/tether.js";
import { cluster, describeCluster } from "../support/cluster.js";
import { testKind } from "../support/kinds.js";
import { expiring, fleet } from "./fleet.js";

const Widget = testKind("processes.test");
const script = fileURLToPath(new URL("replica-process.ts", import.meta.url));

async function processes({ onTestFinished }: TestContext) {
  const folder = await tetheredDirectory(join(tmpdir(), "crdkit-replicas-"));
  onTestFinished(() => folder.remove());
  const journal = join(folder.path, "journal");
  writeFileSync(journal, "");
  return {
    journal: () => readFileSync(journal, "utf8").split("\n").filter(Boolean),
    spawn(coordination: Record<string, string>, kubeConfig = cluster.kubeConfig) {
      const log = join(folder.path, `${coordination.identity}.log`);
      const argument = JSON.stringify({ journal, kubeConfig, coordination });
      const child = startTethered([process.execPath, "--import", "tsx", script, argument], log);
      onTestFinished(() => child.stop());
      return {
        exited: child.exited,
        signal: (name: string) => process.kill(child.pid!, name),
        said: (text: string) => readFileSync(log, "utf8").includes(text),
      };
    },
  };
}

describeCluster("replicas as processes", () => {
  beforeAll(() => cluster.installCrds(Widget.crd));

  describe.concurrent.for(["leader", "sharded"] as const)("%s", (mode) => {
    it("handles each object once, and resumes within 20 s of kill -9 and 3 s of SIGTERM", async (test) => {
      const { expect } = test;
      const { namespace, createMany, handledBy, isBalanced } = await fleet(test, Widget, mode);
      const { spawn, journal } = await processes(test);
      const replicas = new Map(
        ["a", "b", "c"].map((identity) => [identity, spawn({ mode, namespace, identity })]),
      );
      await expect.poll(() => [...replicas.values()].every(({ said }) => said("has started"))).toBe(true);
      if (mode === "sharded") await expect.poll(() => isBalanced(3)).toBe(true);

      const names = await createMany(mode === "sharded" ? 300 : 30);
      const owners = async () => Object.values(await handledBy());
      await expect.poll(owners, { interval: 250 }).not.toContain(undefined);
      const first = await owners();
      const shares = [...replicas.keys()].map(
        (identity) => first.filter((owner) => owner === identity).length,
      );
      if (mode === "sharded") expect(Math.min(...shares)).toBeGreaterThanOrEqual(50);
      else expect(shares.sort()).toEqual([0, 0, 30]);

      /** Signals the owner of the first object, and times how long it is until another has handled it. */
      async function failOver(signal: string) {
        const owner = async () =>
          ((await cluster.client.get(Widget, { namespace, name: names[0]! })) as any).status.a;
        const victim = await owner();
        const signalledAt = performance.now();
        replicas.get(victim)!.signal(signal);
        await expect.poll(owner, { interval: 100 }).not.toBe(victim);
        const elapsed = performance.now() - signalledAt;
        await test.annotate(`work resumed ${Math.round(elapsed)} ms after ${signal}`);
        await expect.poll(owners, { interval: 250 }).not.toContain(victim);
        return { elapsed, code: await replicas.get(victim)!.exited() };
      }

      expect((await failOver("SIGKILL")).elapsed).toBeLessThan(20_000);
      const { elapsed, code } = await failOver("SIGTERM");
      expect(elapsed).toBeLessThan(3_000);
      expect(code).toBe(0);
      expect(
        journal()
          .map((line) => line.split(" ")[1])
          .sort(),
      ).toEqual(names.sort());
    });

    it("writes nothing of its old work when it is resumed after its Lease has run out", async (test) => {
      const { expect } = test;
      const { namespace, create, handledBy, start } = await fleet(test, Widget, mode);
      const { spawn, journal } = await processes(test);
      const proxy = await startFaultProxy(cluster.kubeConfig);
      test.onTestFinished(() => proxy.stop());
      const sleeper = spawn({ mode, namespace, identity: "sleeper", ...expiring }, proxy.kubeConfig);
      await expect.poll(() => sleeper.said("has started")).toBe(true);
      await create("one");
      await expect.poll(journal).toEqual(["sleeper pauses"]);

      await start("b", [Widget.reconcile({ into: "a" }, () => "b")]);
      await expect.poll(handledBy).toEqual({ one: "b" });
      proxy.requests.length = 0;
      sleeper.signal("SIGCONT");
      await expect.poll(journal).toContain("sleeper woke");
      await expect.poll(() => sleeper.said("a last write failed")).toBe(true);
      sleeper.signal("SIGTERM");
      expect(await sleeper.exited()).toBe(0);

      // A shard member joins again, and may then be given the object afresh.
      const writes = proxy.find({ write: true });
      if (mode === "leader") expect(writes).toEqual([]);
      else expect(writes.slice(0, 1).filter(({ resource }) => resource !== "leases")).toEqual([]);
      expect(JSON.stringify(writes)).not.toContain("stale");
    });
  });
});
