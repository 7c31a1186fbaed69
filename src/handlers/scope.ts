import type { Kind } from "../schema/kind.js";
import { matchesLabels, type LabelFilter } from "../schema/labels.js";
import type { KubernetesObject } from "../schema/object.js";
import { checkNamespaces, matchesNamespace } from "./namespaces.js";

/** The part of a kind that `Kind.where` selects. */
export interface Scope {
  /** Only objects with these labels. Default: all. */
  readonly labels?: LabelFilter;
  /** Only objects in these namespaces (names or globs), which replace the operator's. Default: the operator's. */
  readonly namespaces?: readonly string[];
}

export function scopeOf(kind: Kind): Scope {
  return (kind as { readonly "~scope"?: Scope })["~scope"] ?? {};
}

/** Whether the class came from `Kind.optional`. */
export function isOptional(kind: Kind): boolean {
  return (kind as { readonly "~optional"?: boolean })["~optional"] ?? false;
}

/** Whether the class came from `Kind.onDemand`. */
export function isOnDemand(kind: Kind): boolean {
  return (kind as { readonly "~onDemand"?: boolean })["~onDemand"] ?? false;
}

/** Labels add up; namespaces are replaced. */
export function narrow(scope: Scope, { labels, namespaces }: Scope): Scope {
  if (namespaces) checkNamespaces(namespaces, "namespaces");
  return {
    ...scope,
    ...(labels && { labels: { ...scope.labels, ...labels } }),
    ...(namespaces && { namespaces }),
  };
}

export function inScope({ labels, namespaces }: Scope, { metadata }: KubernetesObject): boolean {
  if (labels && !matchesLabels(labels, metadata.labels)) return false;
  return !namespaces || metadata.namespace === undefined || matchesNamespace(namespaces, metadata.namespace);
}

/** Classes, scoped classes and objects of one kind and version all have the same id. */
export function kindId({ apiVersion, kind }: Pick<Kind, "apiVersion" | "kind">): string {
  return `${apiVersion}/${kind}`;
}

export function isKind(value: unknown): value is Kind {
  return typeof value === "function" && "~descriptor" in value;
}
