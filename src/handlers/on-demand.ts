import type { Kind, KindTypes } from "../schema/kind.js";
import type { KubernetesObject, Ref, Stored } from "../schema/object.js";
import type { Declared, ObjectOf } from "./context.js";
import type { Scope } from "./scope.js";

/** A class from `Kind.onDemand`, for `reads`, `owns` and `ownsElsewhere`. */
export interface OnDemandClass<T extends KindTypes> extends Kind<{
  object: OnDemand<T["object"]>;
  input: T["input"];
}> {
  new (input: T["input"]): T["object"];
  where(scope: Scope): OnDemandClass<T>;
  optional(): OnDemandClass<T>;
}

/** Names a kind that is declared with `onDemand()`, as in `RunContext<Database, never, OnDemand<Secret>>`. */
export interface OnDemand<Resource extends KubernetesObject> extends KubernetesObject {
  readonly apiVersion: Resource["apiVersion"];
  readonly kind: Resource["kind"];
  /** Carries the type; it has no value. */
  readonly "~whole": Resource;
}

/** What the cache shows of such a kind. */
export type MetadataOf<Resource extends KubernetesObject> = Stored<
  Pick<Resource, "apiVersion" | "kind" | "metadata">
>;

/** What `load` gives. */
export type Whole<Resource> = Resource extends { readonly "~whole": infer Loaded } ? Loaded : Resource;

type OnDemandAmong<Kinds> = Extract<Kinds, { readonly "~whole": unknown }>;

/** A further signature for a read, which goes first, and is there only if some of the kinds are on demand. */
type IfOnDemand<Kinds, Signature> = [OnDemandAmong<Kinds>] extends [never] ? unknown : Signature;

type Among<K extends Kind, Kinds, Option extends string> = K &
  Declared<ObjectOf<K>, OnDemandAmong<Kinds>, Option>;

export type GetMetadata<Kinds> = IfOnDemand<
  Kinds,
  <K extends Kind>(kind: Among<K, Kinds, "reads">, ref: Ref) => MetadataOf<ObjectOf<K>> | undefined
>;

export type ListMetadata<Kinds, Option extends string, Rest extends unknown[]> = IfOnDemand<
  Kinds,
  <K extends Kind>(kind: Among<K, Kinds, Option>, ...rest: Rest) => readonly MetadataOf<ObjectOf<K>>[]
>;
