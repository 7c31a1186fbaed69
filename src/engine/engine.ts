import type { Logger } from "../base/logger.js";
import { realClock, type Clock } from "../base/timers.js";
import { Cache } from "../cache/cache.js";
import type { Feed, FeedListener } from "../cache/feed.js";
import type { Positions } from "../cache/watches.js";
import type { FormerOperator } from "../core/take-over.js";
import { traitsOf } from "../core/traits.js";
import { describeHandler, type Definition } from "../handlers/definition.js";
import type { Index } from "../handlers/indices.js";
import { kindId } from "../handlers/scope.js";
import type { Kind } from "../schema/kind.js";
import type { Ref, Stored } from "../schema/object.js";
import type { Cluster, DryRun, Observer } from "./cluster.js";
import { Controller } from "./controller.js";
import { WorkQueue } from "./queue.js";
import { Sources } from "./sources.js";
import { takeTurn } from "./turn.js";
import type { Services, Worker } from "./worker.js";

export interface EngineOptions {
  readonly name: string;
  /** Checked, and with each external handler's clean-up listed beside it. */
  readonly handlers: readonly Definition[];
  readonly indices: readonly Index[];
  readonly namespaces: readonly string[] | undefined;
  readonly concurrency: number;
  readonly pausable: boolean;
  readonly former: FormerOperator;
  readonly cluster: Cluster;
  readonly log: Logger;
  readonly observer?: Observer;
  readonly clock?: Clock;
  readonly dryRun?: DryRun;
  /** Other replicas handle most of the objects for good, so there is no use in caching those. */
  readonly sharded?: boolean;
  /** Whether this process may start anything. Default: always. */
  readonly holdsLease?: () => boolean;
}

/** Wires the cache, the queue and a controller for each kind together, for one operator. */
export class Engine {
  readonly cache: Cache;
  readonly sources: Sources;
  readonly queue: WorkQueue<Worker>;
  readonly controllers = new Map<string, Controller>();

  private phase: "new" | "started" | "stopped" = "new";
  /** Each is asked again when a watch's state changes or a worker retires. */
  private readonly waiters = new Map<() => boolean, () => void>();
  private readonly leaving = new Set<Set<Worker>>();

  constructor(private readonly options: EngineOptions) {
    const { name, log, cluster, namespaces, handlers, pausable, former, dryRun } = options;
    const keepsManager = (manager: string): boolean =>
      manager.startsWith(`${name}/`) || former.fieldManagers.includes(manager);
    this.cache = new Cache({ keepsManager, source: cluster, log, listener: this.listener() });
    this.queue = new WorkQueue(options.concurrency, takeTurn);
    const services: Services = {
      name,
      pausable,
      former,
      dryRun,
      log,
      clock: options.clock ?? realClock,
      cluster,
      observer: options.observer ?? {},
      cache: this.cache,
      sources: new Sources(this.cache, name, namespaces ? { namespaces } : {}, options.indices, log),
      terminatingNamespaces: new Map(),
      holdsLease: options.holdsLease ?? (() => true),
      trigger: (kind, ref) => this.trigger(kind, ref),
    };
    for (const id of new Set(handlers.map(({ kind }) => kindId(kind)))) {
      const own = handlers.filter(({ kind }) => kindId(kind) === id);
      this.controllers.set(
        id,
        new Controller(services, own, this.queue.addKind(), (worker) => this.retired(worker)),
      );
    }
    this.sources = services.sources;
    for (const controller of options.sharded ? this.controllers.values() : [])
      if (!this.sources.isShared(controller.store)) controller.cacheOnlyOwn();
  }

  /** Whether every kind has been listed since the last hand-over, in some namespace at least. */
  get isSynced(): boolean {
    return !this.cache.watches.obstacle({ has: () => true }, undefined, "caughtUp");
  }

  start(): void {
    const { handlers, log } = this.options;
    for (const handler of handlers)
      for (const warning of handler.warnings)
        log.warn({ handler: handler.id }, `${describeHandler(handler)}: ${warning}`);
    this.phase = "started";
    this.cache.watches.start();
  }

  /** Resolves once `isSynced`, or the engine has stopped. */
  synced(): Promise<void> {
    return this.until(() => this.isSynced || this.phase === "stopped");
  }

  /** Like `synced`, but content with some kinds if the server refuses the others. */
  workable(): Promise<void> {
    return this.until(() => {
      const obstacles = Array.from(this.controllers.values(), ({ stores }) =>
        this.cache.watches.obstacle(stores, undefined, "caughtUp"),
      );
      const partly = obstacles.includes(undefined) && obstacles.every((feed) => feed?.isRefused ?? true);
      return partly || this.isSynced || this.phase === "stopped";
    });
  }

  /**
   * Sets which objects this process handles; at first, none. Another replica may have just handled the new
   * ones, so they wait until the caches have caught up with its `positions`. Resolves once it has let go of all others.
   */
  assign(owns: (object: Stored) => boolean, positions: Positions = {}): Promise<void> {
    if (this.phase === "started") this.cache.watches.catchUp(positions);
    return this.reassign(owns, false);
  }

  /**
   * Resolves once it has let go of every object: their handlers have ended, and their results are stored.
   * @param interrupt Aborts the signals of running handlers. Daemons' are always aborted.
   */
  releaseAll({ interrupt }: { readonly interrupt: boolean }): Promise<void> {
    return this.reassign(() => false, interrupt);
  }

  /** The objects that it handles, and those that it has not yet let go of. */
  *inHand(): Iterable<Stored> {
    for (const controller of this.controllers.values())
      for (const { object } of controller.all()) yield object;
  }

  /** Ends the watches. To end the handlers first, release all objects. */
  stop(): void {
    this.phase = "stopped";
    this.cache.watches.stop();
    for (const controller of this.controllers.values()) {
      controller.schemaCheck.close();
      for (const worker of controller.all()) worker.dispose();
    }
    this.checkWaiters();
  }

  trigger(kind: Kind, ref: Ref): void {
    this.controllerFor("trigger", kind, ref).trigger(ref);
  }

  /** @throws TypeError, worded for a user who has asked to `action` an object that cannot be one of ours. */
  controllerFor(action: string, kind: Kind, ref: Ref): Controller {
    const controller = this.controllers.get(kindId(kind));
    if (!controller)
      throw new TypeError(`cannot ${action} ${kind.kind}: this operator has no handlers for it`);
    if (kind.namespaced && !ref.namespace)
      throw new TypeError(`cannot ${action} ${kind.kind} "${ref.name}": the ref needs a namespace`);
    return controller;
  }

  private listener(): FeedListener {
    const controllerOf = ({ store }: Feed): Controller | undefined => {
      for (const controller of this.controllers.values()) if (controller.store === store) return controller;
      return undefined;
    };
    return {
      changed: (feed, change) => controllerOf(feed)?.changed(change),
      event: (feed, type, object) => controllerOf(feed)?.event(feed, type, object),
      statusChanged: () => {
        for (const controller of this.controllers.values()) controller.unpark();
        this.checkWaiters();
      },
      watching: (feed, recovered) => {
        this.options.observer?.watching?.(feed.store.descriptor, recovered);
        const controller = controllerOf(feed);
        if (!controller) return;
        this.options.cluster.forget(controller.descriptor);
        controller.schemaCheck.run();
        if (recovered) controller.serverReturned();
      },
    };
  }

  private async reassign(owns: (object: Stored) => boolean, interrupt: boolean): Promise<void> {
    const interrupts = (handler: Definition): boolean => interrupt || traitsOf(handler).background;
    const leaving = new Set(
      [...this.controllers.values()].flatMap((controller) => controller.assign(owns, interrupts)),
    );
    this.leaving.add(leaving);
    await this.until(() => leaving.size === 0);
    this.leaving.delete(leaving);
  }

  private retired(worker: Worker): void {
    for (const workers of this.leaving) workers.delete(worker);
    this.checkWaiters();
  }

  private async until(condition: () => boolean): Promise<void> {
    if (!condition()) await new Promise<void>((resolve) => this.waiters.set(condition, resolve));
  }

  private checkWaiters(): void {
    for (const [condition, resolve] of this.waiters)
      if (condition() && this.waiters.delete(condition)) resolve();
  }
}
