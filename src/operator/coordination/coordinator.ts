import { randomBytes } from "node:crypto";
import { hostname } from "node:os";
import type { Logger } from "../../base/logger.js";
import { settlesWithin } from "../../base/timers.js";
import { toError } from "../../base/to-error.js";
import type { Positions } from "../../cache/watches.js";
import { pause } from "../../client/abort.js";
import { describeTarget, targetOf } from "../../client/paths.js";
import type { ApiRequest, Transport } from "../../client/transport.js";
import type { Engine } from "../../engine/engine.js";
import type { Stored } from "../../schema/object.js";
import type { OperatorDefinition } from "../definition.js";
import { LeaderElection } from "./leader.js";
import { LeaseWatch } from "./lease-watch.js";
import { Leases, type Lease } from "./leases.js";
import { RequestWatch } from "./preemption.js";
import type { Protocol, Replica } from "./protocol.js";
import { Shards } from "./shards.js";
import { Term } from "./term.js";

/** How long a stop waits for the server to take the Lease back. */
export const releaseGrace = 2_000;
/** These are POSTs, but they only ask questions. Every replica may. */
const review = /^\/apis\/(authentication|authorization)\.k8s\.io\//;

/** Keeps one replica's Lease. Once this exists, the replica works and writes only while it holds the Lease. */
export class Coordinator {
  /** How often it has lost its Lease. */
  losses = 0;
  protected readonly replica: Replica;
  protected readonly protocol: Protocol;
  protected readonly closing = new AbortController();
  private readonly requests: RequestWatch;
  /** What the protocol has last given it in this term. While it is preempted, the engine gets none of that. */
  private owns: (object: Stored) => boolean = () => false;
  /** Whether the engine has had objects in this term. Until then, its caches may be behind the last owner's. */
  private assigned = false;
  /** Aborts when there may be something new to do. */
  private news = new AbortController();
  private running: Promise<void> | undefined;
  /** Set while the handlers of a lost term have not ended. */
  private abortingSince: number | undefined;
  private stepFailure: Error | undefined;
  private reported: string | undefined;
  private leaving = false;
  private onFirstNews = (): void => {};

  constructor(
    protected readonly definition: OperatorDefinition,
    namespace: string,
    transport: Transport,
    private readonly engine: Engine,
    log: Logger,
    { exclusive } = { exclusive: false },
  ) {
    const settings = definition.coordination;
    const name = settings.leaseName ?? definition.name;
    const id = randomBytes(5).toString("hex");
    this.replica = {
      name,
      id,
      identity: `${settings.identity ?? hostname()}_${id}`,
      settings,
      exclusive,
      log,
      leases: new Leases(transport, namespace, settings.renewDeadline / 2),
      watch: new LeaseWatch((deleted) => this.leasesChanged(deleted)),
      term: new Term(settings, { began: () => this.began(), lost: (reason) => this.lost(reason) }),
      assign: (owns, positions) => this.assign(owns, positions),
      positions: () => (this.assigned ? engine.cache.watches.positions() : {}),
      inHand: () => engine.inHand(),
      preemptor: () => this.preemptor,
    };
    this.requests = new RequestWatch(name, this.replica.leases, settings.leaseDuration, () =>
      this.preemptorChanged(),
    );
    this.protocol = settings.mode === "leader" ? new LeaderElection(this.replica) : new Shards(this.replica);
    transport.beforeWrite = (request) => this.checkWrite(request);
  }

  get holdsLease(): boolean {
    return this.replica.term.lease !== undefined;
  }

  get members(): number | undefined {
    return this.protocol.members;
  }

  /** For whom it stands by, if anyone. */
  get preemptor(): string | undefined {
    return this.requests.requester;
  }

  /** Why it cannot read, watch or write Leases, until it can again. */
  get failure(): Error | undefined {
    return this.stepFailure ?? this.replica.watch.failure;
  }

  /** Whether handlers that ignore their signals have long kept it from rejoining. */
  get isStuck(): boolean {
    const since = this.abortingSince;
    return since !== undefined && performance.now() - since > this.definition.shutdownTimeout;
  }

  /** Resolves after its first try for the Lease, whatever came of that. */
  async join(): Promise<void> {
    const { log, identity } = this.replica;
    await this.watchLeases();
    await this.startTrying();
    if (!this.holdsLease && !this.failure && !this.leaving) log.info({ identity }, "standing by");
  }

  /** Takes no more objects, but keeps the Lease while handlers finish. */
  leave(): void {
    this.leaving = true;
    this.protocol.leave?.();
    this.onFirstNews();
    this.wake();
  }

  /** @param idle Whether all handlers have ended. If not, the Lease is left to expire. */
  async stop(idle: boolean): Promise<void> {
    const { term } = this.replica;
    this.closing.abort();
    const released = Promise.resolve(this.running).then(() => (idle ? this.release() : term.end()));
    await settlesWithin(releaseGrace, released);
    term.end();
  }

  protected get mayAcquire(): boolean {
    return this.preemptor === undefined;
  }

  /** Resolves once it has seen the Leases, or has failed to. */
  protected async watchLeases(): Promise<void> {
    const { leases, watch, settings } = this.replica;
    leases.watch(this.protocol.selector, this.closing.signal, watch);
    const seen = new Promise<void>((resolve) => (this.onFirstNews = resolve));
    const requestSeen = this.requests.start(this.closing.signal);
    const bothSeen = seen.then(() => (this.leaving ? undefined : requestSeen));
    await settlesWithin(settings.renewDeadline, bothSeen);
  }

  /** Resolves after the first try for the Lease. */
  protected startTrying(): Promise<void> {
    return new Promise((tried) => {
      this.running = this.run(tried);
    });
  }

  protected wake(): void {
    this.news.abort();
  }

  /** A preempted replica ends its handlers as for a stop, and its next step then gives up the Lease. */
  protected preemptorChanged(): void {
    const { preemptor, leaving, replica } = this;
    if (leaving) return;
    if (preemptor === undefined) {
      replica.log.info("the preemption has ended");
      // It still holds the Lease if a handler has outlasted the preemption.
      this.assign(this.owns);
    } else {
      replica.log.warn({ preemptor }, "preempted by `crdkit run --preempt`: standing by until that ends");
      void this.engine.releaseAll({ interrupt: true }).then(() => this.wake());
    }
    this.wake();
  }

  private get isIdle(): boolean {
    const [unfinished] = this.engine.inHand();
    return unfinished === undefined;
  }

  private async release(): Promise<void> {
    const { leases, term, identity, log } = this.replica;
    const held = term.lease;
    term.end();
    try {
      if (!held || (await this.protocol.release(held))) return;
      const latest = await leases.get(held.metadata.name);
      if (latest?.spec?.holderIdentity === identity) await this.protocol.release(latest);
    } catch (thrown) {
      log.warn({ error: toError(thrown).message }, "the Lease could not be released, and is left to expire");
    }
  }

  private async run(tried: () => void): Promise<void> {
    const closed = this.closing.signal;
    while (!closed.aborted) {
      const news = (this.news = new AbortController()).signal;
      const wait = await this.step();
      tried();
      // News must not hurry the retry of a request that keeps failing.
      await pause(Math.max(0, Math.ceil(wait)), closed, this.stepFailure ? undefined : news);
    }
    tried();
  }

  private async step(): Promise<number> {
    const { term, settings } = this.replica;
    const { lease } = term;
    // A new term would let the old one's handlers write.
    if (!lease && (this.abortingSince !== undefined || this.leaving)) return settings.retryPeriod;
    try {
      const wait = await (lease ? this.maintain(lease) : this.acquire());
      this.stepFailure = undefined;
      return wait;
    } catch (thrown) {
      this.stepFailure = toError(thrown);
      return settings.retryPeriod / 2;
    } finally {
      this.reportFailure();
    }
  }

  private async acquire(): Promise<number> {
    return this.mayAcquire ? this.protocol.acquire() : this.replica.settings.retryPeriod;
  }

  private async maintain(lease: Lease): Promise<number> {
    this.requests.clearIfExpired();
    if (this.preemptor === undefined || !this.isIdle) return this.protocol.maintain(lease);
    await this.release();
    return 0;
  }

  private reportFailure(): void {
    const { log, leases } = this.replica;
    const error = this.failure?.message;
    if (error === this.reported || this.closing.signal.aborted) return;
    if (error === undefined) log.info("Leases work again");
    else log.warn({ error }, `cannot use the Leases in namespace ${leases.namespace}. Retrying.`);
    this.reported = error;
  }

  private leasesChanged(deleted: Lease | undefined): void {
    const { term } = this.replica;
    if (deleted && deleted.metadata.uid === term.lease?.metadata.uid) term.lose("it was deleted");
    this.protocol.observe();
    this.onFirstNews();
    this.wake();
  }

  private assign(owns: (object: Stored) => boolean, positions?: Positions): void {
    this.owns = owns;
    if (this.leaving || !this.holdsLease || this.preemptor !== undefined) return;
    this.assigned = true;
    void this.engine.assign((object) => this.holdsLease && owns(object), positions).then(() => this.wake());
  }

  private began(): void {
    const { log, leases, identity, settings } = this.replica;
    this.owns = () => false;
    this.assigned = false;
    const lease = `${leases.namespace}/${this.protocol.leaseName}`;
    log.info({ lease, identity }, settings.mode === "leader" ? "became the leader" : "joined the replicas");
  }

  protected lost(reason: string): void {
    this.losses++;
    this.replica.log.error(`lost the Lease: ${reason}. Handlers are aborted, and writes are refused.`);
    this.abortingSince = performance.now();
    // The loss may have been noticed in the middle of the engine's own work.
    void Promise.resolve().then(async () => {
      await this.engine.releaseAll({ interrupt: true });
      this.abortingSince = undefined;
      this.wake();
    });
  }

  private checkWrite(request: ApiRequest): void {
    if (this.holdsLease || this.replica.leases.made(request) || review.test(request.path)) return;
    const target = describeTarget(targetOf(request.method, request.path, false));
    throw new Error(`${target}: not sent, because this replica does not hold the Lease`);
  }
}
