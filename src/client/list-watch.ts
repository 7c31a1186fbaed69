import { backoffDelay } from "../base/backoff.js";
import { isRecord, valueAt, parseJson } from "../base/json.js";
import { toError } from "../base/to-error.js";
import { compareVersions, objectKey } from "../schema/content.js";
import type { Descriptor } from "../schema/kind.js";
import type { Stored } from "../schema/object.js";
import { onAbort, pause } from "./abort.js";
import { apiError, ApiError, ConnectionError } from "./errors.js";
import { LineSplitter } from "./lines.js";
import {
  acceptFor,
  currentVersion,
  isStored,
  listPages,
  selectors,
  withKind,
  type Selection,
} from "./list.js";
import { describeTarget, resourcePath } from "./paths.js";
import type { Transport } from "./transport.js";

export type WatchEventType = "ADDED" | "MODIFIED" | "DELETED";

/**
 * - `fresh`: listed, and followed since. The watch may still lag.
 * - `stale`: not listed yet, or its watch is down. What was reported before may be out of date.
 * - `absent`: the server does not serve the kind. That says nothing about its objects, which may well exist.
 */
export type Freshness = "fresh" | "stale" | "absent";

export interface ListWatchSink {
  /** The objects as its events have left them. A list is reported as the events that lead on from there. */
  known(): Iterable<Stored>;
  event(type: WatchEventType, object: Stored): void;
  /** Until `listEnded`, the sink holds a mixture of older objects and the list's. */
  listStarted?(): void;
  /** The list is over only once this has resolved, and has failed if this rejects. */
  completeList?(): Promise<void>;
  listEnded?(resourceVersion: string): void;
  /** A watch is open. */
  watching?(): void;
  /** It will try again by itself. A failure never causes an event. */
  failed(error: Error): void;
  freshnessChanged?(freshness: Freshness): void;
}

type State =
  | { readonly step: "list" }
  | { readonly step: "watch" }
  | { readonly step: "wait"; readonly atLeast: number };

/** The cap is low so that work resumes within seconds of a server's return. */
const backoff = { initial: 100, max: 2000 };
/** Several times the largest object that etcd stores. */
const longestLine = 16 * 1024 * 1024;
/** How long the server is asked to keep a watch open. Without pings, only its ending on time shows that it was alive. */
const watchSeconds = { withPings: [300, 600], withoutPings: [50, 70] } as const;
/** A watch that outlasts its time by this much is given up. */
const overdueSeconds = 15;
/** A watch that ends sooner, having brought nothing, did not work. */
const healthyAfter = 2000;

/** Keeps a sink up to date with the selected objects, until the signal aborts or the transport closes. */
export class ListWatch {
  /** Resolves once it has stopped. It never rejects. */
  readonly stopped: Promise<void>;
  readonly #transport: Transport;
  readonly #descriptor: Descriptor;
  readonly #selection: Selection;
  readonly #sink: ListWatchSink;
  #freshness: Freshness = "stale";
  /** Where the next watch starts. */
  #resourceVersion = "";
  /** Attempts since a watch last worked. */
  #setbacks = 0;
  /** Whether the next watch starts from a list that was just made. */
  #justListed = false;
  /** The next step is a list, because the last watch cannot be resumed. */
  #mustList = false;
  #endWatch: AbortController | undefined;

  constructor(
    transport: Transport,
    descriptor: Descriptor,
    selection: Selection & { readonly signal: AbortSignal },
    sink: ListWatchSink,
  ) {
    this.#transport = transport;
    this.#descriptor = descriptor;
    this.#selection = selection;
    this.#sink = sink;
    this.stopped = this.#run();
  }

  /** Begins a new list as soon as it can. Nothing else brings a lagging watch up to the present. */
  relist(): void {
    this.#mustList = true;
    this.#endWatch?.abort();
  }

  async #run(): Promise<void> {
    let state: State = { step: "list" };
    while (!this.#isStopped()) {
      const current: State = state;
      state = await this.#advance(current).catch((error: unknown) => this.#recover(current, error));
    }
  }

  #isStopped(): boolean {
    return this.#selection.signal?.aborted === true || this.#transport.closed;
  }

  async #advance(state: State): Promise<State> {
    switch (state.step) {
      case "list":
        await this.#list();
        break;
      case "watch":
        if (this.#mustList) break;
        await this.#watch();
        if (this.#setbacks > 0) return { step: "wait", atLeast: 0 };
        break;
      case "wait": {
        const delay = backoffDelay(Math.max(this.#setbacks, 1), backoff);
        await pause(Math.max(delay, state.atLeast), this.#selection.signal);
      }
    }
    return { step: this.#mustList ? "list" : "watch" };
  }

  #recover(state: State, error: unknown): State {
    if (this.#isStopped()) return state;
    if (state.step === "watch" && error === this.#endWatch?.signal.reason) return { step: "list" };
    const refusal = error instanceof ApiError ? error : undefined;
    this.#become(refusal?.code === 404 ? "absent" : "stale");
    // The server forgets old versions as a matter of course. Only one that it has just given us is a fault.
    if (state.step === "watch" && refusal?.code === 410 && !this.#justListed) return { step: "list" };

    this.#report(error);
    if (state.step === "list" || (refusal && cannotResume(refusal))) this.#mustList = true;
    return { step: "wait", atLeast: Math.min(refusal?.status.details?.retryAfterSeconds ?? 0, 60) * 1000 };
  }

  async #list(): Promise<void> {
    const sink = this.#sink;
    this.#mustList = false;
    sink.listStarted?.();
    const unlisted = new Map(Array.from(sink.known(), (object) => [objectKey(object.metadata), object]));
    const compare = (object: Stored): void => {
      const known = unlisted.get(objectKey(object.metadata));
      unlisted.delete(objectKey(object.metadata));
      if (known?.metadata.uid !== object.metadata.uid) {
        if (known) sink.event("DELETED", known);
        sink.event("ADDED", object);
      } else if (known.metadata.resourceVersion !== object.metadata.resourceVersion) {
        sink.event("MODIFIED", object);
      }
    };
    try {
      this.#resourceVersion = await listPages(this.#transport, this.#descriptor, this.#selection, (page) =>
        page.forEach(compare),
      );
      for (const object of unlisted.values()) sink.event("DELETED", object);
      if (sink.completeList) await sink.completeList();
    } catch (error) {
      this.#setbacks++;
      throw error;
    }
    this.#justListed = true;
    sink.listEnded?.(this.#resourceVersion);
    this.#become("fresh");
  }

  async #watch(): Promise<void> {
    const [shortest, longest] = watchSeconds[this.#transport.lacksPings ? "withoutPings" : "withPings"];
    // Spread out, so that watches which began together do not all end together.
    const timeoutSeconds = Math.round(shortest + (longest - shortest) * Math.random());
    const from = this.#resourceVersion;
    const lines = new LineSplitter(longestLine);
    const end = (this.#endWatch = new AbortController());
    const stopListening = onAbort(this.#selection.signal, () => end.abort());
    let openedAt = Infinity;
    if (!this.#justListed) void this.#checkHistory(from);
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
          accept: acceptFor(this.#selection, "PartialObjectMetadata"),
          signal: end.signal,
          timeout: (timeoutSeconds + overdueSeconds) * 1000,
        },
        {
          opened: () => {
            openedAt = performance.now();
            this.#become("fresh");
            this.#sink.watching?.();
          },
          data: (chunk) => {
            for (const line of lines.push(chunk))
              if (!end.signal.aborted && !this.#isStopped()) this.#receive(line);
          },
        },
      );
      this.#justListed = false;
    } catch (error) {
      if (!(error instanceof ApiError && error.code === 410)) this.#justListed = false;
      throw error;
    } finally {
      stopListening();
      const worked =
        end.signal.aborted || this.#resourceVersion !== from || performance.now() - openedAt >= healthyAfter;
      this.#setbacks = worked ? 0 : this.#setbacks + 1;
      if (worked) this.#justListed = false;
    }
  }

  /**
   * Once etcd is restored from a snapshot, a watch that resumes from a later version is accepted, and stays
   * silent. A server that cannot be asked may be in the middle of just that.
   */
  async #checkHistory(from: string): Promise<void> {
    const reached = await currentVersion(this.#transport, this.#descriptor, this.#selection).catch(() => {});
    if (reached === undefined || compareVersions(reached, from) < 0) this.relist();
  }

  #become(freshness: Freshness): void {
    if (freshness === this.#freshness) return;
    this.#freshness = freshness;
    this.#sink.freshnessChanged?.(freshness);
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
    this.#mustList = true;
    this.#report(error);
    this.#sink.watching?.();
  }

  #report(error: unknown): void {
    try {
      this.#sink.failed(toError(error));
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
