import { copyWith, jsonEqual, setOwn } from "../base/json.js";
import type { ObjectMeta, Ref, Stored } from "./object.js";

/** The end of the annotation key under which any crdkit operator keeps its progress. */
export const stateAnnotationSuffix = "/crdkit-state";

/** kubectl keeps a copy of the whole object here, a Secret's data included. */
export const lastAppliedAnnotation = "kubectl.kubernetes.io/last-applied-configuration";

export function objectKey({ namespace, name }: Ref): string {
  return namespace ? `${namespace}/${name}` : name;
}

/** Metadata without what moves on every write, and without any operator's stored state. */
export function contentOfMetadata(metadata: ObjectMeta): ObjectMeta {
  const { resourceVersion, generation, managedFields, annotations, ...content } = metadata;
  const kept: Record<string, string> = {};
  for (const [key, value] of Object.entries(annotations ?? {})) {
    if (!key.endsWith(stateAnnotationSuffix)) setOwn(kept, key, value);
  }
  return Object.keys(kept).length > 0 ? { ...content, annotations: kept } : content;
}

/** The object without its content. */
export function metadataOf({ apiVersion, kind, metadata }: Stored): Stored {
  if (metadata.annotations?.[lastAppliedAnnotation] === undefined) return { apiVersion, kind, metadata };
  const { [lastAppliedAnnotation]: _copy, ...annotations } = metadata.annotations;
  return { apiVersion, kind, metadata: copyWith(metadata, { annotations }) };
}

/** Changes are found by content, so that bookkeeping, ours or another operator's, wakes nobody. */
export function sameContent(a: Stored | undefined, b: Stored | undefined): boolean {
  if (!a || !b) return a === b;
  return jsonEqual(
    { ...a, metadata: contentOfMetadata(a.metadata) },
    { ...b, metadata: contentOfMetadata(b.metadata) },
  );
}

/** Like `sameContent`, whatever their status. */
export function sameExceptStatus(a: Stored | undefined, b: Stored | undefined): boolean {
  const withoutStatus = (object?: Stored): Stored | undefined =>
    object && copyWith(object, { status: undefined });
  return sameContent(withoutStatus(a), withoutStatus(b));
}

export function statusOf(object: Stored | undefined): unknown {
  return (object as { status?: unknown } | undefined)?.status;
}

export function isTerminating({ metadata }: Stored): boolean {
  return metadata.deletionTimestamp !== undefined;
}

/** Negative if resource version `a` is older than `b`. NaN if the server's versions have no order. */
export function compareVersions(a: string, b: string): number {
  if (a === b) return 0;
  if (!/^\d+$/.test(a) || !/^\d+$/.test(b)) return NaN;
  return a.length - b.length || (a < b ? -1 : 1);
}
