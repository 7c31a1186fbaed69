import { PassThrough } from "node:stream";
import { onAbort } from "./abort.js";
import type { Flow } from "./net/connection.js";
import type { BodySink } from "./net/exchange.js";
import type { LogOptions, ObjectRef } from "./options.js";
import { pods, resourcePath } from "./paths.js";
import type { ApiRequest } from "./request.js";
import type { Transport } from "./transport.js";

/** A line that grows beyond this many characters is passed on in pieces. */
const longestLine = 2 ** 20;

export function logRequest({ name, namespace }: ObjectRef, options: LogOptions): ApiRequest {
  const { container, previous, tailLines, sinceSeconds, sinceTime, timestamps, limitBytes, signal } = options;
  return {
    method: "GET",
    path: resourcePath(pods, { namespace, name, subresource: "log" }),
    query: {
      container,
      previous,
      tailLines,
      sinceSeconds,
      sinceTime: sinceTime?.toISOString(),
      timestamps,
      limitBytes,
    },
    signal,
  };
}

/** The lines of a log as they are written, until it ends, the signal aborts or the transport closes. */
export async function* followLines(transport: Transport, request: ApiRequest): AsyncGenerator<string, void> {
  const ended = (): boolean => request.signal?.aborted === true || transport.closed;
  if (ended()) return;
  const stop = new AbortController();
  const stopListening = onAbort(request.signal, () => stop.abort());
  const text = new PassThrough({ encoding: "utf8" });
  let flow: Flow | undefined;
  let failure: { readonly error: unknown } | undefined;
  // A container can write faster than the loop reads, and then the server must wait.
  const sink: BodySink = {
    opened: (given) => (flow = given),
    data: (chunk) => void (text.write(chunk) || flow?.pause()),
  };
  text.on("drain", () => flow?.resume());
  void transport
    .stream(
      { ...request, query: { ...request.query, follow: true }, signal: stop.signal, timeout: Infinity },
      sink,
    )
    .catch((error: unknown) => (failure = { error }))
    .finally(() => text.end());

  try {
    let unfinished = "";
    for await (const chunk of text as AsyncIterable<string>) {
      const lines = chunk.split("\n");
      lines[0] = unfinished + lines[0];
      unfinished = lines.at(-1)!.length > longestLine ? "" : lines.pop()!;
      for (const line of lines) {
        if (ended()) return;
        yield line.endsWith("\r") ? line.slice(0, -1) : line;
      }
    }
    if (ended()) return;
    if (failure) throw failure.error;
    if (unfinished !== "") yield unfinished;
  } finally {
    stopListening();
    stop.abort();
    // A paused stream never closes.
    flow?.resume();
  }
}
