import { setImmediate } from "node:timers/promises";
import { SpanStatusCode, trace } from "@opentelemetry/api";
import { InMemorySpanExporter, NodeTracerProvider, SimpleSpanProcessor } from "@opentelemetry/sdk-trace-node";
import { PermanentError } from "crdkit";
import { afterAll, beforeAll, beforeEach, expect, it } from "vitest";
import { cluster, describeCluster } from "../support/cluster.js";
import { testKind } from "../support/kinds.js";
import { versionedKind } from "../webhooks/support.js";
import { monitored } from "./monitored.js";

const Widget = testKind("tracing.test");
const exporter = new InMemorySpanExporter();
const spans = () => exporter.getFinishedSpans();

describeCluster("with an OpenTelemetry SDK", () => {
  beforeAll(async () => {
    new NodeTracerProvider({ spanProcessors: [new SimpleSpanProcessor(exporter)] }).register();
    await cluster.installCrds(Widget.crd);
  });
  beforeEach(() => exporter.reset());
  // Test files share a process, and the SDK registers itself for all of it.
  afterAll(() => void Reflect.deleteProperty(globalThis, Symbol.for("opentelemetry.js.api.1")));

  it("a handler runs inside its span, and is still counted", async () => {
    const { start, create, namespace } = await monitored(Widget);
    const handler = Widget.onCreate({ id: "sign" }, async () => {
      await setImmediate();
      trace.getTracer("user").startSpan("inner").end();
    });
    const { metric } = await start([handler]);
    await create();
    await expect.poll(() => spans().map(({ name }) => name)).toEqual(["inner", "Widget.onCreate sign"]);
    const [inner, outer] = spans();
    expect(inner!.parentSpanContext?.spanId).toBe(outer!.spanContext().spanId);
    expect(outer!.attributes).toMatchObject({ "k8s.namespace.name": namespace, "crdkit.object.name": "one" });
    expect(await metric('crdkit_handler_runs_total{kind="Widget",type="onCreate",handler="sign"}')).toBe(1);
  });

  it("a failure marks the span", async () => {
    const { start, create } = await monitored(Widget);
    await start([Widget.onCreate({ id: "sign" }, () => Promise.reject(new PermanentError("no key")))]);
    await create();
    await expect
      .poll(spans)
      .toMatchObject([
        { status: { code: SpanStatusCode.ERROR, message: "no key" }, events: [{ name: "exception" }] },
      ]);
  });

  it("a run that waits says what for, and is no error", async () => {
    const { start, create } = await monitored(Widget);
    await start([Widget.onCreate({ id: "sign" }, ({ waitFor }) => waitFor(false, "a key"))]);
    await create();
    const attributes = { "crdkit.waiting": "waiting for a key" };
    await expect
      .poll(spans)
      .toMatchObject([{ status: { code: SpanStatusCode.UNSET }, events: [], attributes }]);
  });

  it("each call of a webhook has a span and is counted, by its outcome", async () => {
    const { Alpha, Box, conversions, crd } = versionedKind("webhooks.tracing.test");
    await cluster.installCrds(crd);
    const { start, namespace } = await monitored(Box);
    const check = Box.onValidate({ id: "check", failurePolicy: "Ignore" }, ({ object, deny }: any) => {
      trace.getTracer("user").startSpan("inner").end();
      if (object.metadata.name === "denied") deny("no");
      if (object.metadata.name === "failed") throw new Error("broken");
    });
    const webhooks = { loopback: { kubeConfig: cluster.kubeConfig } };
    const { metric } = await start([check, ...conversions], { name: "webhooks.tracing.test", webhooks });
    const calls = (type: string, handler: string, outcome: string) =>
      metric(
        `crdkit_webhook_calls_total{kind="Box",type="${type}",handler="${handler}",outcome="${outcome}"}`,
      );
    expect([
      await calls("onValidate", "check", "denied"),
      await calls("onConvert", "to-v1", "failed"),
    ]).toEqual([0, 0]);

    const outcomes = ["allowed", "denied", "failed"];
    for (const name of outcomes)
      await cluster.client.create(Box, { metadata: { name, namespace }, spec: { size: {} } }).catch(() => {});
    const named = (name: string) => spans().filter((span) => span.name === name);
    expect(named("Box.onValidate check")).toMatchObject(
      outcomes.map((outcome) => ({
        attributes: { "crdkit.object.name": outcome, "crdkit.webhook.outcome": outcome },
        status: { code: outcome === "failed" ? SpanStatusCode.ERROR : SpanStatusCode.UNSET },
      })),
    );
    expect(named("inner")[0]!.parentSpanContext?.spanId).toBe(
      named("Box.onValidate check")[0]!.spanContext().spanId,
    );
    for (const outcome of outcomes) expect(await calls("onValidate", "check", outcome)).toBe(1);
    expect(
      await metric('crdkit_webhook_duration_seconds_count{kind="Box",type="onValidate",handler="check"}'),
    ).toBe(3);

    await cluster.client.get(Alpha, { namespace, name: "allowed" });
    expect(named("Box.onConvert to-v1alpha1")[0]?.attributes).toMatchObject({
      "crdkit.webhook.objects": 1,
      "crdkit.webhook.outcome": "converted",
    });
    expect(await calls("onConvert", "to-v1alpha1", "converted")).toBeGreaterThan(0);
  });

  it("a run does not join the trace of whatever woke it", async () => {
    const { start, create, ref } = await monitored(Widget);
    const { runtime } = await start([Widget.reconcile({ id: "sync" }, () => {})]);
    await create();
    await expect.poll(spans).toHaveLength(1);
    trace.getTracer("user").startActiveSpan("waker", () => runtime.engine.trigger(Widget, ref("one")));
    await expect
      .poll(() => spans().map(({ parentSpanContext }) => parentSpanContext))
      .toEqual([undefined, undefined]);
  });
});
