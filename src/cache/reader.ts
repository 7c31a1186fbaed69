/** Who is waiting for the answer under each key of one view to change. */
export type Subscriptions = Map<string, Set<Reader>>;

/** The tracked reads of one evaluation of one handler. */
export class Reader {
  private reads: [Subscriptions, string][] = [];

  /** @param owner Lets a writer recognise its own readers. */
  constructor(
    readonly owner: object,
    readonly onChange: () => void,
  ) {}

  get isEmpty(): boolean {
    return this.reads.length === 0;
  }

  track(subscriptions: Subscriptions, key: string): void {
    let readers = subscriptions.get(key);
    if (!readers) subscriptions.set(key, (readers = new Set()));
    if (readers.has(this)) return;
    readers.add(this);
    this.reads.push([subscriptions, key]);
  }

  clear(): void {
    for (const [subscriptions, key] of this.reads) {
      const readers = subscriptions.get(key);
      readers?.delete(this);
      if (readers?.size === 0) subscriptions.delete(key);
    }
    this.reads = [];
  }
}
