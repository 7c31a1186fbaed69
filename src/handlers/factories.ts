import type { Kind, KindTypes } from "../schema/kind.js";
import type { Stored } from "../schema/object.js";
import type { FieldResult, NoExtra, StatusFields, StatusResult } from "../schema/status/result.js";
import type {
  ErrorDetails,
  EventDetails,
  ChangeDetails,
  Context,
  Declared,
  Handled,
  ObjectOf,
  ScheduleDetails,
  Tools,
  UpdateDetails,
} from "./context.js";
import type { CheckedFields, Fields, ValueAt } from "./field-path.js";
import type { CommonOptions, CronOptions, Handler, OptionsOfType } from "./options.js";
import type { FieldsOf, NoWaits, RunReads, RunTools, Waits } from "./run-context.js";

export type Awaitable<Value> = Value | Promise<Value>;
type FactoryType = keyof OptionsOfType<unknown>;

type StatusField<T extends KindTypes> = keyof T["status"] & string;
type Result<T extends KindTypes, Into> = Awaitable<
  Into extends string ? FieldResult<T, Into> : StatusResult<T>
>;

/** A function whose result `R` may hold nothing that the status schema lacks. */
type Returning<T extends KindTypes, Into, Argument, R> = ((context: Argument) => R) &
  (Into extends StatusField<T> ? NoExtra<R, T["status"][Into], `status.${Into}`> : NoExtra<R, T["status"]>);

/** An object on its way out, or in a raw event, may lack its `spec`. */
type Subject<T extends KindTypes, Type> = Type extends "onDelete" | "onEvent"
  ? Stored<T["object"]>
  : Handled<T["object"]>;

type ContextOf<T extends KindTypes, Type, Owns extends Kind, Reads extends Kind> = Type extends
  "onDelete" | "onEvent"
  ? Tools<ObjectOf<Owns>, ObjectOf<Reads>> & { readonly object: Stored<T["object"]> }
  : Context<T["object"], ObjectOf<Owns>, ObjectOf<Reads>>;

type WaitsOf<T extends KindTypes, Type, Readable extends Kind> = Type extends "onEvent"
  ? NoWaits<"onEvent cannot wait, as it runs once for each event: use reconcile">
  : Type extends "daemon"
    ? NoWaits<"a daemon cannot wait: give it a `when`, or put it `after` a handler that waits">
    : Waits<
        FieldsOf<T["object"]> | ("status" extends keyof T ? StatusFields<T["status"]> : never),
        ObjectOf<Readable>
      >;

/** A `RunContext`, but for the object and the waits that this type of handler has. */
type RunContextOf<T extends KindTypes, Type, Owns extends Kind, Reads extends Kind> = RunTools<
  ObjectOf<Owns>,
  ObjectOf<Reads>
> &
  ContextOf<T, Type, Owns, Reads> &
  WaitsOf<T, Type, Owns | Reads>;

type ErrorContextOf<T extends KindTypes, Type, Owns extends Kind, Reads extends Kind> = RunTools<
  ObjectOf<Owns>,
  ObjectOf<Reads>
> &
  ContextOf<T, Type, Owns, Reads> &
  NoWaits<"onError cannot wait, as the run has already failed: wait in the handler"> &
  ErrorDetails;

/** The class, if its children may be recreated; otherwise a sentence for the compiler to show. */
type Recreatable<K extends Kind, Owns extends Kind> = K extends { readonly kind: HoldsData }
  ? `a ${K["kind"]} is never recreated, since that would delete its data`
  : unknown extends Declared<ObjectOf<K>, ObjectOf<Owns>, "owns">
    ? K
    : Declared<ObjectOf<K>, ObjectOf<Owns>, "owns">;
type HoldsData = "PersistentVolumeClaim" | "PersistentVolume" | "Namespace" | "CustomResourceDefinition";

/** A timer with `cron` has options of its own. */
type PlainOptions<T extends KindTypes, Type extends FactoryType, Cron> = Cron extends string
  ? Type extends "timer"
    ? CronOptions<Cron>
    : never
  : CommonOptions & OptionsOfType<Subject<T, Type>>[Type];

type Details<T extends KindTypes, Type, F> = Type extends "onUpdate"
  ? UpdateDetails<F extends string ? ValueAt<T["object"], F> : DeepPartial<T["object"]>>
  : Type extends "onEvent"
    ? EventDetails
    : unknown;

type DeepPartial<Value> = Value extends readonly unknown[]
  ? Value
  : { readonly [Key in keyof Value]?: DeepPartial<Value[Key]> };

/** The options that are typed by the kind. */
interface TypedOptions<
  T extends KindTypes,
  Type,
  Into,
  F,
  Owns extends Kind,
  Reads extends Kind,
  E,
  Elsewhere extends Kind = never,
> {
  /** The status field that the result goes into. Default: the result is an object of fields, or a builder. */
  readonly into?: Into;
  /** The paths whose changes matter. Default: the labels, and all top-level fields but status and metadata. */
  readonly field?: CheckedFields<T["object"], F>;
  /** The kinds of this object's children, for `apply` and `children`. Default: none. */
  readonly owns?: readonly Owns[];
  /** Other kinds that it reads with `get` and `list`. Default: none. */
  readonly reads?: readonly Reads[];
  /** Runs only while this holds. It must be quick, synchronous and free of side effects. Default: always. */
  readonly when?: (
    context: RunReads<ObjectOf<Owns | Elsewhere>, ObjectOf<Reads>> & {
      readonly object: Subject<T, Type>;
    },
  ) => boolean | undefined;
  /** Called after each failure. It may return status fields or a builder, which never counts as success. Default: none. */
  readonly onError?: Returning<T, undefined, ErrorContextOf<T, Type, Owns | Elsewhere, Reads>, E>;
}

/** The options about children that only some handlers have. */
interface ChildKinds<Type, Owns extends Kind, Elsewhere extends Kind, Recreate extends Kind> {
  /** Like `owns`, for children in other namespaces or cluster-scoped ones. Default: none. */
  readonly ownsElsewhere?: Type extends "onEvent"
    ? "onEvent may run before the finalizer is on, so it cannot have `ownsElsewhere`"
    : readonly Elsewhere[];
  /** The owned kinds whose children are deleted and made again when an immutable field must change. Default: none. */
  readonly recreate?: Type extends "onEvent" | "daemon"
    ? "this handler cannot wait for a child to go, so it cannot have `recreate`"
    : readonly Recreatable<Recreate, Owns | Elsewhere>[];
}

type Named<Into> = Into extends string ? unknown : { readonly id: string };

/** `Kind.onCreate` and its siblings. */
export type HandlerFactory<T extends KindTypes, Type extends FactoryType> = <
  const R extends Result<T, Into>,
  const E extends Result<T, undefined>,
  Into extends StatusField<T> | undefined = undefined,
  const F extends Fields = [],
  Owns extends Kind = never,
  Reads extends Kind = never,
  Elsewhere extends Kind = never,
  Recreate extends Kind = never,
  Cron extends string | undefined = undefined,
>(
  options: PlainOptions<T, Type, Cron> &
    TypedOptions<T, Type, Into, F, Owns, Reads, E, Elsewhere> &
    ChildKinds<Type, Owns, Elsewhere, Recreate> &
    Named<Into>,
  fn: Returning<
    T,
    Into,
    RunContextOf<T, Type, Owns | Elsewhere, Reads> &
      Details<T, Type, F> &
      (Cron extends string ? ScheduleDetails : unknown),
    R
  >,
) => Handler;

/** How to change something outside the cluster. Each action must be safe to repeat. */
export interface ExternalActions<C, Observed, Status> {
  /** Called when the thing is observed missing. */
  readonly create: (context: C) => unknown;
  /** Whether the thing matches the object. Default: it always does. */
  readonly upToDate?: (context: C & { readonly observed: Observed } & ChangeDetails) => Awaitable<boolean>;
  /** Called when it is not `upToDate`. */
  readonly update?: (context: C & { readonly observed: Observed }) => unknown;
  /** Called when the object is deleted. Without it the thing is left behind, and no finalizer is added. */
  readonly delete?: (context: C & { readonly observed: Observed }) => unknown;
  /** Asked when the object is deleted. If it holds, the thing is left behind. Default: it never does. */
  readonly retain?: (context: C) => Awaitable<boolean | undefined>;
  /** Gives the handler's result, once the thing is up to date. Default: no result. */
  readonly status?: Status;
}

/** `Kind.external`. */
export type ExternalFactory<T extends KindTypes> = <
  Observed,
  const R extends Result<T, Into>,
  const E extends Result<T, undefined>,
  Into extends StatusField<T> | undefined = undefined,
  const F extends Fields = [],
  Owns extends Kind = never,
  Reads extends Kind = never,
  Elsewhere extends Kind = never,
  Recreate extends Kind = never,
>(
  options: CommonOptions &
    OptionsOfType<unknown>["external"] &
    TypedOptions<T, "external", Into, F, Owns, Reads, E, Elsewhere> &
    ChildKinds<"external", Owns, Elsewhere, Recreate> &
    Named<Into> & {
      /** Looks the thing up. Undefined means that it is missing; a throw never does. */
      readonly observe: (
        context: RunContextOf<T, "external", Owns | Elsewhere, Reads>,
      ) => Awaitable<Observed | undefined>;
    },
  actions: ExternalActions<
    RunContextOf<T, "external", Owns | Elsewhere, Reads>,
    Observed,
    Returning<
      T,
      Into,
      RunContextOf<T, "external", Owns | Elsewhere, Reads> & { readonly observed: Observed },
      R
    >
  >,
) => Handler;
