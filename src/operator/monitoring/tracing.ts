import { SpanKind, SpanStatusCode, trace, type Span } from "@opentelemetry/api";
import { wrapRuns, wrapWebhooks, type Subject } from "./subject.js";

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
      else if ("error" in ending) markFailed(span, ending.error);
      span.end();
      return ending;
    });
  });
}

/** The same for each call of a webhook. A denial is no error. */
export function traceWebhooks({ observer, definition }: Subject): void {
  const tracer = trace.getTracer("crdkit");
  wrapWebhooks(observer, (call, answer) => {
    const attributes = {
      "crdkit.operator": definition.name,
      "crdkit.handler.type": call.type,
      "crdkit.handler.id": call.handler,
      "crdkit.object.kind": call.kind,
      "crdkit.object.name": call.object?.name,
      "crdkit.object.uid": call.object?.uid,
      "k8s.namespace.name": call.object?.namespace,
      "crdkit.webhook.operation": call.operation,
      "crdkit.webhook.subresource": call.subresource,
      "crdkit.webhook.dry_run": call.dryRun,
      "crdkit.webhook.objects": call.objects,
    };
    const name = `${call.kind}.${call.type} ${call.handler}`;
    return tracer.startActiveSpan(name, { attributes, kind: SpanKind.SERVER, root: true }, async (span) => {
      const answered = await answer();
      span.setAttribute("crdkit.webhook.outcome", answered.outcome);
      if (answered.error) markFailed(span, answered.error);
      span.end();
      return answered;
    });
  });
}

function markFailed(span: Span, error: Error): void {
  span.recordException(error);
  span.setStatus({ code: SpanStatusCode.ERROR, message: error.message });
}
