/** Names an object that this one depends on, and is deleted with. */
export interface OwnerReference {
  readonly apiVersion: string;
  readonly kind: string;
  readonly name: string;
  readonly uid: string;
  readonly controller?: boolean;
  readonly blockOwnerDeletion?: boolean;
}

/** An object's `metadata`. What the server fills in is optional here; see `Stored`. */
export interface ObjectMeta {
  readonly name?: string;
  readonly generateName?: string;
  readonly namespace?: string;
  readonly uid?: string;
  readonly resourceVersion?: string;
  readonly generation?: number;
  readonly creationTimestamp?: string | null;
  readonly deletionTimestamp?: string;
  readonly deletionGracePeriodSeconds?: number;
  readonly labels?: Readonly<Record<string, string>>;
  readonly annotations?: Readonly<Record<string, string>>;
  readonly finalizers?: readonly string[];
  readonly ownerReferences?: readonly OwnerReference[];
  readonly managedFields?: readonly Readonly<Record<string, unknown>>[];
}

/** The `metadata` of a cluster-scoped kind's objects. */
export interface ClusterMeta extends ObjectMeta {
  readonly namespace?: never;
}

/** An object of any kind, as plain wire JSON. */
export interface KubernetesObject {
  readonly apiVersion: string;
  readonly kind: string;
  readonly metadata: ObjectMeta;
}

/** An object that came from the API server, so it has an identity, and a namespace if its kind does. */
export type Stored<T = KubernetesObject> = T & {
  readonly metadata: {
    readonly name: string;
    readonly uid: string;
    readonly resourceVersion: string;
    readonly creationTimestamp: string;
  } & NamespaceOf<T>;
};

/** An object of no particular kind may have one or not. */
type NamespaceOf<T> = T extends {
  readonly metadata: { readonly namespace?: undefined; readonly name?: unknown };
}
  ? unknown
  : T extends { readonly kind: infer Name }
    ? string extends Name
      ? unknown
      : { readonly namespace: string }
    : unknown;

/** Names one object. An object's `metadata` is a valid reference to it. */
export interface Ref {
  readonly name: string;
  readonly namespace?: string | undefined;
}
