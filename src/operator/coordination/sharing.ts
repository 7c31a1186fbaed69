import { jsonEqual } from "../../base/json.js";
import { claimedBy, wonBy, type Claim, type Share } from "./claim.js";

/** Every member's claim at one moment, by the name of its Lease. Undefined stands for one that cannot be read. */
export type Claims = ReadonlyMap<string, Claim | undefined>;

/** With more objects than this to finish, a member keeps its old claim a while rather than list them. */
const mostFinishing = 256;

/**
 * Decides what one member claims and owns. It does no I/O, and keeps two rules:
 *
 * 1. It takes an object only when one snapshot shows that its latest claim covers the object, and no other does.
 * 2. Each claim that it makes covers every object that it owns or has not finished with.
 *
 * So two members never work on one object. Each one's Lease would have covered it without a break, and
 * whichever looked later would have seen the other's.
 */
export class Sharing {
  /** What its handlers may be given now. */
  owns: Share = () => false;
  /** Among whom the objects should be shared. */
  members: readonly string[];
  protected latest: Claim = { version: 1, revision: 0, members: [], finishing: [] };
  private leaving = false;
  /** What `owns` was worked out from. Most snapshots differ from the last only by a renewal. */
  private basis = "";

  constructor(protected readonly self: string) {
    this.members = [self];
  }

  /** Owns nothing until a new claim is seen. For when its Lease may have been removed. */
  reset(): void {
    this.owns = () => false;
    this.latest = { version: 1, revision: this.latest.revision + 1, members: [], finishing: [] };
    this.basis = "";
  }

  /** Counts itself out from the next snapshot on. */
  leave(): void {
    this.leaving = true;
  }

  /** Says whether `owns` may have changed. */
  observe(claims: Claims): boolean {
    const { self, latest, owns } = this;
    const others = [...claims].filter(([name]) => name !== self);
    const staying = others.filter(([name, claim]) => claim?.members.includes(name)).map(([name]) => name);
    const members = (this.leaving ? staying : [...staying, self]).sort();
    const membersChanged = !jsonEqual(members, this.members);
    const wins = wonBy(self, members);
    this.members = members;

    if (!jsonEqual(claims.get(self), latest)) {
      // Until its latest claim shows, it may give objects up but not take any.
      if (!membersChanged) return false;
      this.owns = (object) => owns(object) && wins(object);
      this.basis = "";
      return true;
    }
    const basis = JSON.stringify([members, latest.members, others]);
    if (basis === this.basis) return false;
    this.basis = basis;
    const claimed = wonBy(self, latest.members);
    const taken = others.map(([name, claim]) => claimedBy(name, claim));
    this.owns = (object) => wins(object) && claimed(object) && !taken.some((covers) => covers(object));
    return true;
  }

  /**
   * The claim to publish now: the same value as last time if nothing has changed.
   *
   * @param inHand Gives the objects that it has not finished with. None that `owns` excludes may join them.
   */
  claim(inHand: () => Iterable<number>): Claim {
    const { self, members, latest } = this;
    if (jsonEqual(members, latest.members) && latest.finishing.length === 0) return latest;
    const wins = wonBy(self, members);
    const finishing = [...new Set(inHand())].filter((object) => !wins(object)).sort((a, b) => a - b);
    const next = { ...latest, members, finishing };
    if (finishing.length > mostFinishing || jsonEqual(next, latest)) return latest;
    return (this.latest = { ...next, revision: latest.revision + 1 });
  }
}

/**
 * A preemptor's share. It claims every object, and takes them all once a snapshot shows that claim alone. It keeps
 * them when another member joins, because by rule 1 that member can take none.
 */
export class Exclusive extends Sharing {
  ownsAll = false;

  override reset(): void {
    super.reset();
    this.ownsAll = false;
  }

  override observe(claims: Claims): boolean {
    if (this.ownsAll || claims.size > 1 || !jsonEqual(claims.get(this.self), this.latest)) return false;
    this.owns = () => true;
    this.ownsAll = true;
    return true;
  }
}
