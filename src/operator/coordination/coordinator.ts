import { randomBytes } from "node:crypto";
import { hostname } from "node:os";
import type { Logger } from "../../base/logger.js";
import { settlesWithin } from "../../base/timers.js";
import { toError } from "../../base/to-error.js";
import type { Positions } from "../../cache/cache.js";
import { pause } from "../../client/abort.js";
import { describeTarget, targetOf } from "../../client/paths.js";
import type { ApiRequest, Transport } from "../../client/transport.js";
import type { Engine } from "../../engine/engine.js";
import type { Stored } from "../../schema/object.js";
import type { OperatorDefinition } from "../definition.js";
import { LeaderElection } from "./leader.js";
import { LeaseWatch } from "./lease-watch.js";
import { Leases, type Lease } from "./leases.js";
import type { Protocol, Replica } from "./protocol.js";
import { Shards } from "./shards.js";
import { Term } from "./term.js";

/** How long a stop waits for the server to take the Lease back. */
const releaseGrace = 2_000;
/** These are POSTs, but they only ask questions. Every replica may. */
const review = /^\/apis\/(authentication|authorization)\.k8s\.io\//;

/** Keeps one replica's Lease. Once this exists, the replica works and writes only while it holds the Lease. */
export class Coordinator {
  /** How often it has lost its Lease. */
  losses = 0;
  private readonly replica: Replica;
  private readonly protocol: Protocol;
  private readonly closing = new AbortController();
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
    private readonly definition: OperatorDefinition,
    namespace: string,
    transport: Transport,
    private readonly engine: Engine,
    log: Logger,
  ) {
    const { name, coordination: settings } = definition;
    const id = randomBytes(5).toString("hex");
    this.replica = {
      name,
      id,
      identity: `${settings.identity ?? hostname()}_${id}`,
      settings,
      log,
      leases: new Leases(transport, namespace, settings.renewDeadline / 2),
      watch: new LeaseWatch((deleted) => this.leasesChanged(deleted)),
      term: new Term(settings, { began: () => this.began(), lost: (reason) => this.lost(reason) }),
      assign: (owns, positions) => this.assign(owns, positions),
      positions: () => engine.cache.positions(),
      inHand: () => engine.inHand(),
    };
    this.protocol = settings.mode === "leader" ? new LeaderElection(this.replica) : new Shards(this.replica);
    transport.beforeWrite = (request) => this.checkWrite(request);
  }

  get holdsLease(): boolean {
    return this.replica.term.lease !== undefined;
  }

  get members(): number | undefined {
    return this.protocol.members;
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
    const { leases, watch, settings, log, identity } = this.replica;
    leases.watch(this.protocol.selector, this.closing.signal, watch);
    await settlesWithin(settings.renewDeadline, new Promise<void>((resolve) => (this.onFirstNews = resolve)));
    await new Promise<void>((tried) => {
      this.running = this.run(tried);
    });
    if (!this.holdsLease && !this.failure && !this.leaving) log.info({ identity }, "standing by");
  }

  /** Takes no more objects, but keeps the Lease while handlers finish. */
  leave(): void {
    this.leaving = true;
    this.protocol.leave?.();
    this.onFirstNews();
    this.news.abort();
  }

  /** @param idle Whether all handlers have ended. If not, the Lease is left to expire. */
  async stop(idle: boolean): Promise<void> {
    const { term, log } = this.replica;
    this.closing.abort();
    const released = this.release(idle).catch((thrown: unknown) => {
      log.warn({ error: toError(thrown).message }, "the Lease could not be released, and is left to expire");
    });
    await settlesWithin(releaseGrace, released);
    term.end();
  }

  private async release(idle: boolean): Promise<void> {
    const { leases, term, identity } = this.replica;
    await this.running;
    const held = term.lease;
    term.end();
    if (!held || !idle || (await this.protocol.release(held))) return;
    const latest = await leases.get(held.metadata.name);
    if (latest?.spec?.holderIdentity === identity) await this.protocol.release(latest);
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
      const wait = await (lease ? this.protocol.maintain(lease) : this.protocol.acquire());
      this.stepFailure = undefined;
      return wait;
    } catch (thrown) {
      this.stepFailure = toError(thrown);
      return settings.retryPeriod / 2;
    } finally {
      this.reportFailure();
    }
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
    this.news.abort();
  }

  private assign(owns: (object: Stored) => boolean, positions?: Positions): void {
    if (this.leaving || !this.holdsLease) return;
    void this.engine
      .assign((object) => this.holdsLease && owns(object), positions)
      .then(() => this.news.abort());
  }

  private began(): void {
    const { log, leases, identity, settings } = this.replica;
    const lease = `${leases.namespace}/${this.protocol.leaseName}`;
    log.info({ lease, identity }, settings.mode === "leader" ? "became the leader" : "joined the replicas");
  }

  private lost(reason: string): void {
    this.losses++;
    this.replica.log.error(`lost the Lease: ${reason}. Handlers are aborted, and writes are refused.`);
    this.abortingSince = performance.now();
    // The loss may have been noticed in the middle of the engine's own work.
    void Promise.resolve().then(async () => {
      await this.engine.releaseAll({ interrupt: true });
      this.abortingSince = undefined;
      this.news.abort();
    });
  }

  private checkWrite(request: ApiRequest): void {
    if (this.holdsLease || this.replica.leases.made(request) || review.test(request.path)) return;
    const target = describeTarget(targetOf(request.method, request.path, false));
    throw new Error(`${target}: not sent, because this replica does not hold the Lease`);
  }
}
