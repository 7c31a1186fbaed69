import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { ConfigMap } from "crdkit/k8s";
import { startFaultProxy } from "crdkit/testing";
import { Random } from "../conformance/random.js";
import { awaitsCollector, isMisplaced, isStuck, lacksResult, provisioned } from "./audit.js";
import { ChildAudit } from "./children.js";
import { Churn } from "./churn.js";
import { DiskService } from "./disk-service.js";
import { Mischief } from "./mischief.js";
import { Replica, type Vitals } from "./replica.js";
import { Widget } from "./subject.js";
import { prepareNamespace, secondsUntil, type Bench } from "./support.js";

const namespace = "storm";
const objectCount = 1_000;
const leastFaults = 1_000;
const churners = 8;
const coordination = { mode: "sharded", namespace, leaseDuration: "6s" };

export interface StormOptions {
  seed: string;
  rounds: number;
  /** Of churn and faults, in each round. */
  seconds: number;
}

/** Three sharded replicas, in rounds of churn and faults. After each round they must converge. */
export async function storm(bench: Bench, options: StormOptions) {
  await prepareNamespace(bench.plane, namespace);
  const disks = new DiskService(new Random(`${options.seed} disks`));
  const diskService = await disks.start();
  const start = async (name: string) =>
    new Replica(name, await startFaultProxy(bench.plane.kubeConfig), bench.folder, {
      namespaces: [namespace],
      coordination,
      diskService,
    });
  const replicas = await Promise.all(["elder", "second", "third"].map(start));
  const ending = new AbortController();
  try {
    await new Storm(bench, options, replicas, disks).run(ending.signal);
  } finally {
    ending.abort();
    disks.stop();
    await Promise.all(replicas.map((replica) => replica.kill().then(() => replica.proxy.stop())));
  }
}

class Storm {
  readonly #random: Random;
  readonly #churn: Churn;
  readonly #children: ChildAudit;
  readonly #mischief: Mischief;
  readonly #misplaced = new Set<string>();
  #versions = 0;

  constructor(
    private readonly bench: Bench,
    private readonly options: StormOptions,
    private readonly replicas: Replica[],
    private readonly disks: DiskService,
  ) {
    this.#random = new Random(options.seed);
    this.#mischief = new Mischief(new Random(`${options.seed} faults`));
    const { client } = bench.plane;
    this.#children = new ChildAudit(client, namespace);
    this.#churn = new Churn(
      client,
      namespace,
      objectCount,
      new Random(`${options.seed} churn`),
      this.#children,
    );
  }

  async run(signal: AbortSignal) {
    void this.#auditEachVersion(signal);
    void this.#children.watch(signal);
    for (const { proxy } of this.replicas) this.#children.observe(proxy);
    await this.#churn.replenish();
    await this.#converge();
    const samples: Vitals[] = [];
    for (let round = 1; round <= this.options.rounds; round++) {
      await this.#rage(Math.ceil((leastFaults * round) / this.options.rounds));
      const seconds = await this.#converge();
      await this.#children.clearOrphans();
      // The elder is never killed, so whatever leaks adds up in it.
      samples.push((await this.replicas[0]!.vitals(true))!);
      const progress = `${this.#churn.changes} changes and ${this.#mischief.total} faults so far`;
      console.error(`  round ${round}: ${progress}, converged in ${seconds.toFixed(1)} s`);
    }
    await this.#churn.replenish();
    await this.#converge();
    await this.#judge(samples);
    this.#judgeChildren();
    this.#judgeDisks();
  }

  async #auditEachVersion(signal: AbortSignal) {
    for await (const { object } of this.bench.plane.client.watch(Widget, {
      namespace,
      signal,
      onError() {},
    })) {
      this.#versions++;
      if (isMisplaced(object)) this.#misplaced.add(object.metadata.name);
    }
  }

  /** It goes on past its time, up to eight times as long, if that is what it takes to reach the quota of faults. */
  async #rage(quota: number) {
    const { replicas, options } = this;
    const [random, mischief] = [this.#random, this.#mischief];
    const span = options.seconds * 1_000;
    const start = performance.now();
    const elapsed = () => (performance.now() - start) / span;
    const repeat = async (action: () => Promise<unknown>) => {
      while (elapsed() < (mischief.total < quota ? 8 : 1)) await action();
    };
    const once = async (name: string, action: () => unknown) => {
      await sleep(random.below(span / 2));
      mischief.count(name);
      await action();
    };
    // Paced by the clock, so that a slow machine gets as many. Not every strike meets a request.
    let strikes = 0;
    const strike = async () => {
      const due = (elapsed() * 1.5 * leastFaults) / options.rounds;
      for (; strikes < due; strikes++) mischief.strike(random.pick(replicas).proxy);
      await sleep(20);
    };

    const killed = 1 + random.below(2);
    await Promise.all([
      ...Array.from({ length: churners }, () => repeat(() => this.#churn.burst())),
      repeat(strike),
      once("kill -9", () => replicas[killed]!.killAndRestart()),
      once("graceful stop and join", () => replicas[3 - killed]!.killAndRestart("SIGTERM")),
      once("silent connections", () => random.pick(replicas).proxy.goSilent()),
    ]);
    // The churn has stopped, so that it knows what became of each of its writes. The replicas have not caught up.
    mischief.count("API server restart");
    await this.bench.plane.restartApiServer();
    mischief.cease();
    for (const { proxy } of replicas) proxy.requests.length = 0;
  }

  /** Rejects, naming an object, if a result, child or disk stays missing or a finalizer stuck. */
  #converge(): Promise<number> {
    return secondsUntil(async () => {
      const vitals = await Promise.all(this.replicas.map((replica) => replica.vitals()));
      for (const [i, { name, crashes }] of this.replicas.entries()) {
        if (crashes > 0) throw new Error(`replica ${name} has crashed`);
        if (!vitals[i]?.objects || vitals[i].activity)
          return `replica ${name}: ${vitals[i]?.activity ?? "it has no objects"}`;
      }
      const objects = await this.#churn.list();
      const configMaps = await this.bench.plane.client.list(ConfigMap, { namespace });
      const settings = new Map(configMaps.map(({ metadata, data }) => [metadata.name, data!.value!]));
      const stuck = objects.find(isStuck);
      const lacking = objects.find((object) => lacksResult(object, settings));
      if (stuck) return `a finalizer is stuck: ${JSON.stringify(stuck)}`;
      if (lacking) return `a result is lost: ${JSON.stringify(lacking)}`;
      const uncollected = objects.find(awaitsCollector);
      if (uncollected) return `the garbage collector is not done: ${JSON.stringify(uncollected)}`;
      const diskless = objects.find(
        ({ metadata, spec }) => spec.names && !metadata.deletionTimestamp && !this.disks.has(metadata.uid),
      );
      if (diskless) return `a disk is missing: ${JSON.stringify(diskless)}`;
      const child = await this.#children.obstacle(objects);
      if (child) return child;
      const held = vitals.reduce((sum, vital) => sum + vital!.objects, 0);
      return held === objects.length ? undefined : `the replicas hold ${held} objects of ${objects.length}`;
    }, 500);
  }

  /** Each way for a child to end must have occurred, or the storm has shown nothing. */
  #judgeChildren() {
    const { wrong, pruned, collected, orphaned } = this.#children.verdict();
    const faults = [...wrong].map(([fault, names]) => `${fault}: ${some(names)}`);
    this.bench.check(
      "no child wrongly deleted",
      wrong.size === 0 && pruned > 0 && collected > 0 && orphaned > 0,
      `${faults.join(", ") || 0} (${pruned} pruned, ${collected} collected, ${orphaned} orphans survived)`,
    );
  }

  #judgeDisks() {
    const { bench, disks } = this;
    const { deleted, forced } = this.#churn;
    const { owners, failures } = disks;
    const doubled = owners.filter((uid) => disks.made(uid) > 1);
    const due = owners.filter((uid) => deleted.has(uid) && !forced.has(uid));
    const leaked = due.filter((uid) => disks.has(uid));
    bench.check(
      "nothing outside made twice",
      doubled.length === 0,
      `${some(doubled)} (${owners.length} disks, ${failures} failed replies)`,
    );
    bench.check(
      "nothing outside leaked",
      leaked.length === 0 && due.length > 0,
      `${some(leaked)} (of ${due.length} to delete)`,
    );
  }

  async #judge(samples: Vitals[]) {
    const { check, folder } = this.bench;
    const { replicas } = this;
    const { changes, recreations, forced, losses } = this.#churn;
    const { total, counts } = this.#mischief;
    const objects = await this.#churn.list();
    const living = new Set(objects.map(({ metadata }) => metadata.uid));
    const orphans = provisioned(join(folder, "journal")).filter(
      (uid) => !living.has(uid) && !forced.has(uid),
    );

    for (const { proxy } of replicas) proxy.requests.length = 0;
    await replicas[1]!.killAndRestart();
    await this.#converge();
    await sleep(2_000);
    const writes = replicas.flatMap(({ proxy }) => proxy.find({ write: true, resource: /^(?!leases)/ }));

    const kinds = [...counts].sort(([, a], [, b]) => b - a).map(([name, count]) => `${name}: ${count}`);
    check(`at least ${leastFaults} faults`, total >= leastFaults, `${total} (${kinds.join(", ")})`);
    console.log(
      `ok    no lost result, stuck finalizer or crash: ${objects.length} objects, ${changes} changes`,
    );
    check("no clean-up skipped", orphans.length === 0, some(orphans));
    check("no foreign condition or finalizer lost", losses.length === 0, some(losses));
    const audited = `${some([...this.#misplaced])} in ${this.#versions} versions, over ${recreations} re-creations`;
    check(
      "no write to a re-created object",
      this.#misplaced.size === 0 && this.#versions > changes / 2,
      audited,
    );
    check(
      "no writes once converged, through a takeover",
      writes.length === 0,
      some(writes.map(({ path }) => path)),
    );

    const [first, last] = [samples[0]!, samples.at(-1)!];
    const heaps = samples.map(({ heapMb, objects }) => `${heapMb.toFixed(1)} MB (${objects} objects)`);
    check("flat heap", last.heapMb <= first.heapMb * 1.1, heaps.join(", "));
    // Up to three more connections for requests may be open at one time than at another.
    check(
      "flat descriptors",
      last.descriptors <= first.descriptors + 3,
      samples.map((s) => s.descriptors).join(", "),
    );
  }
}

function some(found: unknown[]): string {
  return [found.length, ...found.slice(0, 3)].join("; ");
}
