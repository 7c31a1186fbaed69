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
  /** A list in progress, which shows only once it is whole. */
  private listing: Map<string, Sighting> | undefined;

  /** @param onChange Also called when the watch opens or fails. It gets the Lease if one was deleted. */
  constructor(private readonly onChange: (deleted?: Lease) => void) {}

  known(): Lease[] {
    return Array.from(this.sightings.values(), ({ lease }) => lease);
  }

  listStarted(): void {
    this.listing = new Map(this.sightings);
  }

  listEnded(): void {
    this.sightings = this.listing ?? this.sightings;
    this.listing = undefined;
  }

  event(type: WatchEventType, lease: Lease): void {
    const { name } = lease.metadata;
    const sightings = this.listing ?? this.sightings;
    if (type === "DELETED") sightings.delete(name);
    else sightings.set(name, sight(lease, this.sightings.get(name)));
    if (!this.listing) this.onChange(type === "DELETED" ? lease : undefined);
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
}
