import type { Duration } from "../../base/duration.js";
import type { Logger } from "../../base/logger.js";
import type { EventInput } from "../../handlers/context.js";
import type { Index } from "../../handlers/indices.js";
import type { User } from "../../handlers/webhooks/factories.js";
import type { Kind } from "../../schema/kind.js";
import type { KubernetesObject, Stored } from "../../schema/object.js";
import type { ClientStubs } from "./client-stubs.js";

/** What the handlers find around their object. */
export interface RunHandlersOptions {
  /** What `get`, `list`, `children` and `lookup` can find. Their own handlers do not run. Default: nothing. */
  readonly others?: readonly KubernetesObject[];
  /** The indices that a list of handlers uses. An operator brings its own. Default: none. */
  readonly indices?: readonly Index[];
  /** The kinds declared with `optional()` that the cluster lacks. Default: it has them all. */
  readonly notInstalled?: readonly Kind[];
  /** The methods of `client` that handlers call. Default: each of them throws. */
  readonly client?: ClientStubs;
  /** The time at the start. The handlers' own `Date` is not affected. Default: the real time. */
  readonly now?: Date | string;
  /** Lets this much time pass, with the timers, retries and rechecks that fall due in it. Default: 0. */
  readonly advance?: Duration;
  /** First puts the object through `onMutate` and `onValidate`, and rejects if one denies it. Default: false. */
  readonly admission?: boolean | AdmissionRequest;
  /** Default: nothing is logged. */
  readonly logger?: Logger;
}

/** The write that the admission webhooks are asked about. */
export interface AdmissionRequest {
  /** Makes it an update of this object. Default: it is a creation. */
  readonly old?: KubernetesObject;
  /** Makes it an update through `scale` or `status`, which takes only that part of the object. It needs `old`. */
  readonly subresource?: "scale" | "status";
  /** Default: `test`, in no group. */
  readonly user?: User;
}

/** One failed run of a handler. */
export interface HandlerFailure {
  /** The handler's id. */
  readonly handler: string;
  readonly error: Error;
  /** False if it would be retried. */
  readonly final: boolean;
}

/** How things stand once no handler is due. Handlers are named by their ids. */
export interface RunHandlersResult<Resource> {
  /** With its status, finalizer and stored state. Change it and run it again to test an update or a deletion. */
  readonly object: Stored<Resource>;
  readonly status: Resource["status" & keyof Resource];
  /** Its children, kept ones and those elsewhere included: those applied, and those among `others` that are left. */
  readonly children: readonly Stored[];
  /** The children that were deleted, by `prune` or by the clean-up of `ownsElsewhere`. */
  readonly pruned: readonly Stored[];
  /** Each distinct Event once, as repeats are aggregated in a cluster. */
  readonly events: readonly Required<EventInput>[];
  readonly failures: readonly HandlerFailure[];
  /** The handlers whose last run ended by waiting. */
  readonly waiting: readonly { readonly handler: string; readonly message: string }[];
  /** The handlers whose last run called `requeueAfter`, with its duration in milliseconds. */
  readonly requeued: readonly { readonly handler: string; readonly after: number }[];
  /** The handlers of the object's kind that never ran. The reasons are for people, and their wording may change. */
  readonly skipped: readonly { readonly handler: string; readonly reason: string }[];
  /** What the admission webhooks passed to `warn`. */
  readonly warnings: readonly string[];
}
