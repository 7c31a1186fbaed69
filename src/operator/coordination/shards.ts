import type { ObjectMeta } from "../../schema/object.js";
import { objectHash, parseClaim, type Claim } from "./claim.js";
import { timeLeft, type Sighting } from "./lease-watch.js";
import { timestamp, type Lease, type LeaseSelector, type LeaseSpec } from "./leases.js";
import { renew, type Protocol, type Replica } from "./protocol.js";
import { Exclusive, Sharing } from "./sharing.js";

export function shardLabel(operator: string): string {
  return `${operator}/crdkit-shard`;
}

/**
 * A Lease for each replica, which carries its claim. A claim counts until its Lease is deleted: by its holder,
 * or by any member that has seen one version of it outlast its duration.
 */
export class Shards implements Protocol {
  readonly leaseName: string;
  readonly selector: LeaseSelector;
  private readonly label: string;
  private readonly annotation: string;
  private readonly sharing: Sharing;
  private published: Claim | undefined;
  /** The versions that it has tried to delete. The watch will show what came of that. */
  private readonly evicted = new WeakSet<Sighting>();
  private unreadable = "";

  constructor(private readonly replica: Replica) {
    this.leaseName = `${replica.name}-${replica.id}`;
    this.label = shardLabel(replica.name);
    this.annotation = `${replica.name}/crdkit-claim`;
    this.selector = { labelSelector: this.label };
    this.sharing = replica.exclusive ? new Exclusive(this.leaseName) : new Sharing(this.leaseName);
  }

  get members(): number {
    return this.sharing.members.length;
  }

  get handlesAll(): boolean {
    return this.sharing instanceof Exclusive && this.sharing.ownsAll && this.replica.term.lease !== undefined;
  }

  rivals(): Sighting[] {
    return [...this.replica.watch.sightings.values()].filter(
      ({ lease }) => lease.metadata.name !== this.leaseName,
    );
  }

  observe(): void {
    const { sharing, replica } = this;
    const claims = new Map<string, Claim | undefined>();
    for (const [name, { lease }] of replica.watch.sightings)
      claims.set(name, parseClaim(lease.metadata.annotations?.[this.annotation]));
    this.warnOfUnreadable([...claims.keys()].filter((name) => !claims.get(name)));

    const before = this.members;
    if (!sharing.observe(claims)) return;
    this.assign();
    if (this.members !== before && replica.preemptor() === undefined)
      replica.log.info({ replicas: this.members }, "rebalancing the objects");
  }

  async acquire(): Promise<number> {
    const { leases, watch, term, settings } = this.replica;
    // Not knowing the others, it would claim everything and so stop them all.
    if (!watch.live) return settings.retryPeriod;
    this.sharing.reset();
    // After an outage it is still there.
    const lease = await leases.get(this.leaseName);
    const claim = this.claim();
    const spec = { ...this.held(), acquireTime: timestamp() };
    const joined = await term.write("take", () =>
      lease
        ? leases.update({ ...lease, metadata: this.marked(lease.metadata, claim), spec })
        : leases.create(this.marked({ name: this.leaseName }, claim), spec),
    );
    if (!joined) return settings.retryPeriod;
    this.published = claim;
    // The watch may have shown the write before its reply came, when there was no term to assign under.
    this.assign();
    return 0;
  }

  async maintain(lease: Lease): Promise<number> {
    const { term } = this.replica;
    const claim = this.claim();
    if (claim === this.published && term.renewIn > 0) return Math.min(term.renewIn, await this.evict());

    const renewed = await renew(this.replica, lease, (held) => ({
      ...held,
      metadata: this.marked(held.metadata, claim),
      spec: { ...held.spec, ...this.held() },
    }));
    if (renewed) this.published = claim;
    return 0;
  }

  leave(): void {
    this.sharing.leave();
    this.observe();
  }

  release(lease: Lease): Promise<unknown> {
    return this.replica.leases.delete(lease);
  }

  /** Deletes a dead member's Lease, if there is one. Resolves to the time until there may be another. */
  private async evict(): Promise<number> {
    const { watch, leases, term, settings, log } = this.replica;
    // After an outage every Lease looks dead, so the others get a turn to renew theirs.
    let wait = settings.retryPeriod - term.age;
    if (wait > 0) return wait;

    wait = Infinity;
    for (const [name, sighting] of watch.sightings) {
      if (name === this.leaseName || this.evicted.has(sighting)) continue;
      wait = Math.min(wait, timeLeft(sighting, settings.leaseDuration));
      if (wait > 0) continue;
      const deleted = await leases.delete(sighting.lease);
      this.evicted.add(sighting);
      if (deleted)
        log.warn({ replica: sighting.lease.spec?.holderIdentity }, "removed a silent replica's Lease");
      return 0;
    }
    return wait;
  }

  private assign(): void {
    const { owns } = this.sharing;
    this.replica.assign(({ metadata }) => owns(objectHash(metadata)));
  }

  private claim(): Claim {
    return this.sharing.claim(() =>
      Array.from(this.replica.inHand(), ({ metadata }) => objectHash(metadata)),
    );
  }

  private held(): LeaseSpec {
    const { identity, settings } = this.replica;
    return {
      holderIdentity: identity,
      leaseDurationSeconds: settings.leaseDuration / 1_000,
      renewTime: timestamp(),
    };
  }

  private marked<Metadata extends ObjectMeta>(metadata: Metadata, claim: Claim): Metadata {
    return {
      ...metadata,
      labels: { ...metadata.labels, [this.label]: "true" },
      annotations: { ...metadata.annotations, [this.annotation]: JSON.stringify(claim) },
    };
  }

  private warnOfUnreadable(leases: readonly string[]): void {
    if (leases.length > 0 && leases.join() !== this.unreadable) {
      this.replica.log.warn(
        { leases },
        "a Lease's claim is corrupt or from a newer crdkit, so this replica handles nothing until it is fixed or gone",
      );
    }
    this.unreadable = leases.join();
  }
}
