import type { Duration } from "../base/duration.js";
import type { OptionNames } from "../base/options.js";
import type { Kind } from "../schema/kind.js";
import type { LabelFilter } from "../schema/labels.js";

/** The static method that made a handler. */
export type HandlerType =
  | "onCreate"
  | "onUpdate"
  | "onDelete"
  | "onResume"
  | "onEvent"
  | "reconcile"
  | "timer"
  | "daemon"
  | "external"
  | "onValidate"
  | "onMutate"
  | "onConvert";

/** A handler is a value: it does nothing until it is listed in an operator's `handlers`. */
export interface Handler {
  readonly type: HandlerType;
  readonly id: string;
  readonly kind: Kind;
  /** The status field that its result goes into. */
  readonly into?: string | undefined;
}

/** The options that do not depend on the kind. */
export interface CommonOptions {
  /** Names the handler in logs and stored state; unique per kind and handler type. Default: `into`. */
  readonly id?: string;
  /** Ids that this handler had in earlier releases. It takes over their progress and their children. Default: none. */
  readonly formerIds?: readonly string[];
  /** Only objects with these labels: a value, one of several, `true` (present) or `false` (absent). Default: all. */
  readonly labels?: LabelFilter;
  /** Like `labels`, for annotations. Default: all. */
  readonly annotations?: LabelFilter;
  /** Runs only once these handlers have succeeded. Default: none. */
  readonly after?: readonly Handler[];
  /** How often to try again after a failure. Default: without end. */
  readonly retries?: number;
  /** The wait between attempts: fixed, or doubling from `initial` to `max`. Default: from 1s to 5m. */
  readonly backoff?: Duration | { readonly initial?: Duration; readonly max?: Duration };
  /** How long one attempt may take. Default: 5m. For a daemon, how long it may take to stop. Default: 30s. */
  readonly timeout?: Duration;
  /**
   * After a successful run, deletes the children that this handler applied before but not now. With `"always"`
   * it also deletes them all when its filters stop passing. Default: false.
   */
  readonly prune?: boolean | "always";
  /** At most so many objects run this handler at once. Default: the operator's `concurrency` is the only limit. */
  readonly concurrency?: number;
}

/** The options that only one type of handler has. */
export interface OptionsOfType<Resource> {
  onCreate: {
    /** Does not run while this holds. Default: the `into` field is set, unless it is conditions or has a default. */
    readonly done?: (object: Resource) => boolean;
  };
  onUpdate: unknown;
  onDelete: {
    /** Adds no finalizer, so the handler runs only if the operator is there to see the deletion. Default: false. */
    readonly optional?: boolean;
  };
  onResume: unknown;
  onEvent: unknown;
  reconcile: {
    /** Also runs this long after each success. Default: only on changes. */
    readonly every?: Duration;
  };
  timer: {
    /** The time from the end of one run to the start of the next. Give this or `cron`. */
    readonly every: Duration;
    readonly timeZone?: "`timeZone` goes with `cron`";
    /** Runs only once `field` has been unchanged for this long. Default: 0. */
    readonly idle?: Duration;
    /** The wait before the first run, from when this process first saw the object. Default: 0. */
    readonly initialDelay?: Duration;
  };
  daemon: {
    /** The wait before it starts, from when this process first saw the object. Default: 0. */
    readonly initialDelay?: Duration;
  };
  external: {
    /** How often to look for drift. Default: 5m. */
    readonly every?: Duration;
    /** How long after `create` the thing may still be observed missing without being created again. Default: 0. */
    readonly creationGrace?: Duration;
  };
}

/** The options of a timer that runs at set times. The sentences are what the compiler shows. */
export interface CronOptions<Cron = string> extends Omit<CommonOptions, "prune"> {
  /** The times at which it runs, such as `"30 2 * * *"`. Runs that were missed become one. */
  readonly cron: Cron;
  /** The time zone of `cron`, such as `"Europe/Paris"`. Default: UTC. */
  readonly timeZone?: string;
  /** Runs only once `field` has been unchanged for this long. Default: 0. */
  readonly idle?: Duration;
  readonly every?: "a timer has `every` or `cron`, and not both";
  readonly initialDelay?: "`cron` says when it runs, so it cannot have `initialDelay`";
  readonly prune?: false | "with `cron`, `prune` would delete what the earlier runs made";
}

const commonNames: OptionNames<CommonOptions> = {
  id: true,
  formerIds: true,
  labels: true,
  annotations: true,
  after: true,
  retries: true,
  backoff: true,
  timeout: true,
  prune: true,
  concurrency: true,
};
const typedNames = {
  into: true,
  field: true,
  owns: true,
  ownsElsewhere: true,
  recreate: true,
  reads: true,
  when: true,
  onError: true,
};
const ownNames: { [Type in keyof OptionsOfType<unknown>]: OptionNames<OptionsOfType<unknown>[Type]> } = {
  onCreate: { done: true },
  onUpdate: {},
  onDelete: { optional: true },
  onResume: {},
  onEvent: {},
  reconcile: { every: true },
  timer: { every: true, timeZone: true, idle: true, initialDelay: true },
  daemon: { initialDelay: true },
  external: { every: true, creationGrace: true },
};

export function optionNamesOf(type: keyof OptionsOfType<unknown>): Readonly<Record<string, unknown>> {
  return {
    ...commonNames,
    ...typedNames,
    ...ownNames[type],
    ...(type === "timer" && { cron: true }),
    ...(type === "external" && { observe: true }),
  };
}
