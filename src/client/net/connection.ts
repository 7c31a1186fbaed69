import type { IncomingHttpHeaders, OutgoingHttpHeaders } from "node:http";

export interface Outgoing {
  readonly method: string;
  /** With its query. */
  readonly path: string;
  readonly headers: OutgoingHttpHeaders;
  readonly body: string | Buffer | undefined;
}

/** Holds a reply's body back, and lets it go on. */
export interface Flow {
  pause(): void;
  resume(): void;
}

/** Gets `head`, then any `data`, then `end`; `fail` may take over at any point. */
export interface Receiver {
  head(code: number, headers: IncomingHttpHeaders, flow: Flow): void;
  data(chunk: Buffer): void;
  end(): void;
  fail(error: Error): void;
}

/** One socket to the API server. It never keeps the process alive by itself. */
export interface Connection {
  readonly multiplexed: boolean;
  /** How many requests are under way. */
  readonly active: number;
  /** How many it can carry at once; 0 once it has closed or is about to. */
  readonly capacity: number;
  /** Called whenever `active` or `capacity` falls. */
  onChange: () => void;
  /** Starts writing at once, and returns a function that cancels the request. */
  send(request: Outgoing, receiver: Receiver): () => void;
  destroy(reason: Error): void;
}

/** The server has not acted on the request, so even a write can be sent again. */
export class UnsentError extends Error {}

/** Shorter than the API server's 90 s, so that we do not send on a connection as it closes. */
export const idleTimeout = 60_000;
