import type { Feed } from "../cache/feed.js";
import type { Store, StoreChange } from "../cache/store.js";
import type { WatchEventType } from "../client/list-watch.js";
import { stateAnnotation } from "../core/annotation.js";
import { requestKeys } from "../core/requests.js";
import type { HandledKind } from "../core/state.js";
import { traitsOf, usesMetadata } from "../core/traits.js";
import type { Definition } from "../handlers/definition.js";
import { compareVersions, isTerminating, objectKey } from "../schema/content.js";
import type { Descriptor } from "../schema/kind.js";
import type { Ref, Stored } from "../schema/object.js";
import { RetryLine } from "./retry-line.js";
import { SchemaCheck } from "./schema-check.js";
import { Slots } from "./slots.js";
import { Worker, type Services, type WorkerHost } from "./worker.js";

/** The most raw events that wait for one object's `onEvent` handlers. */
const mostEvents = 1_000;

/** Keeps a worker for each object of one kind that this process handles, and tells it what happens. */
export class Controller implements WorkerHost {
  readonly descriptor: Descriptor;
  readonly kind: HandledKind;
  readonly store: Store;
  readonly stores: ReadonlySet<Store>;
  readonly schemaCheck: SchemaCheck;
  readonly retries = new RetryLine<Worker>((worker) => worker.wake("backlog"));
  readonly slots = new Map<string, Slots<Worker>>();
  readonly parked = new Set<Worker>();

  private owns: (object: Stored) => boolean = () => false;
  private readonly eventHandlers: readonly Definition[];
  /** By name, oldest first. A re-created object waits until its namesake's handlers have ended. */
  private readonly workers = new Map<string, readonly Worker[]>();

  constructor(
    readonly services: Services,
    handlers: readonly Definition[],
    readonly enqueue: WorkerHost["enqueue"],
    private readonly onRetired: (worker: Worker) => void,
  ) {
    const { name, sources, pausable, former } = services;
    ({ handled: this.store, all: this.stores } = sources.declare(handlers, former.finalizers));
    this.descriptor = this.store.descriptor;
    this.kind = {
      operator: name,
      descriptor: this.descriptor,
      handlers,
      scopes: new Map(handlers.map((handler) => [handler, sources.scopeOf(handler.kind)])),
      annotationKey: handlers.some(usesMetadata) ? stateAnnotation(name) : undefined,
      requestKeys: requestKeys(name, pausable),
      former,
    };
    for (const { key, concurrency } of handlers)
      if (concurrency !== Infinity) this.slots.set(key, new Slots<Worker>(concurrency, callForSlot));
    this.eventHandlers = handlers.filter((handler) => traitsOf(handler).stage === "events");
    this.schemaCheck = new SchemaCheck(this.descriptor, handlers, services, () => {
      for (const worker of this.all()) worker.wake("backlog");
    });
  }

  /** The store shows something new, from the watch or from the reply to a request. */
  changed({ key, before, after, writer }: StoreChange): void {
    const last = this.workers.get(key)?.at(-1);
    if (last && after?.metadata.uid === last.object.metadata.uid && wentBack(last, before, after)) {
      this.release(last, "the cluster was restored from a backup", () => true);
      if (this.owns(after)) this.add(key, after, true);
      return;
    }
    for (const worker of this.workers.get(key) ?? []) {
      const { uid, resourceVersion } = worker.object.metadata;
      if (after?.metadata.uid !== uid) {
        if (before?.metadata.uid === uid) this.markGone(worker);
      } else if (
        writer !== worker &&
        !(compareVersions(after.metadata.resourceVersion, resourceVersion) <= 0)
      ) {
        worker.dispatch({ type: "observed", object: after, now: worker.now });
        if (writer === "client") worker.dispatch({ type: "wroteThroughClient" });
        worker.wake();
      }
    }
  }

  /** Workers come and go with the watch's events, so that each sees all of its object's, in order. */
  event(feed: Feed, type: WatchEventType, object: Stored): void {
    const worker = this.current(objectKey(object.metadata));
    if (!worker) return type === "DELETED" ? undefined : this.take(feed, type, object, !feed.caughtUp);
    this.deliver(worker, type, object);
    if (type !== "DELETED") return;
    worker.isWatched = false;
    this.markGone(worker);
  }

  /** Follows a change in which objects this process handles. Returns the workers that are winding down. */
  assign(owns: (object: Stored) => boolean, interrupts: (handler: Definition) => boolean): Worker[] {
    this.owns = owns;
    const leaving = [...this.all()].filter(({ object }) => !owns(object));
    for (const worker of leaving)
      this.release(worker, "this process no longer handles the object", interrupts);
    for (const feed of this.services.cache.watches.feedsOf(this.store))
      for (const object of feed.known())
        if (!this.current(objectKey(object.metadata))) this.take(feed, "ADDED", object, true);
    return leaving;
  }

  /** Drops from the cache each object that is not this process's to handle or to finish with. */
  cacheOnlyOwn(): void {
    this.store.keeps = (object) => this.owns(object) || this.workers.has(objectKey(object.metadata));
  }

  trigger(ref: Ref): void {
    const worker = this.current(this.store.keyOf(ref));
    for (const handler of this.kind.handlers)
      if (traitsOf(handler).reruns === "any input")
        worker?.dispatch({ type: "invalidated", handler, cause: "trigger" });
    worker?.wake();
  }

  unpark(): void {
    for (const worker of this.parked) worker.wake("backlog");
    this.parked.clear();
  }

  /** Cuts short the waits that an unreachable API server caused. */
  serverReturned(): void {
    for (const worker of this.all()) {
      if (!worker.state.retry && !worker.state.handlers.some(({ last }) => last?.outage)) continue;
      worker.dispatch({ type: "serverReturned" });
      worker.wake("backlog");
    }
  }

  hasPredecessor(worker: Worker): boolean {
    return this.workers.get(worker.key)?.[0] !== worker;
  }

  retire(worker: Worker): void {
    const others = (this.workers.get(worker.key) ?? []).filter((other) => other !== worker);
    if (others.length > 0) this.workers.set(worker.key, others);
    else this.workers.delete(worker.key);
    worker.dispose();
    others[0]?.wake();
    const cached = this.store.objects.get(worker.key);
    if (cached && this.store.keeps?.(cached) === false)
      this.services.cache.watches.feedOf(this.store, cached.metadata.namespace)?.drop(worker.key);
    this.onRetired(worker);
  }

  *all(): Iterable<Worker> {
    for (const namesakes of this.workers.values()) yield* namesakes;
  }

  /** The worker of the object that the watch shows under this key, if this process handles it. */
  current(key: string): Worker | undefined {
    const worker = this.workers.get(key)?.at(-1);
    return worker?.isWatched ? worker : undefined;
  }

  /** A reply may have shown more than the watch has: a later version, or that the object is gone. */
  private take(feed: Feed, type: WatchEventType, object: Stored, preexisting: boolean): void {
    if (!this.owns(object)) return;
    const key = objectKey(object.metadata);
    const latest = feed.latest(key);
    const exists = latest?.metadata.uid === object.metadata.uid;
    const worker = this.add(key, exists ? latest : object, preexisting);
    if (!exists) this.markGone(worker);
    this.deliver(worker, type, object);
  }

  private add(key: string, object: Stored, preexisting: boolean): Worker {
    const worker = new Worker(this, key, object, preexisting);
    this.workers.set(key, this.workers.get(key)?.concat(worker) ?? [worker]);
    // Nothing can be created in a terminating namespace, so this one has been made anew.
    if (!preexisting) this.services.terminatingNamespaces.delete(object.metadata.namespace ?? "");
    worker.wake(preexisting ? "backlog" : "fresh");
    return worker;
  }

  private deliver(worker: Worker, type: WatchEventType, object: Stored): void {
    if (isTerminating(object)) worker.dispatch({ type: "deletionWatched", object });
    for (const handler of this.eventHandlers) {
      if (worker.state.events.length >= mostEvents && type !== "DELETED")
        return worker.warnOnce(
          `more than ${mostEvents} events are waiting for onEvent, so new ones are dropped`,
        );
      worker.dispatch({ type: "eventArrived", event: { handler, type, object } });
      worker.wake("backlog");
    }
  }

  private markGone(worker: Worker): void {
    if (worker.state.phase !== "gone") {
      worker.dispatch({ type: "gone", now: worker.now });
      worker.interrupt("the object was deleted");
    }
    worker.wake();
  }

  private release(worker: Worker, reason: string, interrupts: (handler: Definition) => boolean): void {
    worker.isWatched = false;
    worker.dispatch({ type: "released" });
    worker.interrupt(reason, interrupts);
    worker.wake();
  }
}

/** One that is having its turn may be in the middle of a slow handler. */
function callForSlot(worker: Worker): boolean {
  if (worker.turnLane) return false;
  worker.wake("backlog");
  return true;
}

/** Only a restore of etcd brings back an older version of an object, or a deleted one. */
function wentBack({ state, isWatched }: Worker, before: Stored | undefined, { metadata }: Stored): boolean {
  if (!isWatched) return false;
  if (before?.metadata.uid !== metadata.uid) return state.phase === "gone";
  return compareVersions(metadata.resourceVersion, before.metadata.resourceVersion) < 0;
}
