import { valueAt } from "../../base/json.js";
import type { Part } from "../part.js";
import { addressOf } from "./options.js";
import type { Subject } from "./subject.js";

/** Where an OpenTelemetry SDK registers itself. Looking there spares other users the loading of its API. */
const openTelemetry = Symbol.for("opentelemetry.js.api.1");

/** Health checks and metrics, if a port was asked for. Otherwise their code is not even loaded. */
export function monitoringPort(subject: Subject): Part {
  let close: (() => Promise<void>) | undefined;
  return {
    async start() {
      const address = addressOf(subject.definition.monitoring);
      if (address) close = await (await import("./server.js")).serve(subject, address);
    },
    stop: () => close?.(),
  };
}

/** Spans, if an SDK has been set up by the time that this starts. */
export function tracing(subject: Subject): Part {
  return {
    async start() {
      const registered: unknown = Reflect.get(globalThis, openTelemetry);
      if (!valueAt(registered, ["trace"])) return;
      const { traceRuns, traceWebhooks } = await import("./tracing.js");
      traceRuns(subject);
      traceWebhooks(subject);
    },
  };
}
