import type { Stored } from "../schema/object.js";

interface Entry {
  readonly holders: Set<Holder>;
  object?: Stored;
  /** The request that is under way, and the resource version that was known when it began. */
  fetching?: { readonly version: string; readonly reply: Promise<Stored | undefined> } | undefined;
}

/** Keeps the objects that one run has loaded, until it lets go of them all. */
export class Holder {
  private readonly releases: (() => void)[] = [];

  add(release: () => void): void {
    this.releases.push(release);
  }

  release(): void {
    for (const release of this.releases.splice(0)) release();
  }
}

/** The whole objects of a store that otherwise has only metadata. Each stays for as long as someone holds it. */
export class LoadedObjects {
  private readonly entries = new Map<string, Entry>();

  *all(): Iterable<Stored> {
    for (const { object } of this.entries.values()) if (object) yield object;
  }

  hold(key: string, holder: Holder): void {
    const entry = this.entries.get(key) ?? { holders: new Set<Holder>() };
    if (entry.holders.has(holder)) return;
    this.entries.set(key, entry);
    entry.holders.add(holder);
    holder.add(() => entry.holders.delete(holder) && entry.holders.size === 0 && this.entries.delete(key));
  }

  /** Keeps what the server has returned, if it is held. */
  offer(key: string, object: Stored): void {
    const entry = this.entries.get(key);
    if (entry) entry.object = object;
  }

  /** The object that is held under a key, at least as new as its metadata. Readers of one version share a request. */
  read(
    key: string,
    { metadata }: Stored,
    fetch: () => Promise<Stored | undefined>,
  ): Promise<Stored | undefined> {
    const entry = this.entries.get(key)!;
    const version = metadata.resourceVersion;
    if (entry.object?.metadata.resourceVersion === version) return Promise.resolve(entry.object);
    if (entry.fetching?.version !== version) {
      const reply: Promise<Stored | undefined> = fetch().finally(() => {
        if (entry.fetching?.reply === reply) entry.fetching = undefined;
      });
      entry.fetching = { version, reply };
    }
    return entry.fetching.reply;
  }
}
