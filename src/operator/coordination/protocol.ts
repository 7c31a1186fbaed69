import type { Logger } from "../../base/logger.js";
import type { Positions } from "../../cache/watches.js";
import type { Stored } from "../../schema/object.js";
import type { LeaseWatch, Sighting } from "./lease-watch.js";
import type { Lease, Leases, LeaseSelector } from "./leases.js";
import type { CoordinationSettings } from "./options.js";
import { withAcknowledgement } from "./preemption.js";
import type { Term } from "./term.js";

/** What a protocol works with. */
export interface Replica {
  /** What the replicas of one installation share. It names their Leases, and prefixes the labels and annotations. */
  readonly name: string;
  /** No other process has the same. */
  readonly id: string;
  /** The `holderIdentity` of its Lease. */
  readonly identity: string;
  readonly settings: CoordinationSettings;
  /** Whether it takes all objects or none, as a preemptor does. */
  readonly exclusive: boolean;
  readonly leases: Leases;
  readonly watch: LeaseWatch;
  readonly term: Term;
  readonly log: Logger;
  /** Sets which objects the handlers get, for as long as this term lasts. */
  assign(owns: (object: Stored) => boolean, positions?: Positions): void;
  /** How far its caches have got. */
  positions(): Positions;
  /** The objects that it handles, or has not yet finished with. */
  inHand(): Iterable<Stored>;
  /** For whom it is letting go of them, if anyone. */
  preemptor(): string | undefined;
}

/** One way for replicas to agree on who handles what. */
export interface Protocol {
  /** The name of the Lease that this replica holds, or would. */
  readonly leaseName: string;
  /** The Leases to watch. */
  readonly selector: LeaseSelector;
  /** How many replicas share the objects, if they are shared. */
  readonly members?: number;
  /** Whether it has been given every object, to the exclusion of any other replica. */
  readonly handlesAll: boolean;
  /** The Leases under which others may be working, as far as the watch shows. */
  rivals(): Sighting[];
  /** The watch shows something new. */
  observe(): void;
  /** Without a term: tries for one, if that is due. Resolves to how long to wait if nothing changes. */
  acquire(): Promise<number>;
  /** With a term: does what is due. Resolves to how long to wait if nothing changes. */
  maintain(lease: Lease): Promise<number>;
  /** This replica is about to stop, and takes no more objects. */
  leave?(): void;
  /** Gives up its Lease, once nothing is running. */
  release(lease: Lease): Promise<unknown>;
}

/** Renews the Lease, which `change` turns into its next version. Says whether it did. */
export async function renew(
  replica: Replica,
  lease: Lease,
  change: (lease: Lease) => Lease,
): Promise<boolean> {
  const { name, leases, term, identity } = replica;
  for (let latest: Lease | undefined = lease; latest?.spec?.holderIdentity === identity;) {
    const next = withAcknowledgement(change(latest), name, replica.preemptor());
    if (await term.write("renew", () => leases.update(next))) return true;
    if (!term.lease) return false;
    // The conflict may be with a renewal of our own, whose reply was lost.
    const refused: string = latest.metadata.resourceVersion;
    latest = await leases.get(lease.metadata.name);
    if (latest?.metadata.resourceVersion === refused)
      throw new Error("the server refused to update the Lease");
  }
  term.lose("it was deleted, or someone else has taken it");
  return false;
}
