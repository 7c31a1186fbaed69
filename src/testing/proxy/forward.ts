import type { IncomingHttpHeaders } from "node:http";
import type { Http2ServerRequest, Http2ServerResponse } from "node:http2";
import { finished, Readable } from "node:stream";
import { buffer } from "node:stream/consumers";
import type { Outgoing } from "../../client/net/connection.js";
import { warningsOf } from "../../client/reply.js";
import { failureStatus, type ActiveFault, type FaultRule } from "./faults.js";
import { record, type ProxiedRequest, type Recorded } from "./requests.js";
import { endToEndHeaders, type Upstream } from "./upstream.js";
import type { WatchRegistry } from "./watches.js";

export interface ProxyParts {
  readonly upstream: Upstream;
  readonly watches: WatchRegistry;
  readonly requests: ProxiedRequest[];
  /** The faults that have claimed this request, oldest first. */
  faultsFor(request: ProxiedRequest): ActiveFault[];
}

interface Answer {
  readonly code: number;
  readonly headers: IncomingHttpHeaders;
  readonly body: Readable;
  cancel(): void;
}

/** Takes one request through its faults and the server. Resolves to "drop", or rejects, if the connection is to go. */
export async function forward(
  parts: ProxyParts,
  incoming: Http2ServerRequest,
  response: Http2ServerResponse,
): Promise<"drop" | undefined> {
  const callerGone = new Promise((resolve) => response.once("close", resolve));
  const { method, url: path, headers } = incoming;
  const body = await buffer(incoming).catch(() => undefined);
  // The caller gave up part way through, which is no reason to drop its other requests.
  if (body === undefined || incoming.aborted) return;
  const request = record(method, path, headers["user-agent"] ?? "", body.toString());
  parts.requests.push(request);

  const faults = parts.faultsFor(request);
  for (const fault of faults) {
    const verdict = await fault.onRequest(request);
    if (verdict === "drop") return "drop";
    if (verdict === "refuse") return void refuse(request, response, fault.rule);
  }

  const outgoing = {
    method,
    path,
    headers: endToEndHeaders(headers),
    body: body.length > 0 ? body : undefined,
  };
  const answer = await ask(parts.upstream, outgoing);
  void callerGone.then(() => answer.cancel());
  request.code = answer.code;
  request.warnings = warningsOf(answer.headers);
  for (const fault of faults) if ((await fault.onReply(request)) === "drop") return "drop";

  response.writeHead(answer.code, endToEndHeaders(answer.headers));
  const cut = (): void => void response.destroy(new Error("cut"));
  if (request.verb !== "watch" || answer.code !== 200) {
    answer.body.pipe(response);
    finished(answer.body, (error) => error && cut());
    return;
  }
  // Over HTTP/1.1 the headers would otherwise wait for the first event.
  if (incoming.httpVersionMajor === 1) response.write("");
  const watch = parts.watches.open(request, {
    write: (text) => response.write(text),
    end: () => response.end(),
    cut,
  });
  void callerGone.then(() => watch.close());
  answer.body.on("data", (chunk: Buffer) => watch.fromServer(chunk));
  finished(answer.body, (error) => (error ? watch.cut() : watch.serverEnded()));
  return;
}

function refuse(
  request: Recorded,
  response: Http2ServerResponse,
  { refuse, message, retryAfter }: FaultRule,
): void {
  request.code = refuse!;
  response.writeHead(request.code, {
    "content-type": "application/json",
    ...(retryAfter !== undefined && { "retry-after": String(retryAfter) }),
  });
  response.end(JSON.stringify(failureStatus(request.code, message)));
}

/** Resolves once the reply's headers are in. */
function ask(upstream: Upstream, request: Outgoing): Promise<Answer> {
  return new Promise((resolve, reject) => {
    const body = new Readable({ read() {} });
    const sending = upstream.send(request, {
      head: (code, headers) =>
        resolve({ code, headers, body, cancel: () => void sending.then((cancel) => cancel()) }),
      data: (chunk) => body.push(chunk),
      end: () => body.push(null),
      fail: (error) => {
        body.destroy();
        reject(error);
      },
    });
    sending.catch(reject);
  });
}
