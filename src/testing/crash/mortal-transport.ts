import { toError } from "../../base/to-error.js";
import type { BodySink } from "../../client/net/exchange.js";
import { describeTarget, targetOf } from "../../client/paths.js";
import { Transport, type ApiRequest } from "../../client/transport.js";

export interface Write {
  readonly path: string;
  /** Such as `patch widgets/status one`. */
  readonly description: string;
}

/** Says where to crash around a write that is about to be sent, if at all. */
export type Fate = (write: Write) => "before" | "after" | undefined;

/** Questions about rights store nothing, and Events are best effort. */
const incidental = /^(events|selfsubject\w+)$/;

/**
 * A transport whose process can die. From then on nothing is sent and no call returns: a call that failed
 * instead would run `catch` and `finally` blocks, which a real crash does not.
 */
export class MortalTransport extends Transport {
  fate: Fate = () => undefined;
  /** Decides when a watch gets what the server has sent. */
  onEvents = (_resource: string, deliver: () => void): void => deliver();
  onDeath = (): void => {};
  readonly #inFlight = new Set<Promise<unknown>>();
  #dead = false;
  #bury = (): void => {};
  readonly #buried = new Promise<void>((resolve) => (this.#bury = resolve));

  override async request<T>(request: ApiRequest): Promise<T> {
    const [path = ""] = request.path.split("?");
    const { namespace, ...target } = targetOf(request.method, path, false);
    if (incidental.test(target.resource)) return super.request(request);

    const counts = request.method !== "GET" && !this.#dead;
    const crash = counts ? this.fate({ path, description: describeTarget(target) }) : undefined;
    if (crash === "before") this.#die();
    if (this.#dead) return this.#hang();

    const reply = super.request<T>(request);
    const answered = Promise.allSettled([reply]);
    this.#inFlight.add(answered);
    await answered;
    this.#inFlight.delete(answered);
    if (crash === "after") this.#die();
    return this.#dead ? this.#hang() : reply;
  }

  override stream(request: ApiRequest, sink: BodySink): Promise<void> {
    const { resource } = targetOf(request.method, request.path.split("?")[0]!, true);
    const failed = new AbortController();
    const signal = request.signal ? AbortSignal.any([request.signal, failed.signal]) : failed.signal;
    let open = true;
    // What is held when a watch ends is dropped, and comes again when the watch resumes from its last event.
    const deliver = (chunk: Buffer): void => {
      try {
        if (open && !signal.aborted) sink.data(chunk);
      } catch (error) {
        failed.abort(toError(error));
      }
    };
    const data = (chunk: Buffer): void => this.onEvents(resource, () => deliver(chunk));
    return super
      .stream({ ...request, signal }, { opened: () => sink.opened(), data })
      .finally(() => (open = false));
  }

  /** Resolves once the server has answered all that was sent, so that nothing lands later. */
  async quiet(): Promise<void> {
    await Promise.all(this.#inFlight);
  }

  /** Fails the calls that hang, so that their handlers' timeouts do not keep the process alive. */
  bury(): void {
    this.#bury();
  }

  #die(): void {
    this.#dead = true;
    this.onDeath();
  }

  async #hang(): Promise<never> {
    await this.#buried;
    throw new Error("the operator has crashed");
  }
}
