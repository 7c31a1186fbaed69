interface Timer {
  at: number;
  callback: () => void;
}

/** Stands in for the process's clocks, timers and randomness, so that a seed decides all that happens. */
export class Clock {
  now = Date.UTC(2030, 0);
  readonly #timers = new Set<Timer>();
  #immediates: (() => void)[] = [];
  #state: number;

  constructor(seed: number) {
    this.#state = seed;
  }

  /** From 0 up to 1: a counter, put through an integer hash. */
  readonly random = (): number => {
    let bits = (this.#state = (this.#state + 0x9e3779b9) | 0);
    bits = Math.imul(bits ^ (bits >>> 16), 0x85ebca6b);
    bits = Math.imul(bits ^ (bits >>> 13), 0xc2b2ae35);
    return ((bits ^ (bits >>> 16)) >>> 0) / 2 ** 32;
  };

  /** Returns the function that puts the real ones back. */
  install(): () => void {
    const fakes: [any, string, unknown][] = [
      [Date, "now", () => this.now],
      [performance, "now", () => this.now],
      [Math, "random", this.random],
      [globalThis, "setImmediate", (callback) => void this.#immediates.push(callback)],
      [globalThis, "clearTimeout", (timer) => void this.#timers.delete(timer)],
      [
        globalThis,
        "setTimeout",
        (callback, delay) => this.#add({ at: this.now + Math.max(1, Math.ceil(delay)), callback }),
      ],
    ];
    const originals = fakes.map(([holder, name]) => holder[name]);
    for (const [holder, name, fake] of fakes) holder[name] = fake;
    return () => fakes.forEach(([holder, name], i) => (holder[name] = originals[i]));
  }

  /** Runs all that needs no time to pass. */
  async settle() {
    for (let rounds = 0; ; rounds++) {
      await new Promise((resolve) => process.nextTick(resolve));
      if (this.#immediates.length === 0) return;
      if (rounds === 1_000) throw new Error("the engine spins without waiting for anything");
      for (const callback of this.#immediates.splice(0)) callback();
    }
  }

  /** @param afterEach Runs after each timer. */
  async advance(milliseconds: number, afterEach = () => this.settle()) {
    const end = this.now + milliseconds;
    for (;;) {
      let next: Timer | undefined;
      for (const timer of this.#timers)
        if (timer.at <= end && timer.at < (next?.at ?? Infinity)) next = timer;
      if (!next) break;
      this.#timers.delete(next);
      this.now = Math.max(this.now, next.at);
      next.callback();
      await afterEach();
    }
    this.now = end;
  }

  #add(timer: Timer) {
    this.#timers.add(timer);
    return timer;
  }
}
