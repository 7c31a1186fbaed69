import { Counter, Gauge, Histogram, register, Registry, type RegistryContentType } from "prom-client";
import type { Store } from "../../cache/store.js";
import { usageOf } from "../../cache/usage.js";
import type { Handler } from "../../handlers/options.js";
import type { WebhookCall } from "../../webhooks/call.js";
import { conversionName } from "../../webhooks/definition.js";
import type { MetricsSource } from "./options.js";
import { wrapRuns, wrapWebhooks, type Subject } from "./subject.js";

const handlerLabels = ["kind", "type", "handler"] as const;
/** In seconds, up to a handler's default timeout. */
const buckets = [0.001, 0.005, 0.025, 0.1, 0.25, 0.5, 1, 2.5, 5, 10, 30, 60, 300];

/** Starts to measure an operator. Each has a registry of its own, so that several can run in one process. */
export function collectMetrics(subject: Subject): MetricsSource {
  const users = subject.definition.monitoring.registry ?? register;
  const registry = new Registry<RegistryContentType>();
  registry.setContentType(users.contentType as RegistryContentType);
  measureHandlers(subject, registry);
  measureRequests(subject, registry);
  measureEngine(subject, registry);
  measureWebhooks(subject, registry);
  if (subject.definition.coordination.mode !== "none") measureCoordination(subject, registry);
  return {
    contentType: users.contentType,
    // OpenMetrics ends with a marker, which may come only once.
    metrics: async () => (await registry.metrics()).replace(/# EOF\n$/, "") + (await users.metrics()),
  };
}

type AnyRegistry = Registry<RegistryContentType>;

function measureHandlers({ observer, definition }: Subject, registry: AnyRegistry): void {
  const labelsOf = ({ kind, type, id }: Handler) => ({ kind: kind.kind, type, handler: id });
  const runs = new Counter({
    name: "crdkit_handler_runs_total",
    help: "Runs of a handler that have ended, in any way.",
    labelNames: handlerLabels,
    registers: [registry],
  });
  const failures = new Counter({
    name: "crdkit_handler_failures_total",
    help: "Runs that threw, timed out or returned an invalid result. A final failure is not retried.",
    labelNames: [...handlerLabels, "final"],
    registers: [registry],
  });
  const waits = new Counter({
    name: "crdkit_handler_waits_total",
    help: "Runs that ended by waiting, which is neither success nor failure.",
    labelNames: handlerLabels,
    registers: [registry],
  });
  const durations = new Histogram({
    name: "crdkit_handler_duration_seconds",
    help: "How long runs took, daemons aside.",
    labelNames: handlerLabels,
    buckets,
    registers: [registry],
  });

  // A series that appears with its first failure shows no increase, and so fires no alert.
  for (const labels of definition.handlers.filter(({ variant }) => variant !== "report").map(labelsOf)) {
    runs.inc(labels, 0);
    waits.inc(labels, 0);
    for (const final of ["false", "true"]) failures.inc({ ...labels, final }, 0);
  }
  observer.failed = (handler, _error, final) => failures.inc({ ...labelsOf(handler), final: String(final) });
  wrapRuns(observer, async ({ handler }, call) => {
    const startedAt = performance.now();
    const ending = await call();
    runs.inc(labelsOf(handler));
    if ("waiting" in ending) waits.inc(labelsOf(handler));
    if (handler.type !== "daemon")
      durations.observe(labelsOf(handler), (performance.now() - startedAt) / 1_000);
    return ending;
  });
}

function measureWebhooks(
  { observer, webhookPort, definition: { webhooks } }: Subject,
  registry: AnyRegistry,
): void {
  if (!webhooks) return;
  new Gauge({
    name: "crdkit_webhook_wiring_faults",
    help: "Faults that keep the API server from calling the webhooks. /healthz lists them.",
    registers: [registry],
    collect() {
      this.set(webhookPort.findings.filter(({ broken }) => broken).length);
    },
  });
  const calls = new Counter({
    name: "crdkit_webhook_calls_total",
    help: "Calls of a webhook, by how they ended: allowed, denied, converted or failed.",
    labelNames: [...handlerLabels, "outcome"],
    registers: [registry],
  });
  const durations = new Histogram({
    name: "crdkit_webhook_duration_seconds",
    help: "How long calls of a webhook took.",
    labelNames: handlerLabels,
    buckets: buckets.filter((seconds) => seconds <= 30),
    registers: [registry],
  });

  const expect = (labels: Pick<WebhookCall, "kind" | "type" | "handler">, outcomes: string[]): void =>
    outcomes.forEach((outcome) => calls.inc({ ...labels, outcome }, 0));
  for (const { kind, type, id } of webhooks.admissions)
    expect({ kind: kind.kind, type, handler: id }, ["allowed", "denied", "failed"]);
  for (const { to, type } of [...webhooks.conversions.values()].flat())
    expect({ kind: to.kind, type, handler: conversionName(to) }, ["converted", "failed"]);
  wrapWebhooks(observer, async ({ kind, type, handler }, answer) => {
    const stopTimer = durations.startTimer({ kind, type, handler });
    const answered = await answer();
    stopTimer();
    calls.inc({ kind, type, handler, outcome: answered.outcome });
    return answered;
  });
}

function measureRequests({ observer }: Subject, registry: AnyRegistry): void {
  const requests = new Counter({
    name: "crdkit_api_requests_total",
    help: "Requests to the API server. The code is 0 if no reply came.",
    labelNames: ["verb", "resource", "code"],
    registers: [registry],
  });
  const durations = new Histogram({
    name: "crdkit_api_request_duration_seconds",
    help: "How long requests took; for a watch, until it opened.",
    labelNames: ["verb"],
    buckets,
    registers: [registry],
  });
  observer.response = ({ verb, resource, code, seconds }) => {
    // Paths that name no resource are without number.
    requests.inc({ verb, resource: resource.startsWith("/") ? "other" : resource, code });
    durations.observe({ verb }, seconds);
  };
}

function measureEngine({ observer, engine }: Subject, registry: AnyRegistry): void {
  gauge(registry, "queue_depth", "Objects that are waiting for their turn.", () => engine.queue.waiting);
  gauge(registry, "queue_active", "Objects that are having their turn.", () => engine.queue.working);
  gauge(
    registry,
    "watches_failing",
    "Watches that are down now.",
    () => engine.cache.watches.failing().length,
  );
  new Gauge({
    name: "crdkit_objects",
    help: "Objects that this replica handles.",
    labelNames: ["kind"],
    registers: [registry],
    collect() {
      this.reset();
      for (const controller of engine.controllers.values())
        this.inc({ kind: controller.descriptor.kind }, [...controller.all()].length);
    },
  });
  const cacheGauge = (name: string, help: string, figure: (store: Store) => number): unknown =>
    new Gauge({
      name,
      help,
      labelNames: ["kind"],
      registers: [registry],
      collect() {
        this.reset();
        for (const store of engine.cache.all()) this.inc({ kind: store.descriptor.kind }, figure(store));
      },
    });
  cacheGauge(
    "crdkit_cache_objects",
    "Objects in the cache, whole or as metadata.",
    ({ objects }) => objects.size,
  );
  cacheGauge("crdkit_cache_bytes", "About their size as JSON.", (store) => usageOf(store).bytes);
  const restarts = new Counter({
    name: "crdkit_watch_restarts_total",
    help: "Watches that were opened again after a failure.",
    labelNames: ["kind"],
    registers: [registry],
  });
  observer.watching = ({ kind }, recovered) => restarts.inc({ kind }, recovered ? 1 : 0);
}

function measureCoordination(subject: Subject, registry: AnyRegistry): void {
  gauge(registry, "lease_held", "1 on the leader, or on a replica that has a shard.", () =>
    Number(subject.coordinator?.holdsLease ?? false),
  );
  new Counter({
    name: "crdkit_lease_losses_total",
    help: "Times that this replica lost its Lease without giving it up.",
    registers: [registry],
    collect() {
      this.reset();
      this.inc(subject.coordinator?.losses ?? 0);
    },
  });
  gauge(registry, "preempted", "1 while this replica stands by for `crdkit run --preempt`.", () =>
    Number(subject.coordinator?.preemptor !== undefined),
  );
  if (subject.definition.coordination.mode !== "sharded") return;
  gauge(registry, "shards", "Replicas that share the objects.", () => subject.coordinator?.members ?? 0);
}

/** A gauge that is read at each scrape, and costs nothing in between. */
function gauge(registry: AnyRegistry, name: string, help: string, read: () => number): void {
  new Gauge({
    name: `crdkit_${name}`,
    help,
    registers: [registry],
    collect() {
      this.set(read());
    },
  });
}
