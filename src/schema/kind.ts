import type { KubernetesObject } from "./object.js";
import type { Schema } from "./schema.js";

/** All that the runtime knows about one version of one kind. Generated code holds values of this type. */
export interface Descriptor {
  readonly apiVersion: string;
  readonly kind: string;
  readonly plural: string;
  readonly namespaced: boolean;
  /** As the CRD declared it. Before writing, the runtime asks the cluster. */
  readonly statusSubresource?: boolean;
  /** Where the scale subresource keeps its counts, such as `.spec.replicas`. Absent if it has none. */
  readonly replicaPaths?: readonly string[];
  /** Served by Kubernetes itself, whose Go code validates more, and other things, than the schema says. */
  readonly builtIn?: boolean;
  /** The schema of the whole object. */
  readonly schema: Schema;
}

/** The types that the generator emits for a kind. `status` and `builder` are absent if it has no status. */
export interface KindTypes {
  /** The object as it is read. */
  readonly object: KubernetesObject;
  /** The object as it is written: apiVersion, kind and defaulted fields are optional. */
  readonly input: object;
  /** The status as a result writes it. */
  readonly status?: unknown;
  readonly builder?: unknown;
}

/** A generated class, as far as the client and the cache need to know it. */
export interface Kind<T extends KindTypes = KindTypes> {
  readonly apiVersion: T["object"]["apiVersion"];
  readonly kind: T["object"]["kind"];
  readonly plural: string;
  readonly namespaced: boolean;
  /** For crdkit's own use. */
  readonly "~descriptor": Descriptor;
  /** Carries the types; it has no value. */
  readonly "~types"?: T;
}
