import type { Duration } from "../base/duration.js";
import type { Kind } from "../schema/kind.js";
import type { LabelFilter } from "../schema/labels.js";
import type { KubernetesObject, Ref, Stored } from "../schema/object.js";
import type { StatusFields } from "../schema/status/result.js";
import type { Context, Declared, ObjectOf, Tools, TrackedReads } from "./context.js";
import type { GetMetadata, ListMetadata, Whole } from "./on-demand.js";

/** Which objects `list` gives. */
export interface ListFilter {
  /** Default: all. */
  readonly labels?: LabelFilter;
  /** `"*"` stands for all that are watched. Default: this object's, or all if it has none. */
  readonly namespace?: string;
}

/** How a run waits. */
export interface WaitOptions<Fields = never> {
  /** Also runs again after this long, for what no watch shows. Default: only on changes. */
  readonly recheck?: Duration;
  /** Status fields or a builder to store meanwhile. They never make an `onCreate` done. Default: none. */
  readonly status?: Fields | { readonly [Symbol.toStringTag]: "StatusBuilder" };
}

/** How a child lives. */
export interface ChildOptions {
  /** Creates it if the server has none, and never changes its content. Default: false. */
  readonly once?: boolean;
  /** It outlives its parent, is never pruned, and goes back to a later parent of the same name. Default: false. */
  readonly keep?: boolean;
  /** Whether to take over an object that exists and is nobody's. Default: true for `owns`, false for `ownsElsewhere`. */
  readonly adopt?: boolean;
}

/** All synchronous tracked reads. Of a kind that is declared with `onDemand()` they give only the metadata. */
export interface RunReads<Owns = never, Reads = never> extends TrackedReads<Owns, Reads> {
  /** One object of a kind in `reads` or `owns`. The namespace defaults to this object's, if it has one. */
  readonly get: GetMetadata<Owns | Reads> & TrackedReads<Owns, Reads>["get"];
  /** The objects of a kind in `owns` that belong to this object, ordered by namespace and name. */
  readonly children: ListMetadata<Owns, "owns", []> & TrackedReads<Owns, Reads>["children"];
  /** The objects of a declared kind, ordered by namespace and name. */
  readonly list: ListMetadata<Owns | Reads, "reads", [filter?: ListFilter]> &
    (<K extends Kind>(
      kind: K & Declared<ObjectOf<K>, Owns | Reads, "reads">,
      filter?: ListFilter,
    ) => readonly Stored<ObjectOf<K>>[]);
  /** Whether the cluster serves a kind that is declared with `optional()`. */
  readonly installed: <K extends Kind>(kind: K & Declared<ObjectOf<K>, Owns | Reads, "reads">) => boolean;
}

/** What every handler gets beside its `object`. */
export interface RunTools<Owns = never, Reads = never>
  extends Omit<Tools<Owns, Reads>, "get" | "children">, RunReads<Owns, Reads> {
  /** Like `get`, but it gives the whole object of a kind that is declared with `onDemand()` too. Always await it. */
  readonly load: <K extends Kind>(
    kind: K & Declared<ObjectOf<K>, Owns | Reads, "reads">,
    ref: Ref,
  ) => Promise<Stored<Whole<ObjectOf<K>>> | undefined>;
  /** Why it runs, for people to read: `spec.size changed`, `Secret shop/db changed`, `retry 3`, `start`. */
  readonly cause: string;
  /** True under `crdkit plan`, where writes to the cluster are not stored, but calls to other services are real. */
  readonly dryRun: boolean;
  /**
   * Makes `child`, of a kind in `owns` or `ownsElsewhere`, exist as described and belong to this object.
   * Resolves to the live child, and sends nothing when neither side changed. Always await it.
   */
  readonly apply: Tools<Owns, Reads>["apply"] &
    (<Child extends KubernetesObject>(
      child: Child & Declared<Child, Owns, "owns">,
      options: ChildOptions | undefined,
    ) => Promise<Stored<Child>>);
}

type Awaits<Value> = [Extract<Value, PromiseLike<unknown>>] extends [never]
  ? unknown
  : "this is a promise, which is never missing: await it first";

/** `Awaits` has no answer for a type parameter, whose constraint can still show that it is no promise. */
type NoPromise = ((object | string | number | boolean) & { readonly then?: undefined }) | null | undefined;

/** Some fields of an object's status. */
export type FieldsOf<Resource> = {
  [Key in keyof Resource]-?: Key extends "status" ? StatusFields<NonNullable<Resource[Key]>> : never;
}[keyof Resource];

/** Waiting ends the run, as neither success nor failure. It runs again when `field` or something that it read changes. */
export interface Waits<Fields = never, Readable = never> {
  /** Returns `value`, unless that is undefined, null or false. Then it waits for what `message` names. */
  readonly waitFor: <Value>(
    value: Value & (Awaits<Value> | NoPromise),
    message: string,
    options?: WaitOptions<Fields>,
  ) => Exclude<Value, undefined | null | false>;
  /** Waits until each object is ready, as `readiness` judges. One that has failed fails the handler until it changes. */
  readonly waitUntilReady: <const Objects extends readonly unknown[]>(
    ...objects: {
      readonly [I in keyof Objects]: Objects[I] &
        (Objects[I] extends KubernetesObject
          ? Declared<Objects[I], Readable, "reads">
          : Objects[I] extends PromiseLike<unknown>
            ? Awaits<Objects[I]>
            : Objects[I] extends readonly unknown[]
              ? "this is a list: spread it"
              : "this may be missing: pass it through waitFor first");
    }
  ) => void;
}

/** For where waiting makes no sense. The parameters' type is the sentence that the compiler shows. */
export interface NoWaits<Why extends string> {
  readonly waitFor: (value: Why, ...rest: never[]) => never;
  readonly waitUntilReady: (object: Why, ...rest: never[]) => never;
}

/**
 * What a handler is called with: a `Context`, and more. To type a function of your own, name the classes:
 * `RunContext<Database, StatefulSet | Secret, ConfigMap>`.
 */
export interface RunContext<Resource = KubernetesObject, Owns = never, Reads = never>
  extends RunTools<Owns, Reads>, Waits<FieldsOf<Resource>, Owns | Reads> {
  /** The latest object, with the results of earlier handlers. It is shared: never change it. */
  readonly object: Context<Resource>["object"];
}
