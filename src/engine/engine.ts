import type { Logger } from "../base/logger.js";
import { Cache } from "../cache/cache.js";
import type { Feed } from "../cache/feed.js";
import type { Definition } from "../handlers/definition.js";
import type { Index } from "../handlers/indices.js";
import { kindId } from "../handlers/scope.js";
import type { Kind } from "../schema/kind.js";
import type { Ref, Stored } from "../schema/object.js";
import type { Cluster } from "./cluster.js";
import { Controller, type Services } from "./controller.js";
import type { Observer } from "./observer.js";
import { pass } from "./pass.js";
import { WorkQueue } from "./queue.js";
import { Sources } from "./sources.js";
import type { ObjectWorker } from "./worker.js";

export interface EngineOptions {
  readonly name: string;
  /** Checked, and with each external handler's clean-up listed beside it. */
  readonly handlers: readonly Definition[];
  readonly indices: readonly Index[];
  readonly namespaces: readonly string[] | undefined;
  readonly concurrency: number;
  readonly cluster: Cluster;
  readonly log: Logger;
  readonly observer?: Observer;
}

/** watch → cache → queue → plan → run → write, for all kinds of one operator. */
export class Engine {
  readonly cache: Cache;
  readonly queue: WorkQueue<ObjectWorker>;
  readonly controllers = new Map<string, Controller>();

  private owns: (object: Stored) => boolean = () => false;
  private readonly farewells = new Set<{ waitsFor: Set<ObjectWorker>; resolve: () => void }>();
  private onSynced = (): void => {};

  constructor(private readonly options: EngineOptions) {
    const { name, log, cluster, namespaces } = options;
    const listener = {
      synced: () => this.synced(),
      watching: (feed: Feed, recovered: boolean) => this.watching(feed, recovered),
    };
    this.cache = new Cache({ managerPrefix: `${name}/`, watch: cluster.watch, log, listener });
    this.queue = new WorkQueue(options.concurrency, pass);
    const services: Services = {
      name,
      log,
      cluster,
      observer: options.observer ?? {},
      cache: this.cache,
      queue: this.queue,
      sources: new Sources(this.cache, namespaces ? { namespaces } : {}, options.indices, log),
      owns: (object) => this.owns(object),
      trigger: (kind, ref) => this.trigger(kind, ref),
      retired: (worker) => this.retired(worker),
    };
    for (const id of new Set(options.handlers.map(({ kind }) => kindId(kind)))) {
      const handlers = options.handlers.filter(({ kind }) => kindId(kind) === id);
      this.controllers.set(id, new Controller(services, handlers));
    }
  }

  /** Starts the watches. Resolves once all caches are synced, or the engine has stopped. */
  start(): Promise<void> {
    return new Promise((resolve) => {
      this.onSynced = resolve;
      this.cache.start();
      this.synced();
    });
  }

  /**
   * Sets which objects this process handles; at first, none. Resolves once it has let go of all others:
   * their handlers have ended, and their results are stored.
   *
   * @param interrupt Aborts the signals of their running handlers. Daemons' are always aborted.
   */
  assign(owns: (object: Stored) => boolean, { interrupt = false } = {}): Promise<void> {
    this.owns = owns;
    const leaving = [...this.controllers.values()].flatMap((controller) =>
      controller.reassign(({ type }) => interrupt || type === "daemon"),
    );
    if (leaving.length === 0) return Promise.resolve();
    return new Promise((resolve) => this.farewells.add({ waitsFor: new Set(leaving), resolve }));
  }

  /** The objects that it handles, and those that it has not yet let go of. */
  *inHand(): Iterable<Stored> {
    for (const controller of this.controllers.values())
      for (const { object } of controller.all()) yield object;
  }

  /** Ends the watches. To end the handlers first, assign it nothing. */
  stop(): void {
    this.cache.stop();
    for (const controller of this.controllers.values()) {
      controller.schemaCheck.close();
      for (const worker of controller.all()) worker.dispose();
    }
    this.onSynced();
  }

  trigger(kind: Kind, ref: Ref): void {
    const controller = this.controllers.get(kindId(kind));
    if (!controller) throw new TypeError(`cannot trigger ${kind.kind}: this operator has no handlers for it`);
    if (kind.namespaced && !ref.namespace)
      throw new TypeError(`cannot trigger ${kind.kind} "${ref.name}": the ref needs a namespace`);
    controller.trigger(ref);
  }

  private synced(): void {
    for (const controller of this.controllers.values()) controller.unpark();
    if (this.cache.isSynced()) this.onSynced();
  }

  private watching({ store }: Feed, recovered: boolean): void {
    this.options.observer?.watching?.(store.descriptor, recovered);
    const controller = this.controllers.get(kindId(store.descriptor));
    if (controller?.store !== store) return;
    this.options.cluster.forget(store.descriptor);
    controller.schemaCheck.run();
    if (recovered) controller.resumeAfterOutage();
  }

  private retired(worker: ObjectWorker): void {
    for (const farewell of this.farewells) {
      farewell.waitsFor.delete(worker);
      if (farewell.waitsFor.size > 0) continue;
      this.farewells.delete(farewell);
      farewell.resolve();
    }
  }
}
