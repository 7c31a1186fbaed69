// For a write to `/scale`, the API server sends webhooks a Scale, which has the count and not even the labels.
// Handlers get the whole object in its place, so that one rule holds however the count is changed.
import { valueAt } from "../base/json.js";
import { replicasPath } from "../handlers/webhooks/subresources.js";
import type { Kind } from "../schema/kind.js";
import { applyMergePatch } from "../schema/merge-patch.js";
import type { KubernetesObject } from "../schema/object.js";
import type { Edit } from "./json-patch.js";

export const scaleKind = { apiVersion: "autoscaling/v1", kind: "Scale" };

/** The object as the write of `scale` would leave it. */
export function scaled<Resource extends KubernetesObject>(
  kind: Kind,
  object: Resource,
  scale: KubernetesObject,
): Resource {
  // A Scale leaves out a count of zero.
  const count = valueAt(scale, ["spec", "replicas"]) ?? 0;
  const patch = pathIn(kind).reduceRight((value, key) => ({ [key]: value }), count);
  return applyMergePatch(structuredClone(object), patch) as Resource;
}

export function scaleOf(kind: Kind, object: KubernetesObject): KubernetesObject {
  const { name, namespace, uid } = object.metadata;
  const spec = { replicas: valueAt(object, pathIn(kind)) };
  return { ...scaleKind, metadata: { name, namespace, uid }, spec } as KubernetesObject;
}

/** What a mutation's edits to the object do to the Scale. It has no room for any but the count's. */
export function scaleEdits(kind: Kind, edits: readonly Edit[]): Edit[] {
  const path = pathIn(kind);
  const edit = edits.find((candidate) => candidate.path.every((step, depth) => step === path[depth]));
  const replicas = edit && valueAt(edit.value, path.slice(edit.path.length));
  return replicas === undefined ? [] : [{ op: "add", path: ["spec"], value: { replicas } }];
}

function pathIn(kind: Kind): string[] {
  const path = replicasPath(kind["~descriptor"]);
  if (!path) throw new TypeError(`${kind.kind} has no scale subresource.`);
  return path;
}
