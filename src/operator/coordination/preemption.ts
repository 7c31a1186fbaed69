// A preemption only asks the replicas to step aside. What keeps the two sides apart is the protocol of the mode, in
// which the preemptor takes part like any replica. So it holds for a replica that misses the request, or predates it.
import { isRecord, own, parseJson } from "../../base/json.js";
import { later } from "../../base/timers.js";
import { LeaseWatch, timeLeft, type Sighting } from "./lease-watch.js";
import type { Lease, Leases } from "./leases.js";

/** The Lease whose holder asks the replicas to stand by. This is a stored format. */
export function requestMetadata(operator: string): { name: string; annotations: Record<string, string> } {
  return {
    name: `${operator}-crdkit-preemption`,
    annotations: { [`${operator}/crdkit-preemption`]: JSON.stringify({ version: 1 }) },
  };
}

/** Undefined if nobody does. A request from a newer crdkit goes unanswered, so that its holder gives up. */
export function requesterIn(lease: Lease, operator: string): string | undefined {
  return (readVersion1(lease, `${operator}/crdkit-preemption`) && lease.spec?.holderIdentity) || undefined;
}

export function withdrawn(request: Lease): Lease {
  return { ...request, spec: { ...request.spec, holderIdentity: "" } };
}

/**
 * Has a replica's Lease say for whom it is finishing its handlers, if anyone. This is a stored format. It names
 * the holder, since a leader of an older release would keep its predecessor's annotation.
 */
export function withAcknowledgement(lease: Lease, operator: string, preemptor: string | undefined): Lease {
  const key = `${operator}/crdkit-acknowledgement`;
  const annotations = { ...lease.metadata.annotations };
  if (preemptor === undefined) delete annotations[key];
  else annotations[key] = JSON.stringify({ version: 1, holder: lease.spec?.holderIdentity, preemptor });
  return { ...lease, metadata: { ...lease.metadata, annotations } };
}

export function acknowledges(lease: Lease, operator: string, preemptor: string): boolean {
  const stored = readVersion1(lease, `${operator}/crdkit-acknowledgement`);
  return stored?.preemptor === preemptor && stored.holder === lease.spec?.holderIdentity;
}

function readVersion1(lease: Lease, annotation: string): Readonly<Record<string, unknown>> | undefined {
  const stored = parseJson(own(lease.metadata.annotations, annotation) ?? "");
  return isRecord(stored) && stored.version === 1 ? stored : undefined;
}

/** Follows the request, which counts until it is withdrawn or goes unrenewed for its duration. */
export class RequestWatch {
  /** Who asks the replicas to stand by now. */
  requester: string | undefined;
  private readonly watch = new LeaseWatch(() => this.update());
  private readonly leaseName: string;
  private expired: Sighting | undefined;
  private timer: NodeJS.Timeout | undefined;
  private onFirstNews = (): void => {};

  constructor(
    private readonly operator: string,
    private readonly leases: Leases,
    private readonly leaseDuration: number,
    private readonly onChange: () => void,
  ) {
    this.leaseName = requestMetadata(operator).name;
  }

  /** Resolves once it has seen whether there is a request, or has failed to. */
  start(signal: AbortSignal): Promise<void> {
    this.leases.watch({ fieldSelector: `metadata.name=${this.leaseName}` }, signal, this.watch);
    return new Promise((resolve) => (this.onFirstNews = resolve));
  }

  /** Withdraws a dead preemptor's request, which each replica that starts would otherwise have to wait out. */
  clearIfExpired(): void {
    // A failure costs only that wait, after which that replica tries in turn.
    if (this.expired) this.leases.update(withdrawn(this.expired.lease)).catch(() => {});
    this.expired = undefined;
  }

  private update(): void {
    const sighting = this.watch.sightings.get(this.leaseName);
    const holder = sighting && requesterIn(sighting.lease, this.operator);
    const left = holder ? timeLeft(sighting, this.leaseDuration) : 0;
    clearTimeout(this.timer);
    if (left > 0) this.timer = later(left, () => this.update()).unref();
    this.expired = holder && left <= 0 ? sighting : undefined;

    const before = this.requester;
    this.requester = left > 0 ? holder : undefined;
    if (this.requester !== before) this.onChange();
    this.onFirstNews();
  }
}
