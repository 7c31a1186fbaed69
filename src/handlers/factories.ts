import type { Kind, KindTypes } from "../schema/kind.js";
import type { Stored } from "../schema/object.js";
import type { FieldResult, NoExtra, StatusResult } from "../schema/status/result.js";
import type {
  ErrorDetails,
  EventDetails,
  Context,
  Handled,
  ObjectOf,
  Tools,
  TrackedReads,
  UpdateDetails,
} from "./context.js";
import type { CheckedFields, Fields, ValueAt } from "./field-path.js";
import type { CommonOptions, Handler, OptionsOfType } from "./options.js";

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

type Details<T extends KindTypes, Type, F> = Type extends "onUpdate"
  ? UpdateDetails<F extends string ? ValueAt<T["object"], F> : DeepPartial<T["object"]>>
  : Type extends "onEvent"
    ? EventDetails
    : unknown;

type DeepPartial<Value> = Value extends readonly unknown[]
  ? Value
  : { readonly [Key in keyof Value]?: DeepPartial<Value[Key]> };

/** The options that are typed by the kind. */
interface TypedOptions<T extends KindTypes, Type, Into, F, Owns extends Kind, Reads extends Kind, E> {
  /** The status field that the result goes into. Default: the result is an object of fields, or a builder. */
  readonly into?: Into;
  /** The paths whose changes matter. Default: the labels, and all top-level fields but status and metadata. */
  readonly field?: CheckedFields<T["object"], F>;
  /** The kinds of this object's children, for `apply` and `children`. Default: none. */
  readonly owns?: readonly Owns[];
  /** Other kinds that it reads with `get`. Default: none. */
  readonly reads?: readonly Reads[];
  /** Runs only while this holds. It must be quick, synchronous and free of side effects. Default: always. */
  readonly when?: (
    context: TrackedReads<ObjectOf<Owns>, ObjectOf<Reads>> & { readonly object: Subject<T, Type> },
  ) => boolean | undefined;
  /** Called after each failure. It may return status fields or a builder, which never counts as success. Default: none. */
  readonly onError?: Returning<T, undefined, ContextOf<T, Type, Owns, Reads> & ErrorDetails, E>;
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
>(
  options: CommonOptions &
    OptionsOfType<Subject<T, Type>>[Type] &
    TypedOptions<T, Type, Into, F, Owns, Reads, E> &
    Named<Into>,
  fn: Returning<T, Into, ContextOf<T, Type, Owns, Reads> & Details<T, Type, F>, R>,
) => Handler;

/** How to change something outside the cluster. Each action must be safe to repeat. */
export interface ExternalActions<C, Observed, Status> {
  /** Called when the thing is observed missing. */
  readonly create: (context: C) => unknown;
  /** Whether the thing matches the object. Default: it always does. */
  readonly upToDate?: (context: C & { readonly observed: Observed }) => Awaitable<boolean>;
  /** Called when it is not `upToDate`. */
  readonly update?: (context: C & { readonly observed: Observed }) => unknown;
  /** Called when the object is deleted. Without it the thing is left behind, and no finalizer is added. */
  readonly delete?: (context: C & { readonly observed: Observed }) => unknown;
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
>(
  options: CommonOptions &
    OptionsOfType<unknown>["external"] &
    TypedOptions<T, "external", Into, F, Owns, Reads, E> &
    Named<Into> & {
      /** Looks the thing up. Undefined means that it is missing; a throw never does. */
      readonly observe: (context: ContextOf<T, "external", Owns, Reads>) => Awaitable<Observed | undefined>;
    },
  actions: ExternalActions<
    ContextOf<T, "external", Owns, Reads>,
    Observed,
    Returning<T, Into, ContextOf<T, "external", Owns, Reads> & { readonly observed: Observed }, R>
  >,
) => Handler;
