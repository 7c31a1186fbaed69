import { RateLimit } from "../base/rate-limit.js";
import { later } from "../base/timers.js";

const burst = 10;
const interval = 200;

/**
 * Where objects wait to retry a write that failed because the API server was away. However many they are,
 * five a second get to try. Each success lets two more through, so a server that is back is soon busy.
 */
export class RetryLine<Item> {
  private readonly waiting = new Set<Item>();
  private pace = RateLimit.of(burst, interval);
  private timer: NodeJS.Timeout | undefined;

  constructor(private readonly retry: (item: Item) => void) {}

  join(item: Item): void {
    this.waiting.add(item);
    if (!this.timer) this.advance();
  }

  leave(item: Item): void {
    if (!this.waiting.delete(item) || this.waiting.size > 0) return;
    clearTimeout(this.timer);
    this.timer = undefined;
  }

  succeeded(): void {
    this.letThrough();
    this.letThrough();
  }

  private advance(): void {
    const now = Date.now();
    while (this.waiting.size > 0 && this.pace.delay(now) === 0) {
      this.pace = this.pace.spent(now);
      this.letThrough();
    }
    this.timer = this.waiting.size > 0 ? later(this.pace.delay(now), () => this.advance()) : undefined;
  }

  private letThrough(): void {
    const [first] = this.waiting;
    if (first === undefined) return;
    this.leave(first);
    this.retry(first);
  }
}
