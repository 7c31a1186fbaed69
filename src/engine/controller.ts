import type { Logger } from "../base/logger.js";
import type { Cache } from "../cache/cache.js";
import { objectKey } from "../cache/content.js";
import type { Origin, Store, StoreListener } from "../cache/store.js";
import type { EventDetails } from "../handlers/context.js";
import { converges, keepsBooks, type Definition } from "../handlers/definition.js";
import type { Scope } from "../handlers/scope.js";
import type { Descriptor, Kind } from "../schema/kind.js";
import type { Ref, Stored } from "../schema/object.js";
import type { Cluster } from "./cluster.js";
import type { Observer } from "./observer.js";
import { stateAnnotation } from "./plan/state.js";
import type { WorkQueue } from "./queue.js";
import { RetryLine } from "./retry-line.js";
import { execute } from "./run/execute.js";
import { SchemaCheck } from "./schema-check.js";
import type { Sources } from "./sources.js";
import { ObjectWorker } from "./worker.js";

/** What the controllers of one operator share. */
export interface Services {
  readonly name: string;
  readonly log: Logger;
  readonly cluster: Cluster;
  readonly cache: Cache;
  readonly sources: Sources;
  readonly observer: Observer;
  readonly queue: WorkQueue<ObjectWorker>;
  /** Whether this process handles an object. */
  readonly owns: (object: Stored) => boolean;
  readonly trigger: (kind: Kind, ref: Ref) => void;
  readonly retired: (worker: ObjectWorker) => void;
}

/** The most raw events that wait for one object's `onEvent` handlers. */
const inboxLimit = 1_000;

/** Keeps a worker for each object of one kind that this process handles. */
export class Controller implements StoreListener {
  readonly descriptor: Descriptor;
  readonly store: Store;
  /** Every store that its handlers depend on. */
  readonly stores: ReadonlySet<Store>;
  readonly annotation: string;
  /** Whether any handler uses the state annotation or the finalizer. */
  readonly keepsBooks: boolean;
  readonly schemaCheck: SchemaCheck;
  readonly retries = new RetryLine<ObjectWorker>((worker) => worker.wake("backlog"));
  /** Whether only a change of spec moves an object's generation, as the last status write showed. */
  generationFollowsSpec = false;

  private readonly scopes: ReadonlyMap<Definition, Scope>;
  /** By name, oldest first. A re-created object waits until its namesake's handlers have ended. */
  private readonly workers = new Map<string, readonly ObjectWorker[]>();
  /** Workers that were woken before their caches were synced. */
  private readonly parked = new Set<ObjectWorker>();

  constructor(
    readonly services: Services,
    readonly handlers: readonly Definition[],
  ) {
    ({ handled: this.store, all: this.stores } = services.sources.declare(handlers));
    this.store.listener = this;
    this.descriptor = this.store.descriptor;
    this.annotation = stateAnnotation(services.name);
    this.keepsBooks = handlers.some(keepsBooks);
    this.scopes = new Map(handlers.map((handler) => [handler, services.sources.scopeOf(handler.kind)]));
    this.schemaCheck = new SchemaCheck(this.descriptor, handlers, services, () => this.wakeAll());
  }

  changed(key: string, object: Stored | undefined, origin: Origin): void {
    const worker = this.current(key);
    if (worker && worker.object.metadata.uid === object?.metadata.uid) {
      worker.object = object;
      return worker.wake();
    }
    if (worker) this.end(worker, "gone", "the object was deleted", () => true);
    if (object && this.services.owns(object)) this.adopt(key, object, origin === "initial");
  }

  event(key: string, type: EventDetails["type"], object: Stored): void {
    const worker = this.current(key);
    if (worker?.phase !== "active") return;
    for (const handler of this.handlers) {
      if (handler.type !== "onEvent") continue;
      if (worker.inbox.length >= inboxLimit && type !== "DELETED") {
        return worker.warnOnce(
          `more than ${inboxLimit} events are waiting for onEvent, so new ones are dropped`,
        );
      }
      const deliver = async (): Promise<void> => {
        const situation = worker.situation(object);
        if (situation.passes(handler)) await execute(worker, handler, situation, { type });
      };
      worker.post(deliver, "backlog");
    }
  }

  scopeOf(handler: Definition): Scope {
    return this.scopes.get(handler)!;
  }

  allows(handler: Definition): boolean {
    return !this.schemaCheck.stopped.has(handler);
  }

  isTurnOf(worker: ObjectWorker): boolean {
    return this.workers.get(worker.key)?.[0] === worker;
  }

  /** A worker for which this is false is woken again when it no longer is. */
  isReadyFor(worker: ObjectWorker): boolean {
    const synced = this.services.cache.isSynced(this.stores, worker.object.metadata.namespace);
    if (synced && this.schemaCheck.done) return this.isTurnOf(worker);
    this.parked.add(worker);
    return false;
  }

  unpark(): void {
    for (const worker of this.parked) worker.wake("backlog");
    this.parked.clear();
  }

  /** Cuts short the waits that an unreachable API server caused. */
  resumeAfterOutage(): void {
    for (const worker of this.all()) {
      const waiting = this.handlers
        .map((handler) => worker.memory(handler))
        .filter(({ progress }) => progress?.outage);
      for (const memory of waiting) memory.progress = { ...memory.progress!, dueAt: 0 };
      if (waiting.length > 0 || worker.writeFailures > 0) worker.wake("backlog");
    }
  }

  trigger(ref: Ref): void {
    const worker = this.current(objectKey(this.descriptor.namespaced ? ref : { name: ref.name }));
    for (const handler of this.handlers)
      if (worker && converges(handler)) worker.memory(handler).stale = true;
    worker?.wake();
  }

  /** Follows a change in which objects this process handles. Returns the workers that are winding down. */
  reassign(interrupts: (handler: Definition) => boolean): ObjectWorker[] {
    const { owns } = this.services;
    const leaving = [...this.all()].filter(({ object }) => !owns(object));
    for (const worker of leaving) {
      const phase = worker.phase === "gone" ? "gone" : "released";
      this.end(worker, phase, "this process no longer handles the object", interrupts);
    }
    for (const [key, object] of this.store.objects) {
      if (!owns(object) || this.current(key)?.phase === "active") continue;
      this.adopt(key, object, true).inherited = true;
      this.event(key, "ADDED", object);
    }
    return leaving;
  }

  retire(worker: ObjectWorker): void {
    const [, ...successors] = this.workers.get(worker.key) ?? [];
    if (successors.length > 0) this.workers.set(worker.key, successors);
    else this.workers.delete(worker.key);
    this.parked.delete(worker);
    worker.dispose();
    successors[0]?.wake();
    this.services.retired(worker);
  }

  *all(): Iterable<ObjectWorker> {
    for (const namesakes of this.workers.values()) yield* namesakes;
  }

  private wakeAll(): void {
    this.parked.clear();
    for (const worker of this.all()) worker.wake("backlog");
  }

  private current(key: string): ObjectWorker | undefined {
    const worker = this.workers.get(key)?.at(-1);
    return worker?.phase === "gone" ? undefined : worker;
  }

  private adopt(key: string, object: Stored, preexisting: boolean): ObjectWorker {
    const worker = new ObjectWorker(this, key, object, preexisting);
    this.workers.set(key, this.workers.get(key)?.concat(worker) ?? [worker]);
    worker.wake(preexisting ? "backlog" : "fresh");
    return worker;
  }

  private end(
    worker: ObjectWorker,
    phase: "gone" | "released",
    reason: string,
    interrupts: (handler: Definition) => boolean,
  ): void {
    worker.phase = phase;
    worker.interrupt(reason, interrupts);
    worker.wake();
  }
}
