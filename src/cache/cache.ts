import { canonicalJson } from "../base/json.js";
import type { Logger } from "../base/logger.js";
import { isGlob, matchesNamespace } from "../handlers/namespaces.js";
import { kindId, type Scope } from "../handlers/scope.js";
import type { Descriptor } from "../schema/kind.js";
import { labelSelector } from "../schema/labels.js";
import type { Ref, Stored } from "../schema/object.js";
import { objectKey } from "./content.js";
import { Feed, type FeedListener } from "./feed.js";

import type { Reader } from "./reader.js";
import { Store } from "./store.js";

/** Lists and watches into `feed` until the signal aborts. */
export type Watch = (
  descriptor: Descriptor,
  options: { namespace?: string | undefined; labelSelector?: string | undefined; signal: AbortSignal },
  feed: Feed,
) => void;

export interface CacheOptions {
  readonly managerPrefix: string;
  readonly watch: Watch;
  readonly log: Logger;
  readonly listener: FeedListener;
}

export const namespaceDescriptor: Descriptor = {
  apiVersion: "v1",
  kind: "Namespace",
  plural: "namespaces",
  namespaced: false,
  schema: {},
};

/** Every store of an operator, and the watches that fill them. */
export class Cache {
  private readonly stores = new Map<string, Store>();
  private readonly feeds = new Map<Feed, AbortController>();
  private readonly unsynced = new Set<Feed>();
  /** The feeds of namespaces that appeared after the start. They hold up only their own namespace. */
  private readonly latecomers = new WeakSet<Feed>();
  /** Follows the cluster's namespaces, if any scope has a glob. */
  private namespaces: Store | undefined;

  constructor(private readonly options: CacheOptions) {}

  /** Equal scopes share a store. All stores are asked for before `start`. */
  store(descriptor: Descriptor, { labels, namespaces }: Scope): Store {
    const scope = { ...(labels && { labels }), ...(namespaces && descriptor.namespaced && { namespaces }) };
    const id = `${kindId(descriptor)} ${canonicalJson(scope)}`;
    let store = this.stores.get(id);
    if (!store) this.stores.set(id, (store = new Store(descriptor, scope, this.options.managerPrefix)));
    return store;
  }

  start(): void {
    const stores = [...this.stores.values()];
    const globbed = stores.filter(({ scope }) => scope.namespaces?.some(isGlob));
    const feeds = stores
      .filter((store) => !globbed.includes(store))
      .flatMap((store) =>
        [...new Set(store.scope.namespaces ?? [undefined])].map((name) => this.add(store, name)),
      );
    if (globbed.length > 0) feeds.push(this.followNamespaces(globbed));
    for (const feed of feeds) this.open(feed);
  }

  stop(): void {
    for (const controller of this.feeds.values()) controller.abort();
  }

  /** Whether the handlers of an object in `namespace` can rely on these stores. Default: all stores. */
  isSynced(stores?: ReadonlySet<Store>, namespace?: string): boolean {
    for (const feed of this.unsynced) {
      const needed = !stores || stores.has(feed.store) || feed.store === this.namespaces;
      if (needed && (!this.latecomers.has(feed) || feed.namespace === namespace)) return false;
    }
    return true;
  }

  /** The feeds that are not watching now. */
  failing(): Feed[] {
    return [...this.feeds.keys()].filter((feed) => feed.failure);
  }

  /** Sends a write to one object, and shows its response. Readers for which `isWriter` holds are not woken. */
  async write<Response extends Stored | undefined>(
    kind: Descriptor,
    ref: Ref,
    send: () => Promise<Response>,
    isWriter: (reader: Reader, response: Stored) => boolean,
  ): Promise<Response> {
    const key = objectKey(ref);
    const stores = this.storesOf(kind);
    for (const store of stores) store.holdEvents(key);
    try {
      const response = await send();
      if (response)
        for (const store of stores) store.overlay(response, (reader) => isWriter(reader, response));
      return response;
    } finally {
      for (const store of stores) store.releaseEvents(key);
    }
  }

  /** Shows an object that the server just returned in every store that holds it. */
  overlay(kind: Descriptor, response: Stored): void {
    for (const store of this.storesOf(kind)) store.overlay(response);
  }

  private storesOf({ apiVersion, plural }: Descriptor): Store[] {
    return [...this.stores.values()].filter(
      ({ descriptor }) => descriptor.plural === plural && descriptor.apiVersion === apiVersion,
    );
  }

  private followNamespaces(globbed: readonly Store[]): Feed {
    const namespaces = new Store(namespaceDescriptor, {}, this.options.managerPrefix);
    this.namespaces = namespaces;
    namespaces.listener = {
      event: () => {},
      changed: (name, object, origin) => {
        const feeds = [...this.feeds.keys()].filter(
          (feed) => feed.namespace === name && globbed.includes(feed.store),
        );
        if (!object) return feeds.forEach((feed) => this.remove(feed));
        if (feeds.length > 0) return;
        const matching = globbed.filter(({ scope }) => matchesNamespace(scope.namespaces ?? [], name));
        for (const feed of matching.map((store) => this.add(store, name))) {
          if (origin !== "initial") this.latecomers.add(feed);
          this.open(feed);
        }
      },
    };
    return this.add(namespaces, undefined);
  }

  /** Feeds that belong together are all added before any is opened, so none of them seems synced early. */
  private add(store: Store, namespace: string | undefined): Feed {
    const { log, listener } = this.options;
    const feed = new Feed(store, namespace, log.child({ kind: store.descriptor.kind, namespace }), {
      watching: (...details) => listener.watching(...details),
      synced: () => this.settle(feed),
    });
    this.feeds.set(feed, new AbortController());
    this.unsynced.add(feed);
    return feed;
  }

  private open(feed: Feed): void {
    const { descriptor, scope } = feed.store;
    const { signal } = this.feeds.get(feed)!;
    const selector = scope.labels && labelSelector(scope.labels);
    this.options.watch(descriptor, { namespace: feed.namespace, labelSelector: selector, signal }, feed);
  }

  private remove(feed: Feed): void {
    this.feeds.get(feed)?.abort();
    this.feeds.delete(feed);
    feed.empty();
    this.settle(feed);
  }

  private settle(feed: Feed): void {
    if (this.unsynced.delete(feed)) this.options.listener.synced(feed);
  }
}
