/** `fresh` is for changes as they happen; `backlog` is for what was there at the start, and for timers. */
export type Lane = "fresh" | "backlog";

/** Every so many turns the backlog goes first, so that a stream of changes cannot starve it. */
const backlogTurn = 8;

class Fifo<Item> {
  readonly items = new Set<Item>();
  // A new iterator would step over every deleted entry again.
  private readonly cursor = this.items.values();

  shift(): Item | undefined {
    if (this.items.size === 0) return undefined;
    const item = this.cursor.next().value as Item;
    this.items.delete(item);
    return item;
  }
}

/**
 * Works on up to `concurrency` items at once, and never on one item twice at once. An item waits at most
 * once however often it is added, so the queue is never longer than the number of items.
 */
export class WorkQueue<Item> {
  private readonly lanes = { fresh: new Fifo<Item>(), backlog: new Fifo<Item>() };
  /** The items being worked on, each with the lane that it rejoins if it was added meanwhile. */
  private readonly active = new Map<Item, Lane | undefined>();
  private readonly onDrained: (() => void)[] = [];
  private turns = 0;
  private scheduled = false;

  /** @param work Must not reject. */
  constructor(
    private readonly concurrency: number,
    private readonly work: (item: Item) => Promise<void>,
  ) {}

  get waiting(): number {
    return this.lanes.fresh.items.size + this.lanes.backlog.items.size;
  }

  get working(): number {
    return this.active.size;
  }

  /** Resolves when nothing is waiting or being worked on. */
  async drained(): Promise<void> {
    if (this.waiting + this.working > 0) await new Promise<void>((resolve) => this.onDrained.push(resolve));
  }

  add(item: Item, lane: Lane): void {
    if (this.active.has(item)) {
      if (this.active.get(item) !== "fresh") this.active.set(item, lane);
      return;
    }
    if (this.lanes.fresh.items.has(item)) return;
    if (lane === "fresh") this.lanes.backlog.items.delete(item);
    this.lanes[lane].items.add(item);
    this.schedule();
  }

  /** Work starts on a later turn of the event loop, so work that needs no I/O cannot shut I/O out. */
  private schedule(): void {
    if (this.scheduled || this.waiting === 0 || this.active.size >= this.concurrency) return;
    this.scheduled = true;
    setImmediate(() => {
      this.scheduled = false;
      while (this.active.size < this.concurrency && this.waiting > 0) void this.run(this.next());
    });
  }

  private next(): Item {
    const { fresh, backlog } = this.lanes;
    const [first, second] = ++this.turns % backlogTurn === 0 ? [backlog, fresh] : [fresh, backlog];
    return (first.shift() ?? second.shift())!;
  }

  private async run(item: Item): Promise<void> {
    this.active.set(item, undefined);
    await this.work(item);
    const again = this.active.get(item);
    this.active.delete(item);
    if (again) this.add(item, again);
    if (this.waiting + this.working === 0) for (const resolve of this.onDrained.splice(0)) resolve();
    this.schedule();
  }
}
