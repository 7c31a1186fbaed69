/** A handler's `concurrency`. Those who find it full wait in line, and hold no place in the queue meanwhile. */
export class Slots<Item> {
  private readonly waiting = new Set<Item>();
  private used = 0;

  constructor(
    private readonly limit: number,
    private readonly wake: (item: Item) => void,
  ) {}

  /** If it is, the item is woken when its turn may have come. */
  isFullFor(item: Item): boolean {
    if (this.used >= this.limit) this.waiting.add(item);
    return this.used >= this.limit;
  }

  take(): void {
    this.used++;
  }

  giveBack(): void {
    this.used--;
    this.passOn();
  }

  /** Call it after each turn too, since an item that was woken may no longer want its slot. */
  passOn(): void {
    const [first] = this.used < this.limit ? this.waiting : [];
    if (first !== undefined && this.waiting.delete(first)) this.wake(first);
  }

  leave(item: Item): void {
    this.waiting.delete(item);
  }
}
