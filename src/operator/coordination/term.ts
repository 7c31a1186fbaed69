import { later } from "../../base/timers.js";
import type { Lease } from "./leases.js";
import type { CoordinationSettings } from "./options.js";

/**
 * The time during which this replica may work. It runs from when a write to its Lease was sent, which is
 * before any other replica saw that write, and it is shorter than the time that they wait.
 */
export class Term {
  private current: Lease | undefined;
  /** The monotonic clock runs while the process is stopped, but only the wall clock while the machine sleeps. */
  private renewed = { monotonic: 0, wall: 0 };
  private beganAt = 0;
  private timer: NodeJS.Timeout | undefined;

  constructor(
    private readonly timings: Pick<CoordinationSettings, "renewDeadline" | "retryPeriod">,
    private readonly listener: { began(): void; lost(reason: string): void },
  ) {}

  /** The Lease as last written, while it is held. This asks the clocks, since after a pause other code runs before any timer. */
  get lease(): Lease | undefined {
    const { monotonic, wall } = this.renewed;
    const age = Math.max(performance.now() - monotonic, Date.now() - wall);
    if (age >= this.timings.renewDeadline) this.expire();
    return this.current;
  }

  get age(): number {
    return performance.now() - this.beganAt;
  }

  /** The time until the next renewal is due. */
  get renewIn(): number {
    return this.renewed.monotonic + this.timings.retryPeriod - performance.now();
  }

  /** Sends a write that takes the Lease or renews it, and says whether it did. */
  async write(purpose: "take" | "renew", send: () => Promise<Lease | undefined>): Promise<boolean> {
    if (purpose === "renew" && !this.lease) return false;
    const sent = { monotonic: performance.now(), wall: Date.now() };
    const written = await send();
    const left = sent.monotonic + this.timings.renewDeadline - performance.now();
    // A renewal that comes too late revives nothing: the handlers have been told to stop.
    if (!written || left <= 0 || (purpose === "renew" && !this.lease)) return false;

    this.current = written;
    this.renewed = sent;
    clearTimeout(this.timer);
    this.timer = later(left, () => this.expire()).unref();
    if (purpose === "take") {
      this.beganAt = performance.now();
      this.listener.began();
    }
    return true;
  }

  lose(reason: string): void {
    if (!this.current) return;
    this.end();
    this.listener.lost(reason);
  }

  end(): void {
    this.current = undefined;
    clearTimeout(this.timer);
  }

  private expire(): void {
    this.lose(`it could not be renewed for ${Math.round(this.timings.renewDeadline)} ms`);
  }
}
