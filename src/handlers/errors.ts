import { milliseconds, unitWarning, type Duration } from "../base/duration.js";

/** Thrown by a handler that should be tried again, such as one that waits for something else. */
export class TemporaryError extends Error {
  override readonly name: string = "TemporaryError";
  /** Milliseconds until the next attempt, or undefined to follow the handler's `backoff`. */
  readonly delay: number | undefined;
  /** @internal What to log if the delay was probably meant as seconds. */
  readonly "~warning": string | undefined;

  constructor(message: string, options?: ErrorOptions & { readonly delay?: Duration }) {
    super(message, options);
    this.delay = options?.delay === undefined ? undefined : milliseconds(options.delay, "delay");
    this["~warning"] = unitWarning(options?.delay, "delay");
  }
}

/** Thrown by a handler that cannot succeed until its `field`, or something that it read, changes. */
export class PermanentError extends Error {
  override readonly name: string = "PermanentError";
}

/** Ends a run as neither success nor failure. The handler runs again after `delay` milliseconds, or on a change. */
export class Waiting extends Error {
  override readonly name: string = "Waiting";

  constructor(
    reason: string,
    readonly delay = 0,
    /** What to store meanwhile. */
    readonly status?: unknown,
  ) {
    super(reason);
  }
}
