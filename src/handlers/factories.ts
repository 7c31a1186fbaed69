import type { Kind, KindTypes } from "../schema/kind.js";
import type { Stored } from "../schema/object.js";
import type { FieldResult, NoExtra, StatusResult } from "../schema/status/result.js";
import type {
  ErrorDetails,
  EventDetails,
  ChangeDetails,
  Declared,
  Handled,
  ObjectOf,
  ScheduleDetails,
  UpdateDetails,
} from "./context.js";
import type { CheckedFields, Fields, ValueAt } from "./field-path.js";
import type { CommonOptions, Handler, OptionsOfType } from "./options.js";
import type { NoWaits, RunContext, RunReads, RunTools, Waits } from "./run-context.js";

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

type ToolsOf<T extends KindTypes, Type, Owns extends Kind, Reads extends Kind> = RunTools<
  ObjectOf<Owns>,
  ObjectOf<Reads>
> & {
  readonly object: Subject<T, Type>;
};

type ContextOf<T extends KindTypes, Type, Owns extends Kind, Reads extends Kind> = Type extends "onEvent"
  ? ToolsOf<T, Type, Owns, Reads> &
      NoWaits<"onEvent cannot wait, as it runs once for each event: use reconcile">
  : Type extends "daemon"
    ? ToolsOf<T, Type, Owns, Reads> &
        NoWaits<"a daemon cannot wait: give it a `when`, or put it `after` a handler that waits">
    : Type extends "onDelete"
      ? ToolsOf<T, Type, Owns, Reads> & Waits<T["object"], ObjectOf<Owns | Reads>>
      : RunContext<T["object"], ObjectOf<Owns>, ObjectOf<Reads>>;

/** `unknown` if children of these kinds may be recreated; otherwise a sentence for the compiler to show. */
type Recreatable<K extends Kind, Owns extends Kind> = [K] extends [never]
  ? unknown
  : [Extract<K["kind"], HoldsData>] extends [never]
    ? Declared<ObjectOf<K>, ObjectOf<Owns>, "owns">
    : `a ${Extract<K["kind"], HoldsData>} is never recreated, since that would delete its data`;
type HoldsData = "PersistentVolumeClaim" | "PersistentVolume" | "Namespace" | "CustomResourceDefinition";

/** A timer has `every` or `cron`. */
type Timing<Type, Cron> = Type extends "timer"
  ? { readonly cron?: Cron } & (Cron extends string
      ? {
          readonly every?: "a timer has `every` or `cron`, and not both";
          readonly prune?: false | "with `cron`, `prune` would delete what the earlier runs made";
        }
      : { readonly every: unknown })
  : unknown;

type Details<T extends KindTypes, Type, F, Cron> = Type extends "onUpdate"
  ? UpdateDetails<F extends string ? ValueAt<T["object"], F> : DeepPartial<T["object"]>>
  : Type extends "onEvent"
    ? EventDetails
    : Cron extends string
      ? ScheduleDetails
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
    context: RunReads<ObjectOf<Owns | Elsewhere>, ObjectOf<Reads>> & { readonly object: Subject<T, Type> },
  ) => boolean | undefined;
  /** Called after each failure. It may return status fields or a builder, which never counts as success. Default: none. */
  readonly onError?: Returning<T, undefined, ToolsOf<T, Type, Owns | Elsewhere, Reads> & ErrorDetails, E>;
}

/** The options about children that only some handlers have. */
interface ChildKinds<Owns extends Kind, Elsewhere extends Kind, Recreate extends Kind> {
  /** Like `owns`, for children in other namespaces or cluster-scoped ones. Default: none. */
  readonly ownsElsewhere?: readonly Elsewhere[];
  /** The owned kinds whose children are deleted and made again when an immutable field must change. Default: none. */
  readonly recreate?: readonly Recreate[] & NoInfer<Recreatable<Recreate, Owns | Elsewhere>>;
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
  options: CommonOptions &
    OptionsOfType<Subject<T, Type>>[Type] &
    TypedOptions<T, Type, Into, F, Owns, Reads, E, Elsewhere> &
    ChildKinds<Owns, Elsewhere, Recreate> &
    Timing<Type, Cron> &
    Named<Into>,
  fn: Returning<T, Into, ContextOf<T, Type, Owns | Elsewhere, Reads> & Details<T, Type, F, Cron>, R>,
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
    ChildKinds<Owns, Elsewhere, Recreate> &
    Named<Into> & {
      /** Looks the thing up. Undefined means that it is missing; a throw never does. */
      readonly observe: (
        context: ContextOf<T, "external", Owns | Elsewhere, Reads>,
      ) => Awaitable<Observed | undefined>;
    },
  actions: ExternalActions<
    ContextOf<T, "external", Owns | Elsewhere, Reads>,
    Observed,
    Returning<T, Into, ContextOf<T, "external", Owns | Elsewhere, Reads> & { readonly observed: Observed }, R>
  >,
) => Handler;
