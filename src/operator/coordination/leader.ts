import { positionsIn, withPositions } from "./hand-over.js";
import { sight, timeLeft, type Sighting } from "./lease-watch.js";
import { timestamp, type Lease, type LeaseSelector, type LeaseSpec } from "./leases.js";
import { renew, type Protocol, type Replica } from "./protocol.js";

/** One Lease, named after the operator, whose holder handles everything. Its fields mean what they do to client-go. */
export class LeaderElection implements Protocol {
  readonly leaseName: string;
  readonly selector: LeaseSelector;
  /** It outlives the Lease's deletion, which a leader may take until its deadline to notice. */
  private last: Sighting | undefined;
  private watched: Sighting | undefined;

  constructor(private readonly replica: Replica) {
    this.leaseName = replica.name;
    this.selector = { fieldSelector: `metadata.name=${replica.name}` };
  }

  get handlesAll(): boolean {
    return this.replica.term.lease !== undefined;
  }

  rivals(): Sighting[] {
    const holder = this.last?.lease.spec?.holderIdentity;
    return this.last && holder && holder !== this.replica.identity ? [this.last] : [];
  }

  observe(): void {
    const watched = this.replica.watch.sightings.get(this.leaseName);
    if (watched && watched !== this.watched) this.last = sight(watched.lease, this.last);
    this.watched = watched;
  }

  async acquire(): Promise<number> {
    const { leases, watch, term, settings } = this.replica;
    if (this.wait() > 0 && watch.live) return Math.min(this.wait(), settings.retryPeriod);

    // The watch may be far behind, as it is after a pause.
    const lease = await leases.get(this.leaseName);
    if (lease) this.last = sight(lease, this.last);
    if (this.wait() > 0) return Math.min(this.wait(), settings.retryPeriod);

    const spec = this.takenFrom(lease);
    const won = await term.write("take", () =>
      lease ? leases.update({ ...lease, spec }) : leases.create({ name: this.leaseName }, spec),
    );
    if (won) this.replica.assign(() => true, positionsIn(lease, this.replica.name));
    return settings.retryPeriod;
  }

  async maintain(lease: Lease): Promise<number> {
    const { term } = this.replica;
    if (term.renewIn <= 0) {
      await renew(this.replica, lease, (held) => ({
        ...held,
        spec: { ...held.spec, renewTime: timestamp() },
      }));
    }
    return term.renewIn;
  }

  release(lease: Lease): Promise<unknown> {
    const spec = { ...lease.spec, holderIdentity: "", leaseDurationSeconds: 1, renewTime: timestamp() };
    const { leases, name } = this.replica;
    return leases.update(withPositions({ ...lease, spec }, name, this.replica.positions()));
  }

  /** How long the last known holder may still be working. */
  private wait(): number {
    const [rival] = this.rivals();
    return rival ? timeLeft(rival, this.replica.settings.leaseDuration) : 0;
  }

  private takenFrom(lease: Lease | undefined): LeaseSpec {
    const { identity, settings } = this.replica;
    const { holderIdentity = "", leaseTransitions = 0 } = lease?.spec ?? {};
    const now = timestamp();
    return {
      holderIdentity: identity,
      leaseDurationSeconds: settings.leaseDuration / 1_000,
      acquireTime: now,
      renewTime: now,
      leaseTransitions: leaseTransitions + (lease && holderIdentity !== identity ? 1 : 0),
    };
  }
}
