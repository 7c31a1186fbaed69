import { compareVersions, objectKey } from "../schema/content.js";
import type { Descriptor } from "../schema/kind.js";
import type { Ref, Stored } from "../schema/object.js";
import { ListWatch, type Freshness, type ListWatchSink, type WatchEventType } from "./list-watch.js";
import { listPages, selectionByName, type Selection } from "./list.js";
import type { Transport } from "./transport.js";

export interface StickySink extends Required<Omit<ListWatchSink, "completeList">> {
  /** @param byName It comes from the watch of one object, and says nothing of how far that of the kind has got. */
  event(type: WatchEventType, object: Stored, byName?: boolean): void;
  /** The object under a key, as its events have left it. */
  watched(key: string): Stored | undefined;
  /** Whether it wants an object although that does not match the selector. It is given only the metadata. */
  wantsUnselected(object: Stored): boolean;
}

/** An object that the selector has let go of, and that is watched by its name instead. */
interface Stray {
  /** As the sink was last told. Undefined if it has only been seen as metadata. */
  last: Stored | undefined;
  /** What came with the DELETED event. That is its final state if it has gone, and else an old one under a new version. */
  final: Stored | undefined;
  readonly stop: AbortController;
}

/**
 * A list and watch with a label selector, which does not lose an object that stops matching. To a watch, such an
 * object looks deleted. So each that seems to go is read by name, and if it is still there, it is watched by name
 * until it matches again or really goes.
 */
export class StickyWatch implements ListWatchSink {
  private readonly strays = new Map<string, Stray>();
  private readonly selected: ListWatch;

  constructor(
    private readonly transport: Transport,
    private readonly descriptor: Descriptor,
    private readonly selection: Selection & { readonly signal: AbortSignal },
    private readonly sink: StickySink,
  ) {
    selection.signal.addEventListener("abort", () => this.strays.forEach(({ stop }) => stop.abort()));
    this.selected = new ListWatch(transport, descriptor, selection, this);
  }

  relist(): void {
    this.selected.relist();
  }

  *known(): Iterable<Stored> {
    for (const object of this.sink.known()) if (!this.strays.has(objectKey(object.metadata))) yield object;
  }

  event(type: WatchEventType, object: Stored): void {
    const key = objectKey(object.metadata);
    const stray = this.strays.get(key);
    if (!stray) {
      const mayHaveLeft = type === "DELETED" && this.sink.watched(key);
      return mayHaveLeft ? void this.follow(object.metadata, object) : this.sink.event(type, object);
    }
    // Once it matches again, this watch takes over, but not before it has caught up with the other.
    // A sink that has dropped the object needs it again, whatever it was told before.
    const last = this.sink.watched(key) && stray.last;
    const order = last ? compareVersions(object.metadata.resourceVersion, last.metadata.resourceVersion) : 1;
    if (type === "DELETED" || order < 0) return;
    this.unfollow(key);
    const isSame = last?.metadata.uid === object.metadata.uid;
    if (last && !isSame) this.sink.event("DELETED", stray.final ?? last);
    if (order !== 0) this.sink.event(isSame ? "MODIFIED" : "ADDED", object);
  }

  /** Finds the objects that have left the selector unseen, and reads all strays afresh. */
  async completeList(): Promise<void> {
    const { namespace, signal } = this.selection;
    const found = new Map<string, Ref>();
    await listPages(this.transport, this.descriptor, { namespace, signal, metadataOnly: true }, (page) => {
      for (const object of page)
        if (this.sink.wantsUnselected(object)) found.set(objectKey(object.metadata), object.metadata);
    });
    for (const key of this.strays.keys()) {
      const watched = this.sink.watched(key);
      if (watched) found.set(key, watched.metadata);
      this.unfollow(key);
    }
    const failures = await Promise.all(Array.from(found.values(), (ref) => this.follow(ref)));
    const failure = failures.find((error) => error);
    if (failure) throw failure;
  }

  listStarted(): void {
    this.sink.listStarted();
  }

  listEnded(version: string): void {
    this.sink.listEnded(version);
  }

  watching(): void {
    this.sink.watching();
  }

  failed(error: Error): void {
    this.sink.failed(error);
  }

  freshnessChanged(freshness: Freshness): void {
    this.sink.freshnessChanged(freshness);
  }

  /** Resolves once the object has been read, or to why that has failed. It is tried again all the same. */
  private follow(ref: Ref, final?: Stored): Promise<Error | undefined> {
    const key = objectKey(ref);
    const stray: Stray = { last: this.sink.watched(key), final, stop: new AbortController() };
    const { signal } = stray.stop;
    this.strays.set(key, stray);
    if (this.selection.signal.aborted) stray.stop.abort();
    return new Promise((resolve) => {
      signal.addEventListener("abort", () => resolve(undefined));
      new ListWatch(
        this.transport,
        this.descriptor,
        { ...selectionByName(ref), signal },
        {
          known: () => (stray.last ? [stray.last] : []),
          event: (type, object) => {
            if (signal.aborted) return;
            const reported = (type === "DELETED" && stray.final) || object;
            stray.last = object;
            stray.final = undefined;
            if (type === "DELETED") this.unfollow(key);
            this.sink.event(type, reported, true);
          },
          listEnded: () => (stray.last || signal.aborted ? resolve(undefined) : this.unfollow(key)),
          failed: resolve,
        },
      );
    });
  }

  private unfollow(key: string): void {
    this.strays.get(key)?.stop.abort();
    this.strays.delete(key);
  }
}
