import { randomBytes } from "node:crypto";
import type { IncomingHttpHeaders } from "node:http";
import type { Access } from "../../client/config/access.js";
import { Credentials } from "../../client/config/credentials.js";
import type { Outgoing, Receiver } from "../../client/net/connection.js";
import { dial } from "../../client/net/dial.js";
import { addressOf, isLoopback } from "../../client/net/hosts.js";
import { ConnectionPool, unlimited, type Waiter } from "../../client/net/pool.js";

/** These describe one connection, or an encoding that would hide the lines of a watch. */
const notPassedOn =
  /^(:.*|host|connection|keep-alive|upgrade|te|transfer-encoding|accept-encoding|proxy-.*)$/;

export function endToEndHeaders(headers: IncomingHttpHeaders): IncomingHttpHeaders {
  return Object.fromEntries(Object.entries(headers).filter(([name]) => !notPassedOn.test(name)));
}

/** The real API server, as the proxy reaches it. */
export class Upstream {
  /** Stands for the kubeconfig's user, whose certificate could not pass through a proxy that ends TLS. */
  readonly token = randomBytes(24).toString("hex");
  readonly #prefix: string;
  readonly #credentials: Credentials;
  readonly #asUser: ConnectionPool;
  /** Without the user's certificate, so that other callers have only the rights that they bring. */
  readonly #asCaller: ConnectionPool;

  constructor(access: Access, stopped: AbortSignal) {
    const { cluster } = access;
    const server = new URL(cluster.server);
    if (!isLoopback(addressOf(server).host) || cluster["proxy-url"]) {
      throw new Error(
        `The fault proxy only fronts a server on loopback, with no proxy-url, and ${server.host} is not one. Use startControlPlane.`,
      );
    }
    this.#prefix = server.pathname.replace(/\/+$/, "");
    this.#credentials = new Credentials(access, stopped);
    this.#asUser = new ConnectionPool(
      async () => dial(cluster, await this.#credentials.get(), stopped),
      unlimited,
      stopped,
    );
    this.#asCaller = new ConnectionPool(() => dial(cluster, {}, stopped), unlimited, stopped);
    this.#credentials.onNewCertificate = () => this.#asUser.renew();
  }

  /** Resolves to a function that cancels the request. */
  async send(request: Outgoing, receiver: Receiver): Promise<() => void> {
    const { authorization, ...anonymous } = request.headers;
    const isUser = authorization === `Bearer ${this.token}`;
    const headers = isUser ? { ...anonymous, ...(await this.#credentials.get()).headers } : request.headers;
    const outgoing = { ...request, path: this.#prefix + request.path, headers };
    return new Promise((resolve, fail) => {
      const start: Waiter["start"] = (connection) => {
        try {
          resolve(connection.send(outgoing, receiver));
        } catch (error) {
          fail(new Error("the request could not be passed on", { cause: error }));
        }
      };
      (isUser ? this.#asUser : this.#asCaller).enqueue({ start, fail });
    });
  }
}
