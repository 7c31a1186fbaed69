/** Allows `burst` actions at once, and then one every `interval` milliseconds. */
export class RateLimit {
  /** When the allowance would be whole again. */
  private restoredAt = 0;

  constructor(
    private readonly burst: number,
    private readonly interval: number,
  ) {}

  /** How long until the next action is allowed. */
  delay(now: number): number {
    return Math.max(0, this.restoredAt - now - (this.burst - 1) * this.interval);
  }

  spend(now: number): void {
    this.restoredAt = Math.max(this.restoredAt, now) + this.interval;
  }
}
