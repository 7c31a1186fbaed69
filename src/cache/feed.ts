import type { Logger } from "../base/logger.js";
import { NotFoundError } from "../client/errors.js";
import type { EventDetails } from "../handlers/context.js";
import type { Stored } from "../schema/object.js";
import { objectKey } from "./content.js";
import type { Store } from "./store.js";

export interface FeedListener {
  /** The first list is complete. */
  synced(feed: Feed): void;
  /** A watch was opened: the first, one after a timeout, or one that ends a failure. */
  watching(feed: Feed, recovered: boolean): void;
}

/** Fills a store from the list and watch of one namespace, or of the whole cluster. */
export class Feed {
  synced = false;
  /** Why it is not watching, until it is again. */
  failure: Error | undefined;
  /** During a list, the keys of the stored objects that it has not mentioned yet. */
  private unlisted = new Set<string>();

  constructor(
    readonly store: Store,
    readonly namespace: string | undefined,
    private readonly log: Logger,
    private readonly listener: FeedListener,
  ) {}

  listStarted(): void {
    this.unlisted = new Set();
    for (const [key, { metadata }] of this.store.objects) {
      if (this.namespace === undefined || metadata.namespace === this.namespace) this.unlisted.add(key);
    }
    this.store.dropOverlays(this.unlisted);
  }

  listed(objects: readonly Stored[]): void {
    for (const object of objects) {
      const key = objectKey(object.metadata);
      const { uid, resourceVersion } = object.metadata;
      const known = this.store.objects.get(key);
      this.unlisted.delete(key);
      if (known?.metadata.uid !== uid) {
        if (known) this.store.observe("DELETED", known, "watch");
        this.store.observe("ADDED", object, this.synced ? "watch" : "initial");
      } else if (known.metadata.resourceVersion !== resourceVersion) {
        this.store.observe("MODIFIED", object, "watch");
      }
    }
  }

  listEnded(): void {
    this.removeUnlisted();
    if (this.synced) return;
    this.synced = true;
    this.listener.synced(this);
  }

  event(type: EventDetails["type"], object: Stored): void {
    this.store.observe(type, object, "watch");
  }

  watching(): void {
    const recovered = this.failure !== undefined;
    if (recovered) this.log.info("watching again");
    this.failure = undefined;
    this.listener.watching(this, recovered);
  }

  failed(error: Error): void {
    const uninstalled = error instanceof NotFoundError;
    if (uninstalled) this.empty();
    if (error.message !== this.failure?.message) {
      const advice = uninstalled ? "Is its CRD installed, with this version served? " : "";
      this.log.warn(
        { error: error.message },
        `cannot watch ${this.store.descriptor.plural}. ${advice}Retrying.`,
      );
    }
    this.failure = error;
  }

  /** Removes all that it put into the store. */
  empty(): void {
    this.listStarted();
    this.removeUnlisted();
  }

  private removeUnlisted(): void {
    for (const key of this.unlisted) {
      const object = this.store.objects.get(key);
      if (object) this.store.observe("DELETED", object, "watch");
    }
    this.unlisted.clear();
  }
}
