/**
 * A handler's `concurrency`. Those who find it full wait in line, and hold no place in the queue meanwhile.
 * A free slot is kept for the one that was woken for it, so that an object which keeps changing cannot push in.
 */
export class Slots<Item> {
  private readonly waiting = new Set<Item>();
  private readonly called = new Set<Item>();
  private used = 0;

  /** @param wake Returns false if the item is busy with something else. It then keeps its place in line. */
  constructor(
    private readonly limit: number,
    private readonly wake: (item: Item) => boolean,
  ) {}

  private get isFull(): boolean {
    return this.used + this.called.size >= this.limit;
  }

  /** If it is, the item is woken when its turn has come. */
  isFullFor(item: Item): boolean {
    if (!this.isFull || this.called.has(item)) return false;
    this.waiting.add(item);
    return true;
  }

  take(item: Item): void {
    this.used++;
    this.leave(item);
  }

  giveBack(): void {
    this.used--;
    this.passOn();
  }

  /** The item is doing something else, or nothing, so a slot that was kept for it goes to the next. */
  decline(item: Item): void {
    this.called.delete(item);
    this.passOn();
  }

  leave(item: Item): void {
    this.waiting.delete(item);
    this.decline(item);
  }

  private passOn(): void {
    for (const item of this.waiting) {
      if (this.isFull) return;
      if (!this.wake(item)) continue;
      this.waiting.delete(item);
      this.called.add(item);
    }
  }
}
