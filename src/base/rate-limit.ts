/** Allows `burst` actions at once, and then one every `interval` milliseconds. */
export class RateLimit {
  private constructor(
    private readonly burst: number,
    private readonly interval: number,
    /** When the allowance would be whole again. */
    private readonly restoredAt: number,
  ) {}

  static of(burst: number, interval: number): RateLimit {
    return new RateLimit(burst, interval, 0);
  }

  /** How long until the next action is allowed. */
  delay(now: number): number {
    return Math.max(0, this.restoredAt - now - (this.burst - 1) * this.interval);
  }

  /** What is left after one more action. */
  spent(now: number): RateLimit {
    return new RateLimit(this.burst, this.interval, Math.max(this.restoredAt, now) + this.interval);
  }
}
