import { ConfigMap } from "crdkit/k8s";
import { beforeAll, expect, test } from "vitest";
import { cluster, describeCluster } from "../support/cluster.js";
import { testKind } from "../support/kinds.js";
import { stage } from "./stage.js";

const Widget = testKind("events.test.example.com");
const Global = testKind("events.test.example.com", { kind: "Global", namespaced: false });

async function eventsAbout({ metadata }) {
  return (await cluster.request("GET", `/api/v1/events?fieldSelector=involvedObject.uid=${metadata.uid}`))
    .items;
}

describeCluster("Kubernetes Events", () => {
  beforeAll(() => cluster.installCrds([Widget.crd, Global.crd]));

  test("an Event names the kind of a listed object, which arrives without one", async () => {
    const s = await stage(ConfigMap);
    const created = await s.client.create(ConfigMap, { metadata: s.ref("one") });
    await s.start([
      ConfigMap.onResume({ id: "say" }, ({ event }) => event({ reason: "Seen", message: "hello" })),
    ]);
    await expect
      .poll(() => eventsAbout(created))
      .toMatchObject([
        { type: "Normal", involvedObject: { apiVersion: "v1", kind: "ConfigMap", name: "one" } },
      ]);
  });

  test("repeated failures become one Event with a count", async () => {
    const s = await stage(Widget);
    await s.start([
      Widget.reconcile({ id: "flaky", retries: 3, backoff: 1 }, () => Promise.reject(new Error("no"))),
    ]);
    const created = await s.create();
    await expect
      .poll(() => eventsAbout(created))
      .toMatchObject([
        { type: "Warning", reason: "HandlerFailed", message: 'Handler "flaky" failed: no', count: 4 },
      ]);
  });

  test("a flood is limited, and a long message is cut between characters", async () => {
    const s = await stage(Widget);
    await s.start([
      Widget.reconcile({ id: "chatty" }, ({ event }) => {
        for (let i = 0; i < 1_000; i++) event({ reason: "Noise", message: `${i} ${"🙂".repeat(1_000)}` });
      }),
    ]);
    const created = await s.create();
    await expect.poll(() => eventsAbout(created)).toHaveLength(25);
    await s.stop();
    const events = await eventsAbout(created);
    expect(events).toHaveLength(25);
    expect(events[0].message).toMatch(/^\d+ (🙂)+…$/u);
    expect(Buffer.byteLength(events[0].message)).toBeLessThanOrEqual(1024);
  });

  test("a refused or malformed Event harms nothing", async () => {
    const s = await stage(Widget);
    const denial = s.proxy.inject({ on: { resource: "events" }, refuse: 403, times: Infinity });
    await s.start([
      Widget.onCreate({ into: "a" }, ({ event }) => {
        event({ reason: "Refused", message: "by the server" });
        event(undefined);
        return "landed";
      }),
    ]);
    await s.create();
    await denial.hit;
    await expect.poll(s.status).toEqual({ a: "landed" });
    expect(s.logs.about("an Event could not be posted")).toHaveLength(1);
  });

  test("a cluster-scoped object is handled, and has its Events in the default namespace", async () => {
    const s = await stage(Global);
    await s.start([
      Global.onCreate({ into: "a" }, ({ event }) => (event({ reason: "Seen", message: "" }), "landed")),
    ]);
    const created = await s.create();
    await expect.poll(s.status).toEqual({ a: "landed" });
    await expect.poll(() => eventsAbout(created)).toMatchObject([{ metadata: { namespace: "default" } }]);
  });
});
