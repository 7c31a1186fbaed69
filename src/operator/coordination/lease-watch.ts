import type { ListWatchSink, WatchEventType } from "../../client/list-watch.js";
import type { Lease } from "./leases.js";

/** One version of a Lease, and when this process first saw it, by its own monotonic clock. */
export interface Sighting {
  readonly lease: Lease;
  readonly since: number;
}

export function sight(lease: Lease, previous: Sighting | undefined): Sighting {
  const unchanged = previous?.lease.metadata.resourceVersion === lease.metadata.resourceVersion;
  return unchanged ? previous : { lease, since: performance.now() };
}

/** How much longer this version must stay as it is before its holder is known to have stopped working. */
export function timeLeft({ lease, since }: Sighting, defaultDuration: number): number {
  const seconds = lease.spec?.leaseDurationSeconds;
  return since + (seconds === undefined ? defaultDuration : seconds * 1_000) - performance.now();
}

/** Follows some Leases. However far it lags, what it shows is how they all stood at one moment. */
export class LeaseWatch implements ListWatchSink {
  /** By name. */
  sightings = new Map<string, Sighting>();
  /** Why it is not watching, until it is again. */
  failure: Error | undefined;
  /** Whether it has listed the Leases, and is watching them now. */
  live = false;
  private listing = new Map<string, Sighting>();

  /** @param onChange Also called when the watch opens or fails. It gets the Lease if one was deleted. */
  constructor(private readonly onChange: (deleted?: Lease) => void) {}

  listStarted(): void {
    this.listing = new Map();
  }

  listed(leases: readonly Lease[]): void {
    for (const lease of leases) this.note(lease, this.listing);
  }

  listEnded(): void {
    this.sightings = this.listing;
  }

  event(type: WatchEventType, lease: Lease): void {
    if (type === "DELETED") this.sightings.delete(lease.metadata.name);
    else this.note(lease, this.sightings);
    this.onChange(type === "DELETED" ? lease : undefined);
  }

  watching(): void {
    this.failure = undefined;
    this.live = true;
    this.onChange();
  }

  failed(error: Error): void {
    this.failure = error;
    this.live = false;
    this.onChange();
  }

  private note(lease: Lease, into: Map<string, Sighting>): void {
    const { name } = lease.metadata;
    into.set(name, sight(lease, this.sightings.get(name)));
  }
}
