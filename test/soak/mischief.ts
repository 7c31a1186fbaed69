import type { Fault, FaultProxy, FaultRule } from "crdkit/testing";
import type { Random } from "../conformance/random.js";

const widgets = { resource: /^widgets/ };
const widgetWrites = { ...widgets, write: true };
const childWrites = { resource: "secrets", write: true };

/** Weights, names and rules. */
const requestFaults: [number, string, FaultRule][] = [
  [10, "403", { on: widgets, refuse: 403 }],
  [12, "409", { on: widgetWrites, refuse: 409 }],
  [10, "429", { on: widgets, refuse: 429, retryAfter: 1 }],
  [14, "500", { refuse: 500 }],
  [10, "slow request", { on: widgets, delay: 400 }],
  [10, "lost reply", { on: widgetWrites, drop: "reply" }],
  [4, "lost request", { on: widgetWrites, drop: "request" }],
  [3, "slow write to a child", { on: childWrites, delay: 400 }],
  [2, "lost reply about a child", { on: childWrites, drop: "reply" }],
];

const proxyFaults: [number, string, (proxy: FaultProxy, random: Random) => unknown][] = [
  [4, "cut watch", (proxy) => proxy.watches().cut()],
  [2, "expired watch", (proxy) => proxy.watches(widgets).expire()],
  [4, "lagging watch", (proxy) => setTimeout(proxy.watches(widgets).delay(700).release, 1_000)],
  [4, "one kind lagging", lagOneKind],
  [1, "malformed line", (proxy) => proxy.watches(widgets).send('{"type":"MODIFIED","object":')],
  [2, "dropped connections", (proxy) => proxy.dropConnections()],
];

/** So that a replica sees parents, children and settings as they were at different times. */
function lagOneKind(proxy: FaultProxy, random: Random) {
  const resource = random.pick(["widgets", "secrets", "configmaps"]);
  const delay = random.pick([100, 500, 1_500, 3_000]);
  setTimeout(proxy.watches({ resource }).delay(delay).release, delay + 1_000);
}

const choices = [...requestFaults, ...proxyFaults].flatMap((fault) => Array(fault[0]).fill(fault));

/** Injects random faults, and counts those that met a request or an open watch. */
export class Mischief {
  readonly counts = new Map<string, number>();
  #waiting: Fault[] = [];

  constructor(private readonly random: Random) {}

  get total(): number {
    return [...this.counts.values()].reduce((sum, count) => sum + count, 0);
  }

  count(name: string) {
    this.counts.set(name, (this.counts.get(name) ?? 0) + 1);
  }

  strike(proxy: FaultProxy) {
    const [, name, fault] = this.random.pick(choices);
    // A replica that is down would otherwise come back to a long queue of faults.
    if (proxy.watches(widgets).count === 0) return;
    if (typeof fault === "function") {
      fault(proxy, this.random);
      return this.count(name);
    }
    const injected = proxy.inject(fault);
    this.#waiting.push(injected);
    void injected.hit.then(() => this.count(name));
  }

  cease() {
    for (const fault of this.#waiting.splice(0)) fault.release();
  }
}
