import type { Clock } from "../../base/timers.js";

/** A clock that stands still until it is moved. */
export class ManualClock implements Clock {
  private readonly calls = new Set<{ readonly time: number; readonly callback: () => void }>();

  constructor(private time: number) {}

  now(): number {
    return this.time;
  }

  at(time: number, callback: () => void): () => void {
    const call = { time, callback };
    this.calls.add(call);
    return () => void this.calls.delete(call);
  }

  /** Stops at each call on the way, up to and including the end, and goes on once what it began has settled. */
  async advance(duration: number, settled: () => Promise<void>): Promise<void> {
    const end = this.time + duration;
    for (;;) {
      const [next] = [...this.calls].sort((a, b) => a.time - b.time);
      if (!next || next.time > end) break;
      this.calls.delete(next);
      this.time = Math.max(this.time, Math.ceil(next.time));
      next.callback();
      await settled();
    }
    this.time = Math.max(this.time, end);
  }
}
