/**
 * - `fresh`: changes as they happen.
 * - `backlog`: what was there at the start, timers, and what this process's own writes set off.
 * - `retry`: handlers that failed last time, and so may well hang again.
 */
export type Lane = "fresh" | "backlog" | "retry";

/** Which lane goes first, turn by turn. Each does at times, so that a stream of changes starves none. */
const rota: readonly Lane[] = ["fresh", "fresh", "fresh", "retry", "fresh", "fresh", "fresh", "backlog"];
const byUrgency: readonly Lane[] = ["fresh", "backlog", "retry"];

class Fifo<Item> extends Set<Item> {
  // A new iterator would step over every deleted entry again.
  private readonly cursor = this.values();

  shift(): Item {
    const item = this.cursor.next().value as Item;
    this.delete(item);
    return item;
  }
}

/** The items of one kind. */
class Group<Item> {
  readonly lanes = { fresh: new Fifo<Item>(), backlog: new Fifo<Item>(), retry: new Fifo<Item>() };
  working = 0;
  turns = 0;
}

/**
 * Works on up to `concurrency` items at once, and never on one item twice at once. An item waits at most
 * once however often it is added. Kinds take turns, retries get at most half of the places, and the last
 * place is kept for a kind that has none.
 */
export class WorkQueue<Item> {
  /** The one that was served longest ago comes first. */
  private readonly groups = new Set<Group<Item>>();
  private readonly laneOf = new Map<Item, Lane>();
  /** The items being worked on, each with the lane that it rejoins if it was added meanwhile. */
  private readonly active = new Map<Item, Lane | undefined>();
  private readonly onDrained: (() => void)[] = [];
  private retrying = 0;
  private scheduled = false;

  /** @param work Must not reject. */
  constructor(
    private readonly concurrency: number,
    private readonly work: (item: Item) => Promise<void>,
  ) {}

  get waiting(): number {
    return this.laneOf.size;
  }

  get working(): number {
    return this.active.size;
  }

  /** Resolves when nothing is waiting or being worked on. */
  async drained(): Promise<void> {
    if (this.waiting + this.working > 0) await new Promise<void>((resolve) => this.onDrained.push(resolve));
  }

  /** Returns the function that adds the items of one more kind. */
  addKind(): (item: Item, lane: Lane) => void {
    const group = new Group<Item>();
    this.groups.add(group);
    return (item, lane) => this.add(group, item, lane);
  }

  private add(group: Group<Item>, item: Item, lane: Lane): void {
    const isActive = this.active.has(item);
    const current = (isActive ? this.active : this.laneOf).get(item);
    if (current && byUrgency.indexOf(current) <= byUrgency.indexOf(lane)) return;
    if (isActive) return void this.active.set(item, lane);
    if (current) group.lanes[current].delete(item);
    group.lanes[lane].add(item);
    this.laneOf.set(item, lane);
    this.schedule();
  }

  /** Work starts on a later turn of the event loop, so work that needs no I/O cannot shut I/O out. */
  private schedule(): void {
    if (this.scheduled || this.waiting === 0 || this.working >= this.concurrency) return;
    this.scheduled = true;
    setImmediate(() => {
      this.scheduled = false;
      while (this.working < this.concurrency && this.startNext());
    });
  }

  private startNext(): boolean {
    const lastPlace = this.groups.size > 1 && this.working > 0 && this.working === this.concurrency - 1;
    const mayRetry = !lastPlace && this.retrying < Math.max(1, Math.floor(this.concurrency / 2));
    for (const group of this.groups) {
      if (lastPlace && group.working > 0) continue;
      const offers = (lane: Lane): boolean => group.lanes[lane].size > 0 && (lane !== "retry" || mayRetry);
      const first = rota[group.turns % rota.length]!;
      const lane = offers(first) ? first : byUrgency.find(offers);
      if (!lane) continue;
      this.groups.delete(group);
      this.groups.add(group);
      void this.run(group, group.lanes[lane].shift(), lane === "retry" ? 1 : 0);
      return true;
    }
    return false;
  }

  private async run(group: Group<Item>, item: Item, retries: 0 | 1): Promise<void> {
    this.laneOf.delete(item);
    this.active.set(item, undefined);
    group.turns++;
    group.working++;
    this.retrying += retries;
    await this.work(item);
    this.retrying -= retries;
    group.working--;
    const again = this.active.get(item);
    this.active.delete(item);
    if (again) this.add(group, item, again);
    if (this.waiting + this.working === 0) for (const resolve of this.onDrained.splice(0)) resolve();
    this.schedule();
  }
}
