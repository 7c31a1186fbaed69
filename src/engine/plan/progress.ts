import { backoffDelay } from "../../base/backoff.js";
import { ApiError, ConnectionError } from "../../client/errors.js";
import type { Definition } from "../../handlers/definition.js";
import { PermanentError, TemporaryError } from "../../handlers/errors.js";
import { InvalidResultError } from "../../schema/status/operations.js";

/** How a handler's last run for an object ended. It is kept in memory only. */
export interface Progress {
  readonly outcome: "succeeded" | "unfinished" | "retrying" | "failed";
  /** The digest of `field` that the run saw. */
  readonly input: string;
  /** Failures in a row. */
  readonly failures: number;
  /** When it runs again if nothing changes. */
  readonly dueAt: number | undefined;
  /** It failed because the API server was away, so it need not wait once the server is back. */
  readonly outage?: boolean;
}

export function afterFailure(
  handler: Definition,
  { input, attempt }: { readonly input: string; readonly attempt: number },
  error: Error,
  now: number,
): Progress {
  const hopeless = error instanceof PermanentError || error instanceof InvalidResultError;
  const givesUp = hopeless || attempt > handler.retries;
  // Giving up on a delete handler would leave either the object stuck or its clean-up undone.
  if (givesUp && handler.type !== "onDelete") {
    return { outcome: "failed", input, failures: attempt, dueAt: undefined };
  }
  const asked = error instanceof TemporaryError ? error.delay : undefined;
  const delay = asked ?? backoffDelay(attempt, handler.backoff);
  return { outcome: "retrying", input, failures: attempt, dueAt: now + delay, outage: isOutage(error) };
}

export function isOutage(error: unknown): boolean {
  return error instanceof ConnectionError || (error instanceof ApiError && error.code >= 500);
}
