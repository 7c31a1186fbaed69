import { InvalidResultError } from "crdkit";
import { ConfigMap, Secret } from "crdkit/k8s";
import { runHandlers } from "crdkit/testing";
import { expect, test } from "vitest";
import { testKind } from "../support/kinds.js";

const Widget = testKind("offline.test.example.com");
const widget = new Widget({ spec: { size: 1 } });

test("gives the status, children and Events that handlers make from what they read", async () => {
  const handler = Widget.reconcile(
    { into: "a", owns: [ConfigMap], reads: [Secret] },
    async ({ apply, get, event }) => {
      await apply(new ConfigMap({ metadata: { name: "child" } }));
      event({ reason: "Made", message: "a child" });
      return get(Secret, { name: "token" }).type;
    },
  );
  const others = [new Secret({ metadata: { name: "token" }, type: "Opaque" })];
  expect(await runHandlers([handler], widget, { others })).toMatchObject({
    status: { a: "Opaque" },
    children: [{ kind: "ConfigMap", metadata: { name: "child", namespace: "default" } }],
    events: [{ type: "Normal", reason: "Made" }],
    failures: [],
  });
});

test("an invalid result is a failure, and its sibling lands", async () => {
  const handlers = [
    Widget.onCreate({ into: "count" }, () => "text"),
    Widget.onCreate({ into: "a" }, () => "fine"),
  ];
  const { status, failures } = await runHandlers(handlers, widget);
  expect(status).toEqual({ a: "fine" });
  expect(failures).toEqual([{ handler: "count", error: expect.any(InvalidResultError), final: true }]);
});

test("its object can be changed and run again, through an update and a deletion", async () => {
  const handlers = [
    Widget.onUpdate({ into: "a", field: "spec.size" }, ({ old }) => `was ${old}`),
    Widget.onDelete({ into: "b" }, () => "cleaned"),
  ];
  const created = await runHandlers(handlers, widget);
  const { object } = await runHandlers(handlers, { ...created.object, spec: { size: 2 } });
  expect(object.metadata.finalizers).toHaveLength(1);
  const metadata = { ...object.metadata, deletionTimestamp: "2030-01-01T00:00:00Z" };
  const deleted = await runHandlers(handlers, { ...object, metadata });
  expect(deleted.object).toMatchObject({
    metadata: { finalizers: [] },
    status: { a: "was 1", b: "cleaned" },
  });
});

test.each([
  ["onError", { onError: () => ({ a: "not yet" }) }, () => Promise.reject(new Error("later"))],
  ["a run that asks for another", {}, ({ requeueAfter }) => (requeueAfter("1h"), "not yet")],
])(
  "an into field that %s has set does not count as done, even after a restart",
  async (_, options, first) => {
    const handlers = (fn: unknown) => {
      const create = Widget.onCreate({ into: "a", ...options }, fn);
      return [create, Widget.onCreate({ into: "b", after: [create] }, () => "next")];
    };
    const { object, status } = await runHandlers(handlers(first), widget);
    expect(status).toEqual({ a: "not yet" });
    const restarted = await runHandlers(
      handlers(() => "made"),
      object,
    );
    expect(restarted.status).toEqual({ a: "made", b: "next" });
    expect(restarted.object.metadata.annotations ?? {}).toEqual({});
  },
);

test("a client call fails plainly unless it is supplied", async () => {
  const handlers = [
    Widget.onCreate({ into: "count" }, async ({ client }) => (await client.list(Secret)).length),
  ];
  expect((await runHandlers(handlers, widget)).failures[0].error.message).toContain(
    "client.list needs a cluster",
  );
  expect((await runHandlers(handlers, widget, { client: { list: async () => [] } })).status).toEqual({
    count: 0,
  });
});

test("an object has a time of creation, which a second run keeps", async () => {
  const handlers = [Widget.reconcile({ into: "a" }, ({ object }) => object.metadata.creationTimestamp)];
  const { object, status } = await runHandlers(handlers, widget);
  expect(Date.parse(status.a)).toBeLessThanOrEqual(Date.now());
  expect((await runHandlers(handlers, object)).status).toEqual(status);
});

test("a cluster-scoped object must name the namespace of what it reads or triggers", async () => {
  const Fleet = testKind("offline.test.example.com", { kind: "Fleet", namespaced: false });
  const handlers = [
    Fleet.onCreate({ id: "get", reads: [Secret] }, ({ get }) => void get(Secret, { name: "a" })),
    Fleet.onCreate({ id: "trigger" }, ({ trigger }) => trigger(Widget, { name: "a" })),
    Widget.reconcile({ id: "x" }, () => {}),
  ];
  const { failures } = await runHandlers(handlers, new Fleet({ spec: {} }));
  expect(failures.map(({ error }) => error.message)).toEqual([
    "cannot get a Secret: the ref needs a namespace",
    'cannot trigger Widget "a": the ref needs a namespace',
  ]);
});

test("webhooks alone are refused, since none would be called", async () => {
  await expect(runHandlers([Widget.onValidate({ id: "x" }, () => {})], widget)).rejects.toThrow(
    "Webhooks do not count",
  );
});

test("an object that the server would refuse is refused", async () => {
  const run = runHandlers([Widget.onCreate({ id: "x" }, () => {})], new Widget({ spec: { size: "large" } }));
  await expect(run).rejects.toThrow("spec.size");
});

test("null is stored in a required, nullable field", async () => {
  const leader = { type: "string", nullable: true };
  const status = { type: "object", properties: { leader }, required: ["leader"] };
  const Election = testKind("null.example.com", { status });
  const handler = Election.reconcile({ id: "elect" }, () => ({ leader: null }));
  const result = await runHandlers([handler], new Election({ spec: {} }));
  expect(result).toMatchObject({ status: { leader: null }, failures: [] });
});
