import type { Descriptor } from "../../schema/kind.js";

/** Built-in kinds do not declare their scale subresource. All that have one keep the count in the same place. */
const scalableBuiltIns = ["Deployment", "ReplicaSet", "ReplicationController", "StatefulSet"];

/** Besides `status`, these are the subresources whose requests carry the whole object. */
const otherUpdates: ReadonlyMap<string, readonly string[]> = new Map([
  ["CertificateSigningRequest", ["approval"]],
  ["Namespace", ["finalize"]],
  ["Pod", ["ephemeralcontainers", "resize"]],
]);

/** The field that a write to `/scale` sets. Undefined if the kind has no such subresource. */
export function replicasPath({ builtIn, kind, replicaPaths }: Descriptor): string[] | undefined {
  if (builtIn) return scalableBuiltIns.includes(kind) ? ["spec", "replicas"] : undefined;
  const path = replicaPaths?.find((text) => text.startsWith(".spec."));
  return path?.split(".").slice(1);
}

/** The subresources through which an object of the kind can be updated. */
export function subresourcesOf(descriptor: Descriptor): string[] {
  return [
    ...(replicasPath(descriptor) ? ["scale"] : []),
    ...(descriptor.statusSubresource ? ["status"] : []),
    ...((descriptor.builtIn && otherUpdates.get(descriptor.kind)) || []),
  ];
}
