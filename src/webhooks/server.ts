import { once } from "node:events";
import type { IncomingMessage, ServerResponse } from "node:http";
import { createServer, type Server } from "node:https";
import type { AddressInfo, Socket } from "node:net";
import type { KeyPair } from "../base/certificate.js";
import { isRecord } from "../base/json.js";
import type { Logger } from "../base/logger.js";
import { settlesWithin } from "../base/timers.js";
import { toError } from "../base/to-error.js";
import { BadRequestError } from "./call.js";
import type { Endpoint } from "./endpoints.js";
import { withStandIns } from "./stand-ins.js";

const limits = {
  handshakeTimeout: 10_000,
  headersTimeout: 10_000,
  requestTimeout: 30_000,
  connectionsCheckingInterval: 1_000,
  // Longer than the API server keeps an idle connection, so that we never close one that it is about to use.
  keepAliveTimeout: 120_000,
};

/** Answers reviews over HTTPS. No request can stop it. */
export class WebhookServer {
  private readonly server: Server;
  private readonly sockets = new Set<Socket>();
  private readonly answering = new Set<Promise<void>>();
  private served: KeyPair | undefined;

  constructor(
    private readonly endpoints: ReadonlyMap<string, Endpoint>,
    private readonly log: Logger,
  ) {
    this.server = createServer(limits, (request, response) => {
      const answered = this.answer(request, response).finally(() => this.answering.delete(answered));
      this.answering.add(answered);
    });
    this.server.on("connection", (socket: Socket) => {
      this.sockets.add(socket.once("close", () => this.sockets.delete(socket)));
    });
  }

  /** The PEM chain that it serves, once it has one. */
  get certificate(): string | undefined {
    return this.served?.cert;
  }

  /** New connections get this certificate, and open ones carry on. Throws if the key does not fit it. */
  useCertificate(pair: KeyPair): void {
    if (pair.cert === this.served?.cert && pair.key === this.served.key) return;
    this.server.setSecureContext({ ...pair });
    if (this.served) this.log.info("the webhook server has a new certificate");
    this.served = pair;
  }

  /** Resolves to the port. */
  async listen(port: number, host: string | undefined): Promise<number> {
    await once(this.server.listen(port, host), "listening").catch((cause: Error) => {
      throw new Error(`Cannot serve webhooks: ${cause.message}. Check webhooks.port and webhooks.host.`, {
        cause,
      });
    });
    this.server.on("error", ({ message }) =>
      this.log.warn({ error: message }, "cannot accept a webhook call"),
    );
    return (this.server.address() as AddressInfo).port;
  }

  /** Takes no more connections, and gives the reviews under way `grace` milliseconds. */
  async close(grace: number): Promise<void> {
    const closed = new Promise((resolve) => this.server.close(resolve));
    await settlesWithin(grace, Promise.all(this.answering));
    for (const socket of this.sockets) socket.destroy();
    await closed;
  }

  private async answer(request: IncomingMessage, response: ServerResponse): Promise<void> {
    const [code, body] = await this.review(request).then(
      (review) => [200, review] as const,
      (thrown: unknown) => this.failure(thrown),
    );
    response.writeHead(code, { "content-type": "application/json", ...(code === 405 && { allow: "POST" }) });
    const sent = new Promise((resolve) => response.once("close", resolve));
    if (!response.end(body).destroyed) await sent;
  }

  private async review(message: IncomingMessage): Promise<string> {
    const endpoint = this.endpoints.get(message.url!.replace(/\?.*/, ""));
    if (!endpoint) throw new BadRequestError("this operator has no webhook at this path", 404);
    if (message.method !== "POST") throw new BadRequestError("a review must be sent with POST", 405);
    const { apiVersion, kind, largestBody } = endpoint;
    const { json, restore } = withStandIns(await readBody(message, largestBody));
    const review = parse(json);
    const request =
      isRecord(review) && review.apiVersion === apiVersion && review.kind === kind && review.request;
    if (!isRecord(request) || typeof request.uid !== "string") {
      throw new BadRequestError(`the body must be JSON: one ${kind} of ${apiVersion}, with request.uid`);
    }
    const response = { uid: request.uid, ...(await endpoint.answer(request, restore)) };
    return restore(JSON.stringify({ apiVersion, kind, response }));
  }

  private failure(thrown: unknown): readonly [number, string] {
    const { message } = toError(thrown);
    const code = thrown instanceof BadRequestError ? thrown.code : 500;
    this.log.warn({ code, error: message }, "a webhook call could not be answered");
    return [code, JSON.stringify({ apiVersion: "v1", kind: "Status", status: "Failure", code, message })];
  }
}

/** What is over the limit is read and dropped, since a client that is cut off would not see the reply. */
async function readBody(message: IncomingMessage, mebibytes: number): Promise<string> {
  const limit = mebibytes * 2 ** 20;
  const chunks: Buffer[] = [];
  let size = 0;
  for await (const chunk of message as AsyncIterable<Buffer>) {
    size += chunk.length;
    if (size <= limit) chunks.push(chunk);
  }
  if (size > limit) throw new BadRequestError(`the body is larger than ${mebibytes} MiB`, 413);
  return Buffer.concat(chunks).toString();
}

/** A syntax error would quote the text, which may be a Secret's. */
function parse(text: string): unknown {
  try {
    return JSON.parse(text);
  } catch {
    return undefined;
  }
}
