import type { Duration } from "../base/duration.js";
import type { Logger } from "../base/logger.js";
import type { Client } from "../client/client.js";
import type { Kind } from "../schema/kind.js";
import type { KubernetesObject, Ref, Stored } from "../schema/object.js";
import type { Index } from "./indices.js";

/** The objects of a class. */
export type ObjectOf<K extends Kind> = NonNullable<K["~types"]>["object"];

/** An object as handlers get it: it has a name and a uid, and a `spec` if its kind has one. */
export type Handled<Resource> = Stored<Resource> &
  ("spec" extends keyof Resource ? { readonly spec: NonNullable<Resource["spec"]> } : unknown);

type Identity<Resource> = Resource extends KubernetesObject
  ? `${Resource["apiVersion"]} ${Resource["kind"]}`
  : never;

/** `unknown` if the handler declared the kind; otherwise a sentence for the compiler to show. */
export type Declared<Resource extends KubernetesObject, Kinds, Option extends string> = [
  Identity<Resource>,
] extends [Identity<Kinds>]
  ? unknown
  : `${Resource["kind"]} is not declared: add it to this handler's ${Option}`;

/**
 * Synchronous reads from the cache. When the answer to one changes, a miss included, the handler that
 * asked is looked at again.
 */
export interface TrackedReads<Owns = never, Reads = never> {
  /** The objects that an index files under `key`, ordered by namespace and name. */
  readonly lookup: <Found>(index: Index<Found>, key: string) => readonly Handled<Found>[];
  /** The objects of a kind in `owns` whose controller is this object, ordered by namespace and name. */
  readonly children: <K extends Kind>(
    kind: K & Declared<ObjectOf<K>, Owns, "owns">,
  ) => readonly Stored<ObjectOf<K>>[];
  /** One object of a kind in `reads` or `owns`. The namespace defaults to this object's, if it has one. */
  readonly get: <K extends Kind>(
    kind: K & Declared<ObjectOf<K>, Owns | Reads, "reads">,
    ref: Ref,
  ) => Stored<ObjectOf<K>> | undefined;
  /** Has no value. It keeps a context from being passed to a function that needs more kinds. */
  readonly "~declared"?: (owned: Owns, readable: Owns | Reads) => void;
}

/** A Kubernetes Event about the handled object. */
export interface EventInput {
  /** Default: `"Normal"`. */
  readonly type?: "Normal" | "Warning";
  /** One word in UpperCamelCase. */
  readonly reason: string;
  readonly message: string;
}

/** All of a context but its `object`. */
export interface Tools<Owns = never, Reads = never> extends TrackedReads<Owns, Reads> {
  /** Its lines name the handler and the object. */
  readonly log: Logger;
  /** Aborts when the handler times out, the object goes, or this replica stops handling it. */
  readonly signal: AbortSignal;
  /** 1, and one more for each failure in a row. */
  readonly attempt: number;
  readonly client: Client;
  /** Memory that this object's handlers share. It lasts as long as the object and the process. */
  readonly memo: Map<unknown, unknown>;
  /** Posts a Kubernetes Event. Best effort: it never throws, and repeats are aggregated. */
  readonly event: (event: EventInput) => void;
  /** Runs `fn` unless it already succeeded in an earlier attempt of this handler. */
  readonly step: (id: string, fn: () => unknown) => Promise<void>;
  /** Runs this handler again after a while. A one-off handler that calls it is not yet done. */
  readonly requeueAfter: (duration: Duration) => void;
  /** Re-evaluates another object's filters and reruns its `reconcile` and `external` handlers. */
  readonly trigger: (kind: Kind, ref: Ref) => void;
  /**
   * Makes `child`, of a kind in `owns`, exist as described, with this object as its controller.
   * Resolves to the live child, and sends nothing when neither side changed. Always await it.
   */
  readonly apply: <Child extends KubernetesObject>(
    child: Child & Declared<Child, Owns, "owns">,
  ) => Promise<Stored<Child>>;
}

/**
 * What a handler is called with. To type a function of your own, name the classes:
 * `Context<WebApp, Deployment | Service, Secret>`.
 */
export interface Context<Resource = KubernetesObject, Owns = never, Reads = never> extends Tools<
  Owns,
  Reads
> {
  /** The latest object, with the results of earlier handlers. It is shared: never change it. */
  readonly object: Handled<Resource>;
}

/** One difference between the old and the new value of a watched field. */
export interface Change {
  readonly op: "add" | "change" | "remove";
  /** From the object's root, such as `spec.replicas`. A list changes as a whole. */
  readonly path: string;
  readonly old: unknown;
  readonly new: unknown;
}

/** What an `onUpdate` handler gets beside its context. */
export interface UpdateDetails<Old> {
  /**
   * The field's value when this handler last saw it; for several fields, an object that holds just them.
   * Undefined if it was absent, too large to keep, or part of a Secret.
   */
  readonly old: Old | undefined;
  /** What changed. Where the old value was not kept, each watched field is listed as changed. */
  readonly diff: readonly Change[];
}

/** What a timer with `cron` gets beside its context. */
export interface ScheduleDetails {
  /** The time that this run stands for. Retries get the same one, so it serves to name a Job. */
  readonly scheduledTime: Date;
}

/** What the `upToDate` of an `external` handler gets beside its context. */
export interface ChangeDetails {
  /**
   * For what cannot be read back, such as a password: whether `field` or a tracked read has changed since the
   * last `create` or `update`, across restarts too. True if there is no record of one.
   */
  readonly changed: boolean;
}

/** What an `onEvent` handler gets beside its context. */
export interface EventDetails {
  /** Objects found by a list arrive as `"ADDED"`. */
  readonly type: "ADDED" | "MODIFIED" | "DELETED";
}

/** What `onError` gets beside its context. */
export interface ErrorDetails {
  readonly error: Error;
  /** True if the handler will not be tried again until something changes. */
  readonly final: boolean;
}
