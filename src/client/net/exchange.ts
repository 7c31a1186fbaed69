import type { IncomingHttpHeaders } from "node:http";
import { onAbort } from "../abort.js";
import { ReplyTooLargeError } from "../errors.js";
import type { ExactRequest } from "../request.js";
import { UnsentError, type Connection, type Flow, type Outgoing, type Receiver } from "./connection.js";
import type { ConnectionPool, Waiter } from "./pool.js";

/** Takes the body of a successful reply as it arrives. If either method throws, the request ends with that error. */
export interface BodySink {
  opened(flow?: Flow): void;
  data(chunk: Buffer): void;
}

export interface ExchangeOptions {
  /** In milliseconds, for the whole exchange; with a sink, from when the reply begins. */
  readonly timeout: number;
  readonly signal: AbortSignal | undefined;
  readonly sink: BodySink | undefined;
  readonly size?: ExactRequest["size"] | undefined;
  /** Runs in the same tick as the sending, and may throw to prevent it. */
  readonly beforeSend: (() => void) | undefined;
}

export interface Reply {
  readonly code: number;
  readonly headers: IncomingHttpHeaders;
  /** Empty if a sink took it. */
  readonly body: string;
}

export interface NoReply {
  readonly code: 0;
  /** `unsent`: the server refused to start on it. `unanswered`: the connection broke before any reply. */
  readonly stage: "connecting" | "unsent" | "unanswered" | "answering" | "timeout";
  readonly error: Error;
}

/** A stream may last long, but must begin sooner. */
const openTimeout = 60_000;
/** Node fires a longer timer at once. */
const longestTimer = 2 ** 31 - 1;

/** One attempt at one request. It rejects only with what the caller's own signal or callbacks threw. */
export function exchange(
  pool: ConnectionPool,
  request: Outgoing,
  options: ExchangeOptions,
): Promise<Reply | NoReply> {
  return new Promise((resolve, reject) => {
    options.signal?.throwIfAborted();
    pool.enqueue(new Exchange(pool, request, options, resolve, reject));
  });
}

/** A name with several addresses fails with an error for each, and no message of its own. */
export function explain(error: Error): string {
  return error instanceof AggregateError ? (error.errors as Error[]).map(explain).join(", ") : error.message;
}

class Exchange implements Waiter, Receiver {
  readonly #pool: ConnectionPool;
  readonly #request: Outgoing;
  readonly #options: ExchangeOptions;
  readonly #resolve: (outcome: Reply | NoReply) => void;
  readonly #reject: (error: unknown) => void;
  readonly #stopListening: () => void;
  readonly #chunks: Buffer[] = [];
  /** This, not the socket, is what keeps the process alive during a request. */
  #timer: NodeJS.Timeout;
  #cancel: (() => void) | undefined;
  #sink: BodySink | undefined;
  #code = 0;
  #headers: IncomingHttpHeaders | undefined;
  #settled = false;

  constructor(
    pool: ConnectionPool,
    request: Outgoing,
    options: ExchangeOptions,
    resolve: (outcome: Reply | NoReply) => void,
    reject: (error: unknown) => void,
  ) {
    this.#pool = pool;
    this.#request = request;
    this.#options = options;
    this.#resolve = resolve;
    this.#reject = reject;
    this.#timer = this.#deadline(options.sink ? Math.min(options.timeout, openTimeout) : options.timeout);
    this.#stopListening = onAbort(options.signal, () => this.#abandon(options.signal?.reason));
  }

  start(connection: Connection): void {
    try {
      this.#options.beforeSend?.();
      if (!this.#settled) this.#cancel = connection.send(this.#request, this);
    } catch (error) {
      if (error instanceof UnsentError) this.fail(error);
      else this.#abandon(error);
    }
  }

  head(code: number, headers: IncomingHttpHeaders, flow: Flow): void {
    this.#code = code;
    this.#headers = headers;
    const { sink, timeout } = this.#options;
    if (sink === undefined || code >= 300 || this.#settled) return;
    this.#sink = sink;
    clearTimeout(this.#timer);
    this.#timer = this.#deadline(timeout);
    try {
      sink.opened(flow);
    } catch (error) {
      this.#abandon(error);
    }
  }

  data(chunk: Buffer): void {
    if (this.#settled) return;
    const { size } = this.#options;
    if (size && (size.bytes += chunk.length) > size.most)
      return this.#abandon(new ReplyTooLargeError(`the reply is larger than ${size.most} bytes`));
    if (this.#sink === undefined) return void this.#chunks.push(chunk);
    try {
      this.#sink.data(chunk);
    } catch (error) {
      this.#abandon(error);
    }
  }

  end(): void {
    this.#settle();
    const body = this.#chunks.length === 1 ? this.#chunks[0]! : Buffer.concat(this.#chunks);
    this.#resolve({ code: this.#code, headers: this.#headers!, body: body.toString() });
  }

  fail(error: Error): void {
    this.#settle();
    this.#resolve({ code: 0, stage: error instanceof UnsentError ? "unsent" : this.#stage(), error });
  }

  #stage(): NoReply["stage"] {
    if (this.#cancel === undefined) return "connecting";
    return this.#code === 0 ? "unanswered" : "answering";
  }

  #deadline(timeout: number): NodeJS.Timeout {
    return setTimeout(
      () => {
        this.#resolve({ code: 0, stage: "timeout", error: new Error(`no reply within ${timeout / 1000} s`) });
        this.#stop();
      },
      Math.min(timeout, longestTimer),
    );
  }

  #abandon(reason: unknown): void {
    this.#reject(reason);
    this.#stop();
  }

  #stop(): void {
    this.#settle();
    this.#pool.withdraw(this);
    this.#cancel?.();
  }

  #settle(): void {
    this.#settled = true;
    clearTimeout(this.#timer);
    this.#stopListening();
  }
}
