import { copyWith } from "../base/json.js";
import type { Logger } from "../base/logger.js";
import { ApiError, ForbiddenError, NotFoundError } from "../client/errors.js";
import type { Freshness, WatchEventType } from "../client/list-watch.js";
import type { StickySink } from "../client/sticky-watch.js";
import { kindId } from "../handlers/scope.js";
import { compareVersions, isTerminating, metadataOf, objectKey } from "../schema/content.js";
import { matchesLabels } from "../schema/labels.js";
import type { Stored } from "../schema/object.js";
import type { Store, StoreChange, Writer } from "./store.js";

export interface FeedListener {
  /** What the store shows has changed. */
  changed(feed: Feed, change: StoreChange): void;
  /** A list or a watch reported this, which may be older than what the store shows. */
  event(feed: Feed, type: WatchEventType, object: Stored): void;
  /** Its freshness, its failure or `caughtUp` has changed. */
  statusChanged(feed: Feed): void;
  /** A watch was opened: the first, one after a timeout, or one that ends a failure. */
  watching(feed: Feed, recovered: boolean): void;
}

/** An object of which the store shows what a reply said, and not what the watch has said so far. */
interface Overlay {
  /** The resource version at which the server held what the store shows. */
  version: string;
  /** What the watch has said. */
  watched: Stored | undefined;
  /** The watch has said something newer. */
  overtaken: boolean;
  /** A list has begun since, which is newer whatever its version: etcd may have been restored. */
  beforeList: boolean;
  /** Writes in flight. A write's event may outrun its reply, and would then look like someone else's change. */
  writes: number;
}

/**
 * Fills a store for one namespace, or the whole cluster, from two sources: a list and watch, and the replies
 * to this process's own requests. Whichever is newer shows, so a read never goes behind our own write.
 */
export class Feed implements StickySink {
  freshness: Freshness = "stale";
  /** Why it is not watching, until it is again. */
  failure: Error | undefined;
  hasListed = false;
  /** It has listed since this process last took over objects, so it shows all that their last owner did. */
  caughtUp = false;
  /** A write since its last list may have landed at a version that it does not know. */
  lostReply = false;
  /** The resource version that the watch has reached. */
  version = "0";
  /** Set by whoever opens the watch. */
  watch: { relist(): void } | undefined;

  private readonly overlays = new Map<string, Overlay>();
  /** The list in progress, with those who wait for it. It is `late` if it began before a hand-over. */
  private list: { readonly waiters: ((listed: boolean) => void)[]; late: boolean } | undefined;
  private readonly nextListWaiters: ((listed: boolean) => void)[] = [];

  /** @param keepsManager Whether a field manager's `managedFields` are kept. */
  constructor(
    readonly store: Store,
    readonly namespace: string | undefined,
    private readonly keepsManager: (name: string) => boolean,
    private readonly log: Logger,
    private readonly listener: FeedListener,
  ) {}

  /** The server turns it down, which waiting will not fix. */
  get isRefused(): boolean {
    return this.failure instanceof ApiError && [403, 404, 405].includes(this.failure.code);
  }

  /** Its kind is optional and not served, which is as good as a list that found nothing. */
  get isMissing(): boolean {
    return this.store.optional && this.freshness === "absent";
  }

  /** `secrets in namespace shop` */
  get name(): string {
    return this.store.descriptor.plural + (this.namespace ? ` in namespace ${this.namespace}` : "");
  }

  /** Why it cannot be relied on, with the cause where that is one which waiting will not fix. */
  get problem(): string {
    if (this.failure instanceof ForbiddenError) return `the right to list and watch ${this.name} is missing`;
    if (this.failure instanceof NotFoundError)
      return `the cluster does not serve ${this.name} in ${this.store.descriptor.apiVersion}; is the CRD installed?`;
    return this.caughtUp ? `the watch of ${this.name} is down` : `${this.name} have not been listed yet`;
  }

  /** The newest resource version that it knows of, from the watch or from a reply. */
  get newestVersion(): string {
    const versions = Array.from(this.overlays.values(), ({ version }) => version);
    return versions.reduce((a, b) => (compareVersions(a, b) < 0 ? b : a), this.version);
  }

  /** Resolves to whether a list that began after this call has ended. */
  relist(): Promise<boolean> {
    return new Promise((resolve) => {
      if (!this.watch) return resolve(false);
      this.nextListWaiters.push(resolve);
      this.watch.relist();
    });
  }

  /** Another replica may have written what the watch has not brought yet. */
  catchUp(): void {
    this.caughtUp = false;
    if (this.list) this.list.late = true;
    this.watch?.relist();
  }

  /** The newest that is known of an object, even if a write in flight keeps the store from showing it. */
  latest(key: string): Stored | undefined {
    const overlay = this.overlays.get(key);
    return overlay?.overtaken ? overlay.watched : this.store.objects.get(key);
  }

  /** Keeps the watch from changing what the store shows of an object, until `endWrite`. */
  beginWrite(key: string): void {
    this.overlayOf(key).writes++;
  }

  endWrite(key: string): void {
    const overlay = this.overlays.get(key)!;
    overlay.writes--;
    this.settle(key, overlay);
  }

  /** Shows what the server held under a key at `version`, unless something newer is known. */
  show(key: string, reply: Stored | undefined, version: string, writer?: Writer): void {
    const shown = this.store.objects.get(key);
    const order =
      reply && reply.metadata.uid === shown?.metadata.uid
        ? compareVersions(reply.metadata.resourceVersion, shown.metadata.resourceVersion)
        : compareVersions(version, this.overlays.get(key)?.version ?? this.reached(shown));
    if (reply && !(order < 0)) this.store.loaded?.offer(key, this.withOurManagers(reply));
    // Removing the last finalizer deletes the object, and answers under its old resource version.
    const deleted = order === 0 && reply && shown && lostLastFinalizer(shown, reply);
    if ((order <= 0 && !deleted) || (reply && !shown && !this.keeps(reply))) return;

    const overlay = this.overlayOf(key);
    overlay.version = version;
    overlay.beforeList = false;
    overlay.overtaken &&= !(compareVersions(this.reached(overlay.watched), version) < 0);
    const sticks = this.store.stickyFinalizers && reply?.metadata.uid === shown?.metadata.uid;
    const selected = reply && !deleted && (sticks || this.matches(reply)) && this.keeps(reply);
    this.change(key, selected ? this.trimmed(reply) : undefined, writer);
  }

  /** Lets go of an object that the store no longer `keeps`. */
  drop(key: string): void {
    const overlay = this.overlays.get(key);
    // Should it be kept again, the list that brings it back may have nothing newer than our last write.
    if (overlay) Object.assign(overlay, { watched: undefined, overtaken: true });
    this.change(key, undefined);
  }

  /** Whether its list and watch would bring the object. It is for sources that are not an API server. */
  covers(object: Stored): boolean {
    const { namespace = object.metadata.namespace, store } = this;
    return (
      kindId(object) === kindId(store.descriptor) &&
      namespace === object.metadata.namespace &&
      store.selects(object)
    );
  }

  watched(key: string): Stored | undefined {
    const overlay = this.overlays.get(key);
    return overlay ? overlay.watched : this.store.objects.get(key);
  }

  wantsUnselected(object: Stored): boolean {
    return !this.matches(object) && this.store.selects(object) && this.keeps(object);
  }

  *known(): Iterable<Stored> {
    for (const [key, object] of this.store.objects) {
      const ours = this.namespace === undefined || object.metadata.namespace === this.namespace;
      if (ours && !this.overlays.has(key)) yield object;
    }
    for (const { watched } of this.overlays.values()) if (watched) yield watched;
  }

  event(type: WatchEventType, reported: Stored, byName = false): void {
    const key = objectKey(reported.metadata);
    const { uid, resourceVersion } = reported.metadata;
    const object = this.keeps(reported) ? this.trimmed(reported) : undefined;
    const watched = type === "DELETED" ? undefined : object;
    if (!this.list && !byName) this.version = resourceVersion;

    const overlay = this.overlays.get(key);
    if (overlay) {
      overlay.watched = watched;
      // A watch by name may be behind the version that the overlay took from the kind's.
      const shown = byName ? this.store.objects.get(key)?.metadata : undefined;
      const since = shown?.uid === uid ? shown.resourceVersion : overlay.version;
      overlay.overtaken ||=
        (shown?.uid === uid && !watched) || !(compareVersions(resourceVersion, since) <= 0);
      this.settle(key, overlay);
    } else {
      this.change(key, watched);
    }
    if (object) this.listener.event(this, type, object);
    // What a read found missing has no event of its own to wait for.
    for (const [oldest, waiting] of this.overlays) if (!this.settle(oldest, waiting)) break;
  }

  listStarted(): void {
    this.list = { waiters: this.nextListWaiters.splice(0), late: false };
    this.lostReply = false;
    for (const overlay of this.overlays.values()) overlay.beforeList = true;
  }

  listEnded(version: string): void {
    const { list } = this;
    this.list = undefined;
    this.version = version;
    for (const [key, overlay] of this.overlays) {
      const stillListed = !this.store.objects.has(key) && overlay.watched;
      overlay.overtaken ||=
        overlay.beforeList || (compareVersions(version, overlay.version) >= 0 && !stillListed);
      this.settle(key, overlay);
    }
    this.hasListed = true;
    this.caughtUp ||= !list?.late;
    this.listener.statusChanged(this);
    for (const resolve of list?.waiters ?? []) resolve(true);
  }

  freshnessChanged(freshness: Freshness): void {
    this.freshness = freshness;
    this.listener.statusChanged(this);
  }

  watching(): void {
    const recovered = this.failure !== undefined;
    if (recovered) this.log.info("watching again");
    this.failure = undefined;
    this.listener.watching(this, recovered);
  }

  failed(error: Error): void {
    const isNews = error.message !== this.failure?.message;
    if (isNews && this.isMissing)
      this.log.info(`${this.name} are not installed, and count as missing until they are`);
    else if (isNews)
      this.log.warn({ error: error.message }, `cannot watch ${this.name}. ${this.advice(error)}Retrying.`);
    this.failure = error;
    this.listener.statusChanged(this);
    this.abandonLists();
  }

  abandonLists(): void {
    for (const resolve of [...this.nextListWaiters.splice(0), ...(this.list?.waiters ?? [])]) resolve(false);
  }

  private advice(error: Error): string {
    if (error instanceof NotFoundError) return "Is its CRD installed, with this version served? ";
    if (!(error instanceof ForbiddenError) || this.namespace === undefined) return "";
    return "If that namespace was deleted, the operator's Role went with it: take it out of `namespaces`. Other namespaces are served. ";
  }

  private overlayOf(key: string): Overlay {
    let overlay = this.overlays.get(key);
    if (!overlay) {
      const watched = this.store.objects.get(key);
      const beforeList = this.list !== undefined;
      overlay = { version: this.reached(watched), watched, overtaken: false, beforeList, writes: 0 };
      this.overlays.set(key, overlay);
    }
    return overlay;
  }

  /** During a list, an object may be ahead of the version at which the last watch ended. */
  private reached(watched: Stored | undefined): string {
    const version = watched?.metadata.resourceVersion;
    return version !== undefined && compareVersions(version, this.version) > 0 ? version : this.version;
  }

  /** Drops an overlay, and says so, if the watch has caught up with it. */
  private settle(key: string, { version, watched, overtaken, writes }: Overlay): boolean {
    const shown = this.store.objects.get(key);
    const agrees = watched?.metadata.resourceVersion === shown?.metadata.resourceVersion;
    const caughtUp = overtaken || (agrees && (shown || compareVersions(this.version, version) >= 0));
    if (writes > 0 || !caughtUp) return false;
    this.overlays.delete(key);
    if (!agrees) this.change(key, watched);
    return true;
  }

  private change(key: string, after: Stored | undefined, writer?: Writer): void {
    const change = { key, before: this.store.objects.get(key), after, writer };
    if (!change.before && !after) return;
    this.store.apply(change);
    this.listener.changed(this, change);
  }

  private matches({ metadata }: Stored): boolean {
    return matchesLabels(this.store.scope.labels, metadata.labels);
  }

  private keeps(object: Stored): boolean {
    return this.store.keeps?.(object) ?? true;
  }

  private trimmed(object: Stored): Stored {
    return this.withOurManagers(this.store.loaded ? metadataOf(object) : object);
  }

  /** Other managers' `managedFields` are often the larger half of an object, and nothing here reads them. */
  private withOurManagers(object: Stored): Stored {
    const { managedFields, ...metadata } = object.metadata;
    if (!managedFields) return object;
    const ours = managedFields.filter(({ manager }) => this.keepsManager(String(manager)));
    return copyWith(object, {
      metadata: ours.length > 0 ? copyWith(metadata, { managedFields: ours }) : metadata,
    });
  }
}

function lostLastFinalizer(before: Stored, after: Stored): boolean {
  return (
    isTerminating(after) && !after.metadata.finalizers?.length && Boolean(before.metadata.finalizers?.length)
  );
}
