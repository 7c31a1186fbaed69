import { isRecord, own, parseJson } from "../../base/json.js";
import type { Positions } from "../../cache/watches.js";
import type { Lease } from "./leases.js";

/** Leaves room for others' annotations. Without the positions, the next leader just lists everything again. */
const longestText = 64 * 1024;

/** Adds to a Lease that is being given up how far the leader's caches had got. This is a stored format. */
export function withPositions(lease: Lease, operator: string, positions: Positions): Lease {
  const text = JSON.stringify({ version: 1, renewTime: lease.spec?.renewTime, positions });
  if (text.length > longestText) return lease;
  const annotations = { ...lease.metadata.annotations, [annotationOf(operator)]: text };
  return { ...lease, metadata: { ...lease.metadata, annotations } };
}

/** Empty unless the Lease is as that leader left it: a later one, of any release, has changed `renewTime`. */
export function positionsIn(lease: Lease | undefined, operator: string): Positions {
  const stored = parseJson(own(lease?.metadata.annotations, annotationOf(operator)) ?? "");
  if (!isRecord(stored) || stored.version !== 1 || !isRecord(stored.positions)) return {};
  const isText = Object.values(stored.positions).every((version) => typeof version === "string");
  return isText && stored.renewTime === lease?.spec?.renewTime ? (stored.positions as Positions) : {};
}

function annotationOf(operator: string): string {
  return `${operator}/crdkit-hand-over`;
}
