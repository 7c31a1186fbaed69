import { SpanStatusCode, trace } from "@opentelemetry/api";
import { wrapRuns, type Subject } from "./subject.js";

/** Gives each run of a handler a span, which is the active one for all that the handler does. */
export function traceRuns({ observer, definition }: Subject): void {
  const tracer = trace.getTracer("crdkit");
  wrapRuns(observer, (run, call) => {
    const { handler, object, attempt, cause } = run;
    const attributes = {
      "crdkit.operator": definition.name,
      "crdkit.handler.type": handler.type,
      "crdkit.handler.id": handler.id,
      "crdkit.attempt": attempt,
      "crdkit.cause": cause,
      "crdkit.object.kind": handler.kind.kind,
      "crdkit.object.name": object.metadata.name,
      "crdkit.object.uid": object.metadata.uid,
      "k8s.namespace.name": object.metadata.namespace,
    };
    const name = `${handler.kind.kind}.${handler.type} ${handler.id}`;
    // The context at hand is that of whichever work happened to wake the queue.
    return tracer.startActiveSpan(name, { attributes, root: true }, async (span) => {
      const ending = await call();
      if (run.interrupted) span.setAttribute("crdkit.interrupted", true);
      else if ("waiting" in ending) span.setAttribute("crdkit.waiting", ending.waiting.message);
      else if ("error" in ending) {
        span.recordException(ending.error);
        span.setStatus({ code: SpanStatusCode.ERROR, message: ending.error.message });
      }
      span.end();
      return ending;
    });
  });
}
