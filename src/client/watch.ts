import type { Descriptor } from "../schema/kind.js";
import type { Stored } from "../schema/object.js";
import { onAbort } from "./abort.js";
import { ApiError, ConnectionError } from "./errors.js";
import { ListWatch, type ListWatchSink, type WatchEventType } from "./list-watch.js";
import type { Selection } from "./list.js";
import type { Transport } from "./transport.js";

export interface WatchEvent<T> {
  readonly type: WatchEventType;
  readonly object: T;
}

type OnError = (error: Error) => void;

/** With this many events unread, the watch stops, and catches up from a new list once they are read. */
const mostUnread = 10_000;

/** The selected objects as ADDED, then every change to them. Gaps are closed by comparing with a new list. */
export async function* watchEvents(
  transport: Transport,
  descriptor: Descriptor,
  selection: Selection,
  onError: OnError | undefined,
): AsyncGenerator<WatchEvent<Stored>, void> {
  const known = new Map<string, Stored>();
  const ended = (): boolean => selection.signal?.aborted === true || transport.closed;
  while (!ended()) {
    const stop = new AbortController();
    const stopListening = onAbort(selection.signal, () => stop.abort());
    const inbox = new Inbox(known, onError, stop);
    const { stopped } = new ListWatch(transport, descriptor, { ...selection, signal: stop.signal }, inbox);
    void stopped.then(() => stop.abort());
    try {
      for (let events; (events = await inbox.take()).length > 0;) {
        for (const event of events) {
          if (ended()) return;
          yield event;
        }
      }
    } finally {
      stopListening();
      stop.abort();
    }
  }
}

function isTransient(error: Error): boolean {
  return error instanceof ApiError
    ? ![400, 401, 403, 404].includes(error.code)
    : error instanceof ConnectionError;
}

class Inbox implements ListWatchSink {
  /** By uid, as the reader will know them once it has read everything. */
  readonly #known: Map<string, Stored>;
  readonly #onError: OnError | undefined;
  readonly #stop: AbortController;
  #unread: WatchEvent<Stored>[] = [];
  /** What the list in progress has found. */
  #listed: WatchEvent<Stored>[] | undefined;
  #failure: { readonly error: unknown } | undefined;
  #hasListed: boolean;
  #wake = (): void => {};

  constructor(known: Map<string, Stored>, onError: OnError | undefined, stop: AbortController) {
    this.#known = known;
    this.#onError = onError;
    this.#stop = stop;
    this.#hasListed = known.size > 0;
    onAbort(stop.signal, () => this.#wake());
  }

  /** Waits for events. Empty once the watch has stopped and all are read. */
  async take(): Promise<WatchEvent<Stored>[]> {
    if (this.#unread.length === 0 && !this.#stop.signal.aborted) {
      await new Promise<void>((resolve) => (this.#wake = resolve));
    }
    if (this.#unread.length === 0 && this.#failure) throw this.#failure.error;
    return this.#unread.splice(0);
  }

  known(): Iterable<Stored> {
    return this.#known.values();
  }

  listStarted(): void {
    this.#listed = [];
  }

  listEnded(): void {
    this.#passListOn();
    this.#hasListed = true;
  }

  event(type: WatchEventType, object: Stored): void {
    if (type === "DELETED") this.#known.delete(object.metadata.uid);
    else this.#known.set(object.metadata.uid, object);
    if (this.#listed) return void this.#listed.push({ type, object });
    this.#unread.push({ type, object });
    this.#wake();
    if (this.#unread.length >= mostUnread) this.#stop.abort();
  }

  failed(error: Error): void {
    this.#passListOn();
    try {
      if (this.#onError) this.#onError(error);
      // Before anything has worked, the fault is more likely a wrong address or certificate than an outage.
      else if (!isTransient(error) || !this.#hasListed) throw error;
    } catch (thrown) {
      this.#failure = { error: thrown };
      this.#stop.abort();
    }
  }

  /** Deletions come first, so that a reader never holds two objects that did not exist together. */
  #passListOn(): void {
    const events =
      this.#listed?.toSorted((a, b) => Number(b.type === "DELETED") - Number(a.type === "DELETED")) ?? [];
    this.#listed = undefined;
    this.#unread = this.#unread.concat(events);
    if (events.length > 0) this.#wake();
  }
}
