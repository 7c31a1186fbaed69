import { once } from "node:events";
import { createServer, type IncomingMessage, type Server } from "node:http";
import type { AddressInfo } from "node:net";
import { toError } from "../../base/to-error.js";
import { checksByPath, judge } from "./health.js";
import { collectMetrics } from "./metrics.js";
import type { Address } from "./options.js";
import type { Subject } from "./subject.js";

interface Answer {
  readonly code: number;
  readonly body: string;
  readonly headers?: Readonly<Record<string, string>>;
}

/** Serves an operator's health and metrics. Resolves to the function that stops it. */
export async function serve(subject: Subject, address: Address): Promise<() => Promise<void>> {
  const { log } = subject;
  const checks = checksByPath(subject);
  const source = collectMetrics(subject);

  async function answer({ method, url = "" }: IncomingMessage): Promise<Answer> {
    if (method !== "GET" && method !== "HEAD")
      return { code: 405, body: "", headers: { allow: "GET, HEAD" } };
    const [path = ""] = url.split("?");
    if (path === "/metrics")
      return { code: 200, body: await source.metrics(), headers: { "content-type": source.contentType } };
    const wanted = checks.get(path);
    if (!wanted) return { code: 404, body: "Try /healthz, /readyz, /livez or /metrics.\n" };
    const { passed, text } = await judge(wanted);
    return { code: passed ? 200 : 503, body: text };
  }

  function failure(thrown: unknown): Answer {
    log.error({ error: toError(thrown).message }, "the metrics could not be collected");
    return { code: 500, body: "See the log.\n" };
  }

  const server = createServer((request, response) => {
    void answer(request)
      .catch(failure)
      .then(({ code, body, headers }) =>
        response.writeHead(code, { "content-type": "text/plain; charset=utf-8", ...headers }).end(body),
      );
  });
  log.info({ port: await listen(server, address) }, "serving health checks and metrics");
  server.on("error", (error) => log.error({ error: error.message }, "the monitoring port failed"));

  return async () => {
    server.close().closeAllConnections();
    await once(server, "close");
  };
}

async function listen(server: Server, { port, host }: Address): Promise<number> {
  try {
    await once(server.listen(port, host), "listening");
  } catch (cause) {
    const advice = "Choose another with monitoring.port or CRDKIT_MONITORING_PORT.";
    throw new Error(`cannot open port ${port} for monitoring: ${toError(cause).message}. ${advice}`, {
      cause,
    });
  }
  return (server.address() as AddressInfo).port;
}
