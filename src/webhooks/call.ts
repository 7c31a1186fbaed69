import type { Logger } from "../base/logger.js";
import { unlessAborted } from "../client/abort.js";
import type { Client } from "../client/client.js";
import type { Webhook } from "../handlers/webhooks/define.js";
import type { ObjectMeta, Stored } from "../schema/object.js";

/** What answering a review needs from the operator. */
export interface Services {
  readonly operator: string;
  readonly client: Client;
  readonly log: Logger;
  readonly observer?: WebhookObserver;
  /** The object that a write to `/scale` is for. Default: it is read through `client`. */
  readonly stored?: Stored | undefined;
}

/** One review, as metrics and spans describe it. `kind` and `handler` are ours, whatever the request says. */
export interface WebhookCall {
  readonly kind: string;
  readonly type: Webhook["type"];
  readonly handler: string;
  readonly object?: ObjectMeta;
  readonly operation?: string;
  readonly subresource?: string | undefined;
  readonly dryRun?: boolean;
  /** How many are to be converted. */
  readonly objects?: number;
}

export interface Answer {
  /** A failure is one also where the failure policy lets the request pass. */
  readonly outcome: "allowed" | "denied" | "converted" | "failed";
  readonly error?: Error;
  /** The review's `response`, less its uid. */
  readonly response: object;
}

export interface WebhookObserver {
  /** Wraps each call. `answer` never rejects. */
  webhook?: (call: WebhookCall, answer: () => Promise<Answer>) => Promise<Answer>;
}

/** Resolves to the answer's response. */
export async function observed(
  { observer }: Services,
  call: WebhookCall,
  answer: () => Promise<Answer>,
): Promise<object> {
  return (await (observer?.webhook?.(call, answer) ?? answer())).response;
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
