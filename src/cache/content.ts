import { jsonEqual, setOwn } from "../base/json.js";
import type { ObjectMeta, Ref, Stored } from "../schema/object.js";

/** The end of the annotation key under which any crdkit operator keeps its progress. */
export const stateAnnotationSuffix = "/crdkit-state";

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

/** Changes are found by content, so that bookkeeping, ours or another operator's, wakes nobody. */
export function sameContent(a: Stored | undefined, b: Stored | undefined): boolean {
  if (!a || !b) return a === b;
  return jsonEqual(
    { ...a, metadata: contentOfMetadata(a.metadata) },
    { ...b, metadata: contentOfMetadata(b.metadata) },
  );
}

/** Negative if `a` is older than `b`. NaN if the server's resource versions have no order. */
export function compareVersions(a: Stored, b: Stored): number {
  const [x, y] = [a.metadata.resourceVersion, b.metadata.resourceVersion];
  if (x === y) return 0;
  if (!/^\d+$/.test(x) || !/^\d+$/.test(y)) return NaN;
  return x.length - y.length || (x < y ? -1 : 1);
}
