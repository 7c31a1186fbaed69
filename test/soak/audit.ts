import { readFileSync } from "node:fs";
import { finalizer, stateKey } from "./subject.js";

const stateOf = ({ metadata }: any) => JSON.parse(metadata.annotations?.[stateKey] ?? "{}");
const readyOf = ({ status }: any) => status?.conditions?.find(({ type }) => type === "Ready");

/** Whether anything that the operator wrote on this version of an object was meant for a namesake. */
export function isMisplaced(object: any): boolean {
  const stamps = [object.status?.a, readyOf(object)?.message, stateOf(object).uid];
  return stamps.some((uid) => uid !== undefined && uid !== object.metadata.uid);
}

export function isStuck({ metadata }: any): boolean {
  return Boolean(metadata.deletionTimestamp && metadata.finalizers.includes(finalizer));
}

/** Whether the garbage collector has yet to delete or orphan its children. */
export function awaitsCollector({ metadata: { finalizers = [] } }: any): boolean {
  return finalizers.includes("orphan") || finalizers.includes("foregroundDeletion");
}

/** Whether a living object lacks any result. `settings` has each ConfigMap's value. */
export function lacksResult(object: any, settings: Map<string, string>): boolean {
  const { metadata, spec, status = {} } = object;
  const complete =
    metadata.finalizers?.includes(finalizer) &&
    status.a === metadata.uid &&
    status.count === spec.size &&
    (!spec.names || status.conditions?.some(({ type }) => type === "Disk")) &&
    status.b === settings.get(spec.ref) &&
    readyOf(object)?.observedGeneration === metadata.generation &&
    stateOf(object).handlers?.["onUpdate/c"]?.old.spec.size === spec.size &&
    // It is absent if the object has not changed since it was first seen.
    (status.c ?? String(spec.size)) === String(spec.size);
  return !metadata.deletionTimestamp && !complete;
}

/** The uids for which something was made and not cleaned up. */
export function provisioned(journal: string): string[] {
  const uids = new Set<string>();
  for (const line of readFileSync(journal, "utf8").trim().split("\n")) {
    if (line.startsWith("+")) uids.add(line.slice(1));
    else uids.delete(line.slice(1));
  }
  return [...uids];
}
