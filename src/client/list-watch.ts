import { backoffDelay } from "../base/backoff.js";
import { isRecord, valueAt } from "../base/json.js";
import type { Descriptor } from "../schema/kind.js";
import type { Stored } from "../schema/object.js";
import { pause } from "./abort.js";
import { apiError, ApiError, ConnectionError } from "./errors.js";
import { LineSplitter } from "./lines.js";
import { isStored, listPages, selectors, withKind, type Selection } from "./list.js";
import { describeTarget, resourcePath } from "./paths.js";
import { parseJson } from "./reply.js";
import type { Transport } from "./transport.js";

export type WatchEventType = "ADDED" | "MODIFIED" | "DELETED";

export interface ListWatchSink {
  /** A list begins. If an earlier one did not end, its pages are not a whole snapshot. */
  listStarted(): void;
  /** One page. */
  listed(objects: Stored[]): void;
  /** Whatever the pages since `listStarted` did not hold is gone. */
  listEnded(): void;
  event(type: WatchEventType, object: Stored): void;
  /** A watch is open. */
  watching(): void;
  /** It will try again by itself. */
  failed(error: Error): void;
}

type State =
  | { readonly step: "list" }
  | { readonly step: "watch" }
  | { readonly step: "wait"; readonly then: "list" | "watch"; readonly atLeast: number };

/** The cap is low so that work resumes within seconds of a server's return. */
const backoff = { initial: 100, max: 2000 };
/** Several times the largest object that etcd stores. */
const longestLine = 16 * 1024 * 1024;
const shortestWatchSeconds = 300;
/** A watch that ends sooner, having brought nothing, did not work. */
const healthyAfter = 2000;

/** Keeps `sink` up to date with the selected objects until the signal aborts or the transport closes. Never rejects. */
export async function listWatch(
  transport: Transport,
  descriptor: Descriptor,
  selection: Selection & { readonly signal: AbortSignal },
  sink: ListWatchSink,
): Promise<void> {
  await new ListWatch(transport, descriptor, selection, sink).run();
}

class ListWatch {
  readonly #transport: Transport;
  readonly #descriptor: Descriptor;
  readonly #selection: Selection;
  readonly #sink: ListWatchSink;
  /** Where the next watch starts. */
  #resourceVersion = "";
  /** Attempts since a watch last worked. */
  #setbacks = 0;
  /** Whether the next watch starts from a list that was just made. */
  #justListed = false;
  /** An event was skipped, so one object may be out of date until the next list. */
  #missedEvent = false;

  constructor(transport: Transport, descriptor: Descriptor, selection: Selection, sink: ListWatchSink) {
    this.#transport = transport;
    this.#descriptor = descriptor;
    this.#selection = selection;
    this.#sink = sink;
  }

  async run(): Promise<void> {
    let state: State = { step: "list" };
    while (!this.#stopped()) {
      const current: State = state;
      state = await this.#advance(current).catch((error: unknown) => this.#recover(current, error));
    }
  }

  #stopped(): boolean {
    return this.#selection.signal?.aborted === true || this.#transport.closed;
  }

  async #advance(state: State): Promise<State> {
    switch (state.step) {
      case "list":
        await this.#list();
        return { step: "watch" };
      case "watch": {
        await this.#watch();
        const next = this.#missedEvent ? "list" : "watch";
        return this.#setbacks === 0 ? { step: next } : { step: "wait", then: next, atLeast: 0 };
      }
      case "wait": {
        const delay = backoffDelay(Math.max(this.#setbacks, 1), backoff);
        await pause(Math.max(delay, state.atLeast), this.#selection.signal);
        return { step: state.then };
      }
    }
  }

  #recover(state: State, error: unknown): State {
    if (this.#stopped()) return state;
    const refusal = error instanceof ApiError ? error : undefined;
    // The server forgets old versions as a matter of course. Only one that it has just given us is a fault.
    if (state.step === "watch" && refusal?.code === 410 && !this.#justListed) return { step: "list" };

    this.#report(error);
    const mustList = state.step === "list" || this.#missedEvent || (refusal && cannotResume(refusal));
    const atLeast = Math.min(refusal?.status.details?.retryAfterSeconds ?? 0, 60) * 1000;
    return { step: "wait", then: mustList ? "list" : "watch", atLeast };
  }

  async #list(): Promise<void> {
    this.#sink.listStarted();
    try {
      this.#resourceVersion = await listPages(this.#transport, this.#descriptor, this.#selection, (objects) =>
        this.#sink.listed(objects),
      );
      this.#sink.listEnded();
    } catch (error) {
      this.#setbacks++;
      throw error;
    }
    this.#justListed = true;
    this.#missedEvent = false;
  }

  async #watch(): Promise<void> {
    // Spread out, so that watches which began together do not all end together.
    const timeoutSeconds = Math.round(shortestWatchSeconds * (1 + Math.random()));
    const from = this.#resourceVersion;
    const lines = new LineSplitter(longestLine);
    let openedAt = Infinity;
    try {
      await this.#transport.stream(
        {
          method: "GET",
          path: resourcePath(this.#descriptor, { namespace: this.#selection.namespace }),
          query: {
            ...selectors(this.#selection),
            watch: true,
            allowWatchBookmarks: true,
            resourceVersion: from,
            timeoutSeconds,
          },
          signal: this.#selection.signal,
          timeout: (timeoutSeconds + 15) * 1000,
        },
        {
          opened: () => {
            openedAt = performance.now();
            this.#sink.watching();
          },
          data: (chunk) => {
            for (const line of lines.push(chunk)) if (!this.#stopped()) this.#receive(line);
          },
        },
      );
      this.#justListed = false;
    } catch (error) {
      if (!(error instanceof ApiError && error.code === 410)) this.#justListed = false;
      throw error;
    } finally {
      const worked = this.#resourceVersion !== from || performance.now() - openedAt >= healthyAfter;
      this.#setbacks = worked ? 0 : this.#setbacks + 1;
      if (worked) this.#justListed = false;
    }
  }

  #receive(line: string | undefined): void {
    if (line === "") return;
    const event = line && parseJson(line);
    const { type, object } = isRecord(event) ? event : { type: undefined, object: undefined };
    if (type === "ERROR") throw apiError(this.#describe(), Number(valueAt(object, ["code"])) || 500, object);

    if (type === "BOOKMARK") {
      const version = valueAt(object, ["metadata", "resourceVersion"]);
      if (typeof version === "string" && version !== "") this.#resourceVersion = version;
    } else if (isChange(type) && isStored(object) && object.metadata.uid && object.metadata.resourceVersion) {
      this.#resourceVersion = object.metadata.resourceVersion;
      try {
        this.#sink.event(type, withKind(this.#descriptor, object));
      } catch (error) {
        this.#skip(error);
      }
    } else {
      const flaw = line === undefined ? "an oversized" : "a malformed";
      this.#skip(new ConnectionError(`${this.#describe()}: skipped ${flaw} event`));
    }
  }

  /** The watch goes on, for the sake of all the other objects. */
  #skip(error: unknown): void {
    this.#missedEvent = true;
    this.#report(error);
    this.#sink.watching();
  }

  #report(error: unknown): void {
    try {
      this.#sink.failed(error instanceof Error ? error : new Error(String(error)));
    } catch {
      // There is nobody left to tell, and the watch must go on.
    }
  }

  #describe(): string {
    const { namespace } = this.#selection;
    return describeTarget({ verb: "watch", resource: this.#descriptor.plural, namespace });
  }
}

function isChange(type: unknown): type is WatchEventType {
  return type === "ADDED" || type === "MODIFIED" || type === "DELETED";
}

/** Our position is too old, is from another history (etcd was restored), or belongs to a CRD that has gone. */
function cannotResume({ code, causes }: ApiError): boolean {
  return code === 410 || code === 404 || causes.some(({ reason }) => reason === "ResourceVersionTooLarge");
}
