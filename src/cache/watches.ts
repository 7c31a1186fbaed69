import { own } from "../base/json.js";
import type { Logger } from "../base/logger.js";
import type { Reading, Selection } from "../client/list.js";
import { isGlob, matchesNamespace } from "../handlers/namespaces.js";
import { compareVersions } from "../schema/content.js";
import type { Descriptor } from "../schema/kind.js";
import { labelSelector } from "../schema/labels.js";
import type { Ref, Stored } from "../schema/object.js";
import { Feed, type FeedListener } from "./feed.js";
import { Store } from "./store.js";

/** What the cache asks of a cluster. */
export interface CacheSource {
  /** Lists and watches into `feed` until the signal aborts. */
  watch(kind: Descriptor, selection: Selection & { signal: AbortSignal }, feed: Feed): { relist(): void };
  read(kind: Descriptor, ref: Ref): Promise<Reading>;
  /** Unlike `read`, it needs the right to `get`, and finding nothing proves nothing. */
  get(kind: Descriptor, ref: Ref): Promise<Stored | undefined>;
}

export interface CacheOptions {
  readonly keepsManager: (name: string) => boolean;
  readonly source: CacheSource;
  readonly log: Logger;
  readonly listener: FeedListener;
}

/** The resource version that each feed has reached, by `feedId`. */
export type Positions = Readonly<Record<string, string>>;

export const namespaceDescriptor: Descriptor = {
  apiVersion: "v1",
  kind: "Namespace",
  plural: "namespaces",
  namespaced: false,
  schema: {},
};

/** The feeds that fill the stores, one for each namespace or for the cluster, and how far each can be relied on. */
export class Watches {
  /** Each store's feeds by namespace. A feed of the whole cluster is under undefined. */
  private readonly feeds = new Map<Store, Map<string | undefined, Feed>>();
  private readonly open = new Map<Feed, AbortController>();
  /** The feeds that are not fresh, or not caught up. Usually there are none. */
  private readonly behind = new Set<Feed>();
  /** The feeds of namespaces that appeared after the start. They hold up only their own namespace. */
  private readonly latecomers = new WeakSet<Feed>();
  /** Follows the cluster's namespaces, if any scope has a glob. */
  private readonly namespaces = new Store(namespaceDescriptor, {});

  constructor(
    private readonly stores: ReadonlyMap<string, Store>,
    private readonly options: CacheOptions,
  ) {}

  start(): void {
    const named = [...this.stores.values()].filter(({ scope }) => !scope.namespaces?.some(isGlob));
    const feeds = named.flatMap((store) =>
      [...new Set(store.scope.namespaces ?? [undefined])].map((name) => this.add(store, name)),
    );
    if (named.length < this.stores.size) feeds.push(this.add(this.namespaces, undefined));
    for (const feed of feeds) this.watch(feed);
  }

  stop(): void {
    for (const feed of this.open.keys()) this.close(feed);
  }

  /** How far the feeds have got, for the replica that takes over. */
  positions(): Positions {
    const feeds = [...this.open.keys()].filter(({ caughtUp, lostReply }) => caughtUp && !lostReply);
    return Object.fromEntries(feeds.map((feed) => [feedId(feed), feed.newestVersion]));
  }

  /** After a hand-over, lists each kind again whose watch is not known to have got as far as the last owner's. */
  catchUp(positions: Positions): void {
    for (const feed of this.open.keys()) {
      // A position says nothing of what a store has dropped, or watches by name.
      const isPlain = !feed.store.keeps && !feed.store.stickyFinalizers;
      const reached =
        isPlain && compareVersions(feed.version, own(positions, feedId(feed)) ?? "unknown") >= 0;
      if ((reached && !this.behind.has(feed)) || feed.isMissing) continue;
      this.behind.add(feed);
      feed.catchUp();
    }
  }

  feedsOf(store: Store): Feed[] {
    return [...(this.feeds.get(store)?.values() ?? [])];
  }

  feedOf(store: Store, namespace: string | undefined): Feed | undefined {
    const feeds = this.feeds.get(store);
    return feeds?.get(undefined) ?? feeds?.get(namespace);
  }

  feedsFor({ apiVersion, plural }: Descriptor, namespace: string | undefined): Feed[] {
    const feeds: Feed[] = [];
    for (const store of this.stores.values()) {
      const { descriptor } = store;
      const feed =
        descriptor.plural === plural && descriptor.apiVersion === apiVersion && this.feedOf(store, namespace);
      if (feed) feeds.push(feed);
    }
    return feeds;
  }

  /** The feeds that are not watching now. */
  failing(): Feed[] {
    return [...this.open.keys()].filter((feed) => feed.failure && !feed.isMissing);
  }

  /**
   * A feed that keeps an object in `namespace` from relying on these stores, if there is one. A namespace
   * that cannot be watched holds up only its own objects, so long as the kind can be watched in another.
   */
  obstacle(
    stores: Pick<ReadonlySet<Store>, "has">,
    namespace: string | undefined,
    needs: "fresh" | "caughtUp",
  ): Feed | undefined {
    const suffices = (feed: Feed): boolean =>
      needs === "fresh" ? feed.freshness === "fresh" : feed.caughtUp;
    for (const feed of this.behind) {
      const needed = stores.has(feed.store) || (feed.store === this.namespaces && needs === "caughtUp");
      if (!needed || suffices(feed)) continue;
      if (feed.namespace === undefined || feed.namespace === namespace) return feed;
      if (this.latecomers.has(feed) && !feed.hasListed) continue;
      if (!feed.isRefused || !this.feedsOf(feed.store).some(suffices)) return feed;
    }
    return undefined;
  }

  async relist(kind: Descriptor, namespace: string | undefined): Promise<void> {
    await Promise.all(this.feedsFor(kind, namespace).map((feed) => feed.relist()));
  }

  /** Opens the feeds of a namespace that a glob matches, if it exists and its watch has yet to say so. */
  async discover(kind: Descriptor, name: string | undefined): Promise<void> {
    const feed = this.feedOf(this.namespaces, undefined);
    if (!feed?.watch || name === undefined) return;
    const lacksFeed = (store: Store): boolean =>
      store.descriptor.plural === kind.plural && !this.feedOf(store, name);
    if (!this.following(name).some(lacksFeed)) return;
    const { object, version } = await this.options.source.read(namespaceDescriptor, { name });
    feed.show(name, object, version);
  }

  /** Feeds that belong together are all added before any is opened, so none of them seems listed early. */
  private add(store: Store, namespace: string | undefined): Feed {
    const { keepsManager, log, listener } = this.options;
    const feed = new Feed(
      store,
      namespace,
      keepsManager,
      log.child({ kind: store.descriptor.kind, namespace }),
      {
        ...listener,
        ...(store === this.namespaces && {
          changed: (from, { key, after }) => this.follow(key, after !== undefined, from.hasListed),
        }),
        statusChanged: () => {
          if ((feed.freshness === "fresh" && feed.caughtUp) || feed.isMissing) this.behind.delete(feed);
          else if (this.open.has(feed)) this.behind.add(feed);
          // Each namespace's feed finds a new CRD in its own time, and until the last has, reads would be partial.
          if (store.optional) {
            const states = this.feedsOf(store).map(({ freshness }) => freshness);
            if (states.includes("absent")) store.setInstalled(false);
            else if (states.includes("fresh")) store.setInstalled(true);
          }
          listener.statusChanged(feed);
        },
      },
    );
    this.feeds.set(
      store,
      (this.feeds.get(store) ?? new Map<string | undefined, Feed>()).set(namespace, feed),
    );
    this.open.set(feed, new AbortController());
    this.behind.add(feed);
    return feed;
  }

  private watch(feed: Feed): void {
    const { descriptor, scope, loaded } = feed.store;
    const { signal } = this.open.get(feed)!;
    const selection = {
      namespace: feed.namespace,
      labelSelector: scope.labels && labelSelector(scope.labels),
      metadataOnly: loaded !== undefined,
      signal,
    };
    feed.watch = this.options.source.watch(descriptor, selection, feed);
  }

  private close(feed: Feed): void {
    this.open.get(feed)?.abort();
    feed.watch = undefined;
    feed.abandonLists();
  }

  /** The stores with a glob that matches the namespace. */
  private following(namespace: string): Store[] {
    return [...this.stores.values()].filter(
      ({ scope: { namespaces } }) => namespaces?.some(isGlob) && matchesNamespace(namespaces, namespace),
    );
  }

  /** Opens and removes the feeds of a namespace that globs match, as it comes and goes. */
  private follow(namespace: string, exists: boolean, late: boolean): void {
    const matching = this.following(namespace);
    if (!exists)
      return matching
        .flatMap((store) => this.feedOf(store, namespace) ?? [])
        .forEach((feed) => this.remove(feed));
    const added = matching
      .filter((store) => !this.feedOf(store, namespace))
      .map((store) => this.add(store, namespace));
    for (const feed of added) {
      if (late) this.latecomers.add(feed);
      this.watch(feed);
    }
  }

  /** A namespace goes only after all that was in it, so this is a list that found nothing. */
  private remove(feed: Feed): void {
    this.close(feed);
    this.open.delete(feed);
    this.behind.delete(feed);
    this.feeds.get(feed.store)?.delete(feed.namespace);
    feed.listStarted();
    for (const object of [...feed.known()]) feed.event("DELETED", object);
    feed.listEnded(feed.version);
  }
}

/** `v1/secrets?tier=db in shop`. It is stored in Leases. */
function feedId({ store: { descriptor, scope }, namespace }: Feed): string {
  const selector = scope.labels ? `?${labelSelector(scope.labels)}` : "";
  return `${descriptor.apiVersion}/${descriptor.plural}${selector}${namespace ? ` in ${namespace}` : ""}`;
}
