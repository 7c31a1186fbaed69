import type { Logger } from "../base/logger.js";
import { unlessAborted } from "../client/abort.js";
import type { Client } from "../client/client.js";

/** What answering a review needs from the operator. */
export interface Services {
  readonly operator: string;
  readonly client: Client;
  readonly log: Logger;
}

/** A request that no API server would send. The message is the reply, so it never quotes the request. */
export class BadRequestError extends Error {
  constructor(
    message: string,
    readonly code = 400,
  ) {
    super(message);
  }
}

/** Gives `work` most of the API server's patience, so that the reply can still say who was too slow. */
export async function withinTimeout<Result>(
  timeoutSeconds: number,
  work: (signal: AbortSignal) => Result | Promise<Result>,
): Promise<Result> {
  const limit = timeoutSeconds * 900;
  const controller = new AbortController();
  const timer = setTimeout(() => controller.abort(new Error(`it took more than ${limit} ms`)), limit);
  try {
    return await unlessAborted(Promise.resolve(controller.signal).then(work), controller.signal);
  } finally {
    clearTimeout(timer);
  }
}
