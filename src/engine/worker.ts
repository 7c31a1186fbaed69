import type { Logger } from "../base/logger.js";
import type { Clock } from "../base/timers.js";
import type { Cache } from "../cache/cache.js";
import type { Feed } from "../cache/feed.js";
import type { Store, StoreChange } from "../cache/store.js";
import { isRetrying } from "../core/plan.js";
import { reduce, type Fact } from "../core/reduce.js";
import { initialState, type HandledKind, type LastRun, type ObjectState, type View } from "../core/state.js";
import type { FormerOperator } from "../core/take-over.js";
import type { AnyReads, Definition } from "../handlers/definition.js";
import type { Kind } from "../schema/kind.js";
import type { Ref, Stored } from "../schema/object.js";
import type { Cluster, DryRun, Observer } from "./cluster.js";
import type { Lane } from "./queue.js";
import { readFunctions, Reads, type Purpose, type ReadOwner } from "./reads.js";
import type { RetryLine } from "./retry-line.js";
import type { SchemaCheck } from "./schema-check.js";
import type { Slots } from "./slots.js";
import type { Sources } from "./sources.js";

/** What all workers of one operator share. */
export interface Services {
  readonly name: string;
  readonly pausable: boolean;
  readonly former: FormerOperator;
  readonly dryRun: DryRun | undefined;
  readonly log: Logger;
  readonly clock: Clock;
  readonly cluster: Cluster;
  readonly cache: Cache;
  readonly sources: Sources;
  readonly observer: Observer;
  /** Until when each namespace is taken to be terminating, since the server refused to create something there. */
  readonly terminatingNamespaces: Map<string, number>;
  readonly holdsLease: () => boolean;
  readonly trigger: (kind: Kind, ref: Ref) => void;
}

/** What a worker needs of the controller of its kind. */
export interface WorkerHost {
  readonly services: Services;
  readonly kind: HandledKind;
  readonly store: Store;
  /** Every store that the kind's handlers depend on. */
  readonly stores: ReadonlySet<Store>;
  readonly schemaCheck: SchemaCheck;
  readonly retries: RetryLine<Worker>;
  /** By handler key, for those with `concurrency`. */
  readonly slots: ReadonlyMap<string, Slots<Worker>>;
  /** The workers to wake when a watch's state changes. */
  readonly parked: Set<Worker>;
  readonly enqueue: (worker: Worker, lane: Lane) => void;
  hasPredecessor(worker: Worker): boolean;
  retire(worker: Worker): void;
}

/** A run that has ended, as `explain` tells of it. */
export interface PastRun {
  readonly handler: Definition;
  readonly cause: string;
  readonly last: LastRun;
}

/** One object, by uid: the core's state for it, the core's view of the world, and what cannot be plain data. */
export class Worker implements View, ReadOwner {
  state: ObjectState;
  isWatched = true;
  /** While it has its turn: the lane that it would rejoin. */
  turnLane: Lane | undefined;
  /** The calls of users' functions that have not ended. */
  runs: readonly { readonly handler: Definition; interrupt(reason: string): void }[] = [];
  /** Resolves after the last write to the object that was asked for. It never rejects. */
  writing: Promise<unknown> | undefined;
  /** Stores finished results while a slow handler runs. */
  flushTimer: NodeJS.Timeout | undefined;
  /** For children whose values the server rewrites: a digest of what was applied and what came back. */
  rewrites: Map<string, string> | undefined;
  memo: Map<unknown, unknown> | undefined;
  /** The last few, oldest first. */
  history: readonly PastRun[] | undefined;

  private handlerReads: Map<Definition, Reads> | undefined;
  private cancelWakeUp: (() => void) | undefined;
  private warnings: Set<string> | undefined;

  constructor(
    readonly host: WorkerHost,
    readonly key: string,
    object: Stored,
    preexisting: boolean,
  ) {
    this.state = initialState(host.kind, object, preexisting, this.now);
  }

  get services(): Services {
    return this.host.services;
  }

  get now(): number {
    return this.services.clock.now();
  }

  get object(): Stored {
    return this.state.object;
  }

  /** The only place where the state is replaced. */
  dispatch(fact: Fact): void {
    this.state = reduce(this.state, fact);
  }

  wake(lane: Lane = "fresh"): void {
    // A turn plans again after each thing that it waits for, and so misses nothing.
    if (!this.turnLane) this.host.enqueue(this, isRetrying(this.state, this.now) ? "retry" : lane);
    else if (lane === "fresh") this.turnLane = lane;
  }

  /** Replaces the time of the next wake-up. */
  wakeAt(time: number | undefined, wake?: () => void): void {
    this.cancelWakeUp?.();
    this.cancelWakeUp =
      time === undefined ? undefined : this.services.clock.at(time, wake ?? (() => this.wake("backlog")));
  }

  interrupt(reason: string, which: (handler: Definition) => boolean = () => true): void {
    for (const run of this.runs) if (which(run.handler)) run.interrupt(reason);
  }

  readsOf(handler: Definition): Reads {
    let reads = this.handlerReads?.get(handler);
    if (!reads) (this.handlerReads ??= new Map()).set(handler, (reads = new Reads(this, handler)));
    return reads;
  }

  /** Undefined if the handler has never read anything. */
  readsSoFar(handler: Definition): Reads | undefined {
    return this.handlerReads?.get(handler);
  }

  readChanged(
    handler: Definition,
    purpose: Purpose,
    { descriptor }: Store,
    { key, writer }: StoreChange,
  ): void {
    if (purpose !== "filter")
      this.dispatch({
        type: "invalidated",
        handler,
        cause: `${descriptor.kind} ${key ? `${key} changed` : "came or went"}`,
      });
    if (writer === "client") this.dispatch({ type: "wroteElsewhere" });
    // At the start each object's first write would otherwise send all that came before it to the front again.
    this.wake(writer === undefined ? "fresh" : "backlog");
  }

  get holdsLease(): boolean {
    return this.services.holdsLease();
  }

  get hasPredecessor(): boolean {
    return this.host.hasPredecessor(this);
  }

  notReady(): string | undefined {
    const { stores, schemaCheck, parked } = this.host;
    const feed = this.services.cache.watches.obstacle(stores, this.object.metadata.namespace, "caughtUp");
    if (!feed && schemaCheck.done) return undefined;
    parked.add(this);
    return feed?.problem ?? "the installed CRD has not been checked yet";
  }

  stale(handler: Definition): string | undefined {
    const feed = this.staleFeed(handler);
    if (feed) this.host.parked.add(this);
    return feed?.problem;
  }

  isBusy(handler: Definition): boolean {
    return handler.concurrency !== Infinity && this.host.slots.get(handler.key)!.isFullFor(this);
  }

  isStopped(handler: Definition): boolean {
    return this.host.schemaCheck.stopped.has(handler);
  }

  withholds(handler: Definition): boolean {
    return this.services.dryRun?.withholds(this.object, handler) ?? false;
  }

  reads(handler: Definition): AnyReads {
    const reads = this.readsOf(handler);
    reads.clear("filter");
    return readFunctions((question) => reads.ask(question, "filter"));
  }

  /** For a single line, which is not worth a logger of its own. */
  logFields(fields?: object): Record<string, unknown> {
    const { namespace, name } = this.object.metadata;
    return { kind: this.host.kind.descriptor.kind, namespace, name, ...fields };
  }

  warnOnce(message: string, fields?: object): void {
    if (this.warnings?.has(message)) return;
    (this.warnings ??= new Set()).add(message);
    this.services.log.warn(this.logFields(fields), message);
  }

  dispose(): void {
    this.wakeAt(undefined);
    clearTimeout(this.flushTimer);
    this.host.retries.leave(this);
    this.host.parked.delete(this);
    for (const slots of this.host.slots.values()) slots.leave(this);
    for (const reads of this.handlerReads?.values() ?? []) reads.clear("filter", "run", "children");
  }

  /** The object's own kind holds a handler up only if it is not served: its writes are checked by the server. */
  private staleFeed(handler: Definition): Feed | undefined {
    const { cache, sources } = this.services;
    const { namespace } = this.object.metadata;
    const own = cache.watches.feedOf(this.host.store, namespace);
    if (own?.freshness === "absent" && this.state.phase !== "gone") return own;
    const has = (store: Store): boolean =>
      sources.of(handler, "reads").includes(store) ||
      (this.readsSoFar(handler)
        ?.of("run")
        .some(([read]) => read.store === store) ??
        false);
    return cache.watches.obstacle({ has }, namespace, "fresh");
  }
}
