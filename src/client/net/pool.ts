import { pause } from "../abort.js";
import type { Connection } from "./connection.js";

export interface Waiter {
  /** The connection has room now, and only during this call. */
  start(connection: Connection): void;
  fail(error: Error): void;
}

/** The most connections to open, for each protocol. */
export interface PoolLimits {
  readonly http1: number;
  readonly http2: number;
}

export const unlimited: PoolLimits = { http1: Infinity, http2: Infinity };

/** However many requests are failing, a server that is down sees few attempts to connect. */
const pauseAfterFailure = 200;

/** Hands out room on connections, first come first served, and opens more of them one at a time. */
export class ConnectionPool {
  /** As its latest connection is. Undefined before the first. */
  multiplexed: boolean | undefined;
  readonly #dial: () => Promise<Connection>;
  readonly #limits: PoolLimits;
  readonly #closed: AbortSignal;
  /** Those that take new requests. */
  readonly #open = new Set<Connection>();
  /** Those that are finishing their last requests. */
  readonly #draining = new Set<Connection>();
  readonly #waiters = new Set<Waiter>();
  #dialling = false;
  #nextDialAt = 0;

  /** When `closed` aborts, every request fails with its reason and every connection closes. */
  constructor(dial: () => Promise<Connection>, limits: PoolLimits, closed: AbortSignal) {
    this.#dial = dial;
    this.#limits = limits;
    this.#closed = closed;
    closed.addEventListener("abort", () => {
      this.#failWaiters(closed.reason as Error);
      for (const connection of [...this.#open, ...this.#draining]) connection.destroy(closed.reason as Error);
    });
  }

  enqueue(waiter: Waiter): void {
    if (this.#closed.aborted) return waiter.fail(this.#closed.reason as Error);
    const connection = this.#waiters.size === 0 ? this.#withRoom() : undefined;
    if (connection !== undefined) return waiter.start(connection);
    this.#waiters.add(waiter);
    this.#serve();
  }

  withdraw(waiter: Waiter): void {
    this.#waiters.delete(waiter);
  }

  /** Lets running requests finish, and sends new ones over new connections. */
  renew(): void {
    for (const connection of this.#open) this.#retire(connection);
  }

  #withRoom(): Connection | undefined {
    for (const connection of this.#open) {
      if (connection.active < connection.capacity) return connection;
      if (connection.capacity === 0) this.#retire(connection);
    }
    return undefined;
  }

  #serve(): void {
    for (const waiter of this.#waiters) {
      const connection = this.#withRoom();
      if (connection === undefined) return void this.#grow();
      this.#waiters.delete(waiter);
      waiter.start(connection);
    }
  }

  async #grow(): Promise<void> {
    if (this.#dialling || this.#open.size >= this.#limits[this.multiplexed ? "http2" : "http1"]) return;
    this.#dialling = true;
    try {
      const wait = this.#nextDialAt - performance.now();
      if (wait > 0) await pause(wait, this.#closed);
      this.#adopt(await this.#dial());
    } catch (error) {
      this.#nextDialAt = performance.now() + pauseAfterFailure;
      this.#failWaiters(error as Error);
    }
    this.#dialling = false;
    this.#serve();
  }

  #adopt(connection: Connection): void {
    if (this.#closed.aborted || connection.capacity === 0) {
      const reason = new Error("the connection closed as soon as it opened");
      connection.destroy(reason);
      throw reason;
    }
    this.#open.add(connection);
    this.multiplexed = connection.multiplexed;
    connection.onChange = () => {
      if (connection.capacity === 0 || this.#draining.has(connection)) this.#retire(connection);
      this.#serve();
    };
  }

  #retire(connection: Connection): void {
    this.#open.delete(connection);
    if (connection.active > 0) return void this.#draining.add(connection);
    this.#draining.delete(connection);
    connection.destroy(new Error("the connection was retired"));
  }

  #failWaiters(error: Error): void {
    const waiters = [...this.#waiters];
    this.#waiters.clear();
    for (const waiter of waiters) waiter.fail(error);
  }
}
