import { Agent, request as httpRequest, type OutgoingHttpHeaders } from "node:http";
import type { Socket } from "node:net";
import { idleTimeout, type Connection, type Outgoing, type Receiver } from "./connection.js";

const tcpKeepAlive = 4000;

/** For servers that do not offer HTTP/2, such as `kubectl proxy`. TCP keep-alive stands in for pings. */
export class Http1Connection implements Connection {
  readonly multiplexed = false;
  active = 0;
  capacity = 1;
  onChange = (): void => {};
  readonly #host: string;
  readonly #socket: Socket;
  readonly #proxyHeaders: OutgoingHttpHeaders | undefined;
  /** Node reuses a socket only through an agent, so each socket gets one of its own. */
  readonly #agent = new Agent({
    keepAlive: true,
    keepAliveMsecs: tcpKeepAlive,
    maxSockets: 1,
    timeout: idleTimeout,
  });

  /** With `proxyHeaders`, the socket leads to a proxy, which is asked for whole URLs. */
  constructor(host: string, socket: Socket, proxyHeaders?: OutgoingHttpHeaders) {
    this.#proxyHeaders = proxyHeaders;
    this.#host = host;
    this.#socket = socket.setKeepAlive(true, tcpKeepAlive).unref();
    Object.assign(this.#agent, { createConnection: () => socket });
    socket.on("end", () => socket.destroy());
    socket.on("close", () => {
      this.capacity = 0;
      this.onChange();
    });
  }

  send({ method, path, headers, body }: Outgoing, receiver: Receiver): () => void {
    const request = httpRequest({
      agent: this.#agent,
      method,
      path: this.#proxyHeaders ? `http://${this.#host}${path}` : path,
      headers: { host: this.#host, ...this.#proxyHeaders, ...headers },
    });
    this.active++;
    let complete = false;
    let failure: Error | undefined;
    request.on("response", (response) => {
      receiver.head(response.statusCode!, response.headers, response);
      response.on("data", (chunk: Buffer) => receiver.data(chunk));
      response.on("end", () => (complete = true));
      response.on("error", (error) => (failure ??= error));
      response.on("close", finish);
      request.off("close", finish);
    });
    request.on("error", (error) => (failure ??= error));
    // The agent takes the socket back a tick after the reply, and the next request must find it there.
    const finish = (): void =>
      void setImmediate(() => {
        this.active--;
        if (!complete || !this.#socket.writable) this.capacity = 0;
        if (complete) receiver.end();
        else receiver.fail(failure ?? new Error("the connection was lost"));
        this.onChange();
      });
    request.on("close", finish);
    if (body !== undefined) request.setHeader("content-length", Buffer.byteLength(body));
    // Beside a string, Node would encode the headers as UTF-8 a second time.
    request.end(typeof body === "string" ? Buffer.from(body) : body);
    return () => void (complete || request.destroy());
  }

  destroy(reason: Error): void {
    this.capacity = 0;
    this.#socket.destroy(reason);
  }
}
