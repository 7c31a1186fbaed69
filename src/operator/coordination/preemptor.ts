import { hostname } from "node:os";
import type { Logger } from "../../base/logger.js";
import { settlesWithin } from "../../base/timers.js";
import { toError } from "../../base/to-error.js";
import { pause } from "../../client/abort.js";
import type { Transport } from "../../client/transport.js";
import type { Engine } from "../../engine/engine.js";
import type { OperatorDefinition } from "../definition.js";
import { Coordinator, releaseGrace } from "./coordinator.js";
import { sight, timeLeft, type Sighting } from "./lease-watch.js";
import { timestamp, type Lease } from "./leases.js";
import { acknowledges, requestMetadata, withdrawn } from "./preemption.js";
import { renew } from "./protocol.js";
import { shardLabel } from "./shards.js";
import { Term } from "./term.js";

/** How often it looks at what its watch shows while it waits for the replicas. That takes no request. */
const lookInterval = 50;

/**
 * The coordinator of `crdkit run --preempt`. It asks the deployed replicas to stand by, and takes every object once
 * all have let go. If it cannot, or later loses a Lease, it gives up for good: a laptop that is opened the next
 * morning must not take over a cluster.
 */
export class Preemptor extends Coordinator {
  private readonly requestTerm: Term;
  private readonly stopping = new AbortController();
  private joining: Promise<void> | undefined;
  private renewing: Promise<void> | undefined;
  /** Whether it has sent a request, which may stand even if no reply came. */
  private asked = false;
  private mayTakeOver = false;

  /** @param giveUp Must stop the operator. */
  constructor(
    definition: OperatorDefinition,
    namespace: string,
    transport: Transport,
    engine: Engine,
    log: Logger,
    private readonly giveUp: (reason: Error) => void,
  ) {
    const user = process.env.USER ?? process.env.USERNAME;
    const identity = definition.coordination.identity ?? [user, hostname()].filter(Boolean).join("@");
    const coordination = { ...definition.coordination, identity };
    super({ ...definition, coordination }, namespace, transport, engine, log, { exclusive: true });
    this.requestTerm = new Term(coordination, { began() {}, lost: (reason) => this.end(reason) });
  }

  /** Resolves once it handles every object, or has given up. */
  override join(): Promise<void> {
    return (this.joining = this.preempt().catch((thrown: unknown) => {
      if (!this.stopping.signal.aborted) this.giveUp(toError(thrown));
    }));
  }

  override leave(): void {
    this.stopping.abort();
    super.leave();
  }

  /** The request goes last, so that the replicas find the objects free when they resume. */
  override async stop(idle: boolean): Promise<void> {
    await super.stop(idle);
    const done = this.withdraw().catch((thrown: unknown) => {
      const error = toError(thrown).message;
      this.replica.log.warn({ error }, "the preemption could not be withdrawn, and is left to expire");
    });
    await settlesWithin(releaseGrace, done);
    this.requestTerm.end();
  }

  /** It stands by for nobody. Another's request makes it give up. */
  override get preemptor(): undefined {
    return undefined;
  }

  protected override get mayAcquire(): boolean {
    return this.mayTakeOver;
  }

  protected override preemptorChanged(): void {}

  protected override lost(reason: string): void {
    super.lost(reason);
    this.end(reason);
  }

  private async preempt(): Promise<void> {
    await this.watchLeases();
    await this.request();
    this.renewing = this.keepRequesting();
    await this.startTrying();
    await this.waitForReplicas();
    const { log, identity } = this.replica;
    log.info({ identity }, "the deployed replicas stand by, and this process handles every object");
  }

  private async request(): Promise<void> {
    const { name, leases, identity, settings, log } = this.replica;
    const metadata = requestMetadata(name);
    const former = await this.freeRequest(metadata.name);
    await this.checkDeployment();
    this.stopping.signal.throwIfAborted();

    const now = timestamp();
    const leaseDurationSeconds = settings.leaseDuration / 1_000;
    const spec = { holderIdentity: identity, leaseDurationSeconds, acquireTime: now, renewTime: now };
    this.asked = true;
    const taken = await this.requestTerm.write("take", () =>
      former
        ? leases.update({ ...former, metadata: { ...former.metadata, ...metadata }, spec })
        : leases.create(metadata, spec),
    );
    // Someone else was faster, and the next round will say who.
    if (!taken) return this.request();
    log.info({ lease: `${leases.namespace}/${metadata.name}` }, "asking the deployed replicas to stand by");
  }

  /** The request's Lease, once nobody holds it. Only a renewal, or the lack of one, shows whether a holder lives. */
  private async freeRequest(leaseName: string): Promise<Lease | undefined> {
    const { leases, settings, log } = this.replica;
    for (let first: Sighting | undefined; ; await this.wait(settings.retryPeriod / 4)) {
      const lease = await leases.get(leaseName);
      const preemptor = lease?.spec?.holderIdentity;
      if (!preemptor) return lease;
      if (!first) log.info({ preemptor }, "waiting to see whether an earlier preemption is still alive");
      first ??= sight(lease, undefined);
      if (sight(lease, first) !== first)
        throw new Error(`${JSON.stringify(preemptor)} already preempts the replicas. Wait until that ends.`);
      if (timeLeft(first, settings.leaseDuration) <= 0) return lease;
    }
  }

  /** Replicas that coordinate elsewhere, in the other mode or not at all would never show up, and would work on. */
  private async checkDeployment(): Promise<void> {
    const { name, leases, settings } = this.replica;
    const leader = await leases.get(name);
    const shards = await leases.list({ labelSelector: shardLabel(name) });
    const [own, other, otherMode] =
      settings.mode === "leader" ? [leader, shards[0], "sharded"] : [shards[0], leader, "leader"];
    if (other?.spec?.holderIdentity) {
      throw new Error(
        `the Lease ${leases.namespace}/${other.metadata.name} shows that the deployed replicas use the ` +
          `coordination "${otherMode}", but this operator has "${settings.mode}". Give it the same mode, ` +
          "or delete that Lease if it is left over from an earlier deployment.",
      );
    }
    if (!own) {
      throw new Error(
        `no replica of ${name} has a Lease in namespace ${leases.namespace}, so none can acknowledge. ` +
          "Name the namespace that they run in with --namespace, and check that they were deployed with " +
          "`coordination`. If none is deployed, leave out --preempt.",
      );
    }
  }

  private async waitForReplicas(): Promise<void> {
    const { settings } = this.replica;
    const askedAt = performance.now();
    for (let freeSince = askedAt; !this.protocol.handlesAll; await this.wait(lookInterval)) {
      const busy = this.protocol.rivals().filter((rival) => timeLeft(rival, settings.leaseDuration) > 0);
      if (busy.length > 0) freeSince = performance.now();
      this.checkPatience(busy, performance.now() - askedAt);
      // A standby writes nothing, so it acknowledges by leaving the vacant Lease alone. An older one would take it.
      const wasFree = this.mayTakeOver;
      this.mayTakeOver = performance.now() - freeSince >= settings.retryPeriod;
      if (this.mayTakeOver && !wasFree) this.wake();
    }
  }

  /** While it waits, nobody may be working. So it does not wait for long. */
  private checkPatience(busy: readonly Sighting[], waited: number): void {
    const { name, identity, settings } = this.replica;
    const holders = (sightings: readonly Sighting[]): string =>
      sightings.map(({ lease }) => JSON.stringify(lease.spec?.holderIdentity ?? "")).join(", ");
    // By then, a replica that had died has dropped out.
    const toAcknowledge = settings.leaseDuration + settings.retryPeriod;
    const deaf = busy.filter(({ lease }) => !acknowledges(lease, name, identity));
    if (waited > toAcknowledge && deaf.length > 0) {
      throw new Error(
        `no acknowledgement came from ${holders(deaf)}. Replicas of crdkit 0.1 cannot stand by: ` +
          "deploy a newer release, or stop them.",
      );
    }
    if (waited <= toAcknowledge + settings.leaseDuration + this.definition.shutdownTimeout) return;
    throw new Error(
      busy.length > 0
        ? `handlers are still running on ${holders(busy)}, although their signals have aborted. Try again later.`
        : `the Lease could not be taken: ${this.failure?.message ?? "its watch does not keep up"}`,
    );
  }

  private async keepRequesting(): Promise<void> {
    const { requestTerm: term, closing } = this;
    const renewed = (held: Lease): Lease => ({ ...held, spec: { ...held.spec, renewTime: timestamp() } });
    for (let wait = term.renewIn; ;) {
      await pause(Math.max(0, wait), closing.signal);
      const { lease } = term;
      if (!lease || closing.signal.aborted) return;
      wait = await renew({ ...this.replica, term }, lease, renewed).then(
        () => term.renewIn,
        () => this.replica.settings.retryPeriod / 2,
      );
    }
  }

  private async withdraw(): Promise<void> {
    const { name, leases, identity } = this.replica;
    await this.joining;
    await this.renewing;
    if (!this.asked) return;
    const request = await leases.get(requestMetadata(name).name);
    if (request?.spec?.holderIdentity === identity) await leases.update(withdrawn(request));
  }

  private end(reason: string): void {
    this.mayTakeOver = false;
    if (this.stopping.signal.aborted) return;
    this.giveUp(new Error(`it lost its Lease, because ${reason}. The deployed replicas resume.`));
  }

  private async wait(milliseconds: number): Promise<void> {
    await pause(milliseconds, this.stopping.signal);
    this.stopping.signal.throwIfAborted();
  }
}
