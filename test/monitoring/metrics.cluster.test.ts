import { PermanentError } from "crdkit";
import { Counter, Gauge, register, Registry } from "prom-client";
import { beforeAll, expect, it, onTestFinished } from "vitest";
import { cluster, describeCluster } from "../support/cluster.js";
import { gate } from "../support/gate.js";
import { testKind } from "../support/kinds.js";
import { monitored } from "./monitored.js";

const Widget = testKind("metrics.test");

describeCluster("metrics", () => {
  beforeAll(() => cluster.installCrds(Widget.crd));

  it("count runs, failures, durations and requests", async () => {
    const { start, create, settle } = await monitored(Widget);
    const { metric } = await start([
      Widget.reconcile({ into: "a" }, () => "done"),
      Widget.reconcile({ into: "count" }, () => "not a number"),
      Widget.reconcile({ id: "broken" }, () => Promise.reject(new PermanentError("no"))),
    ]);
    const labels = (id: string) => `kind="Widget",type="reconcile",handler="${id}"`;
    const failures = (id: string) => metric(`crdkit_handler_failures_total{${labels(id)},final="true"}`);
    expect(await failures("broken")).toBe(0);
    await create();
    await settle();
    expect([await failures("a"), await failures("count"), await failures("broken")]).toEqual([0, 1, 1]);
    expect(await metric(`crdkit_handler_runs_total{${labels("a")}}`)).toBe(1);
    expect(await metric(`crdkit_handler_duration_seconds_count{${labels("a")}}`)).toBe(1);
    expect(await metric('crdkit_api_requests_total{verb="patch",resource="widgets/status",code="200"}')).toBe(
      1,
    );
    expect(await metric('crdkit_api_request_duration_seconds_count{verb="patch"}')).toBe(1);
  });

  it("count a run that waits as a wait, and as no failure", async () => {
    const { start, create, settle } = await monitored(Widget);
    const waits = Widget.reconcile({ id: "x" }, ({ waitFor }) => waitFor(false, "it"));
    const { metric, text } = await start([waits, Widget.reportReady()]);
    const labels = 'kind="Widget",type="reconcile",handler="x"';
    expect(await metric(`crdkit_handler_waits_total{${labels}}`)).toBe(0);
    await create();
    await settle();
    expect(await metric(`crdkit_handler_waits_total{${labels}}`)).toBe(1);
    expect(await text("/metrics")).not.toMatch(/failures_total.* 1$|handler="Ready"/m);
  });

  it("show the queue", async () => {
    const { start, create } = await monitored(Widget);
    const held = gate();
    const { metric } = await start([Widget.reconcile({ id: "held" }, () => held.opened)], { concurrency: 1 });
    for (const name of ["one", "two", "three"]) await create({}, { name });
    await expect.poll(() => metric("crdkit_queue_depth")).toBe(2);
    expect([await metric("crdkit_queue_active"), await metric('crdkit_objects{kind="Widget"}')]).toEqual([
      1, 3,
    ]);
    held.open();
    await expect.poll(() => metric("crdkit_queue_depth")).toBe(0);
  });

  it("include those in prom-client's global registry", async () => {
    const { start } = await monitored(Widget);
    const { metric } = await start([]);
    new Counter({ name: "signed_total", help: "Signed." }).inc(7);
    onTestFinished(() => register.clear());
    expect(await metric("signed_total")).toBe(7);
  });

  it("take the format of the user's registry", async () => {
    const { start } = await monitored(Widget);
    const registry = new Registry<any>();
    registry.setContentType(Registry.OPENMETRICS_CONTENT_TYPE);
    new Counter({ name: "signed_total", help: "Signed.", registers: [registry] }).inc();
    const response = await (await start([], { monitoring: { registry } })).request("/metrics");
    const lines = (await response.text()).split("\n");
    expect(response.headers.get("content-type")).toContain("openmetrics");
    expect(lines).toEqual(expect.arrayContaining(["signed_total 1", "crdkit_queue_depth 0"]));
    expect(lines.slice(lines.indexOf("# EOF"))).toEqual(["# EOF", ""]);
  });

  it("answer 500 when the user's collector throws, and leave the health checks alone", async () => {
    const { start, logs } = await monitored(Widget);
    const registry = new Registry();
    new Gauge({
      name: "bad",
      help: "Bad.",
      registers: [registry],
      collect: () => Promise.reject(new Error("oops")),
    });
    const { request } = await start([], { monitoring: { registry } });
    expect([(await request("/metrics")).status, (await request("/readyz")).status]).toEqual([500, 200]);
    expect(logs.about("oops")).toHaveLength(1);
  });
});
