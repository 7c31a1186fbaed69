import { connect, constants, type ClientHttp2Session, type Settings } from "node:http2";
import type { Socket } from "node:net";
import { idleTimeout, UnsentError, type Connection, type Outgoing, type Receiver } from "./connection.js";

// Silence is counted in ticks rather than by the clock, so that a stalled process does not blame the network.
const tick = 2000;
const ticksBeforePing = 2;
const ticksBeforeGivingUp = 5;

/** With the default of 64 kB, a page of a list would take a round trip for each 64 kB. */
const windowSize = 4 * 1024 * 1024;

export class Http2Connection implements Connection {
  readonly multiplexed = true;
  active = 0;
  capacity = 0;
  onChange = (): void => {};
  readonly #session: ClientHttp2Session;
  readonly #socket: Socket;
  /** Node's own always has a port, which some gateways do not route, and no brackets around an IPv6 address. */
  readonly #authority: string;
  #failure: Error | undefined;
  #silentTicks = 0;
  #idleTicks = 0;

  /** Resolves once the server has said how many streams it allows: any beyond that would wait unseen. */
  static open(server: URL, socket: Socket): Promise<Http2Connection> {
    const connection = new Http2Connection(server, socket);
    return new Promise((resolve, reject) => {
      connection.#session.once("remoteSettings", () => resolve(connection));
      connection.#session.once("close", () => reject(connection.#lost()));
    });
  }

  private constructor(server: URL, socket: Socket) {
    this.#authority = server.host;
    const session = connect(server.origin, {
      createConnection: () => socket,
      settings: { enablePush: false, initialWindowSize: windowSize },
      // In megabytes. It counts unsent bodies too, and the default of 10 is less than a few large objects.
      maxSessionMemory: 512,
    });
    this.#session = session;
    this.#socket = socket;
    const timer = setInterval(() => this.#checkLiveness(), tick).unref();
    session.once("connect", () => session.destroyed || session.setLocalWindowSize(2 * windowSize));
    session.on("remoteSettings", ({ maxConcurrentStreams = 100 }: Settings) => {
      if (!session.closed) this.capacity = maxConcurrentStreams;
      session.unref();
    });
    session.on("error", (error: Error) => (this.#failure ??= error));
    session.on("goaway", () => this.#takeNoMore());
    session.on("close", () => {
      clearInterval(timer);
      this.#takeNoMore();
    });
  }

  send({ method, path, headers, body }: Outgoing, to: Receiver): () => void {
    if (this.#session.closed || this.#session.destroyed) {
      this.capacity = 0;
      throw new UnsentError("the connection had closed");
    }
    const endStream = body === undefined;
    const stream = this.#session.request(
      { ":method": method, ":authority": this.#authority, ":path": path, ...headers },
      // Any options at all put Node on a slow path, so they are given only where its default is wrong.
      endStream === (method === "GET" || method === "DELETE") ? undefined : { endStream },
    );
    this.active++;
    this.#idleTicks = 0;
    // A closed stream stays until the next full garbage collection, and must not keep the whole request too.
    let receiver: Receiver | undefined = to;
    let answered = false;
    let failure: Error | undefined;
    stream.on("response", (replyHeaders) => {
      answered = true;
      this.#silentTicks = 0;
      receiver?.head(replyHeaders[":status"]!, replyHeaders, stream);
    });
    stream.on("data", (chunk: Buffer) => {
      this.#silentTicks = 0;
      receiver?.data(chunk);
    });
    stream.on("error", (error: Error) => (failure = error));
    stream.on("close", () => {
      this.active--;
      if (this.#session.destroyed) this.capacity = 0;
      if (answered && failure === undefined && stream.rstCode === constants.NGHTTP2_NO_ERROR) receiver?.end();
      else if (stream.rstCode === constants.NGHTTP2_REFUSED_STREAM)
        receiver?.fail(new UnsentError("refused"));
      else receiver?.fail(this.#lost(failure));
      receiver = undefined;
      this.onChange();
    });
    if (body !== undefined) stream.end(body);
    return () => stream.close(constants.NGHTTP2_CANCEL);
  }

  destroy(reason: Error): void {
    this.#failure ??= reason;
    this.capacity = 0;
    this.#session.destroy(reason, constants.NGHTTP2_NO_ERROR);
    // The session alone would wait for the other side to close, which a dead one never does.
    this.#socket.destroy();
  }

  #lost(streamFailure?: Error): Error {
    return this.#failure ?? streamFailure ?? new Error("the connection was lost");
  }

  #takeNoMore(): void {
    this.capacity = 0;
    this.onChange();
  }

  // A watch on a quiet kind carries nothing for minutes, so only a ping tells it from a dead one.
  #checkLiveness(): void {
    if (this.active === 0 && ++this.#idleTicks * tick >= idleTimeout) {
      this.destroy(new Error("the connection was idle"));
    } else if (++this.#silentTicks >= ticksBeforeGivingUp) {
      this.destroy(new Error("the connection went silent"));
    } else if (this.#silentTicks === ticksBeforePing && !this.#session.destroyed) {
      const answered = (error: Error | null): unknown => error ?? (this.#silentTicks = 0);
      // After a GOAWAY, streams go on but Node sends no pings. Settings are acknowledged just the same.
      if (this.#session.closed) this.#session.settings({ enablePush: false }, answered);
      else this.#session.ping(answered);
    }
  }
}
