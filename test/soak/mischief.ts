import type { Fault, FaultProxy, FaultRule } from "crdkit/testing";
import type { Random } from "../conformance/random.js";

const widgets = { resource: /^widgets/ };
const widgetWrites = { ...widgets, write: true };

/** Weights, names and rules. */
const requestFaults: [number, string, FaultRule][] = [
  [10, "403", { on: widgets, refuse: 403 }],
  [12, "409", { on: widgetWrites, refuse: 409 }],
  [10, "429", { on: widgets, refuse: 429, retryAfter: 1 }],
  [14, "500", { refuse: 500 }],
  [10, "slow request", { on: widgets, delay: 400 }],
  [10, "lost reply", { on: widgetWrites, drop: "reply" }],
  [4, "lost request", { on: widgetWrites, drop: "request" }],
];

const proxyFaults: [number, string, (proxy: FaultProxy) => unknown][] = [
  [4, "cut watch", (proxy) => proxy.watches().cut()],
  [2, "expired watch", (proxy) => proxy.watches(widgets).expire()],
  [4, "lagging watch", (proxy) => setTimeout(proxy.watches(widgets).delay(700).release, 1_000)],
  [1, "malformed line", (proxy) => proxy.watches(widgets).send('{"type":"MODIFIED","object":')],
  [2, "dropped connections", (proxy) => proxy.dropConnections()],
];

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
      fault(proxy);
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
