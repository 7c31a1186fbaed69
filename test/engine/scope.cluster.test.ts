import { beforeAll, expect, test, vi } from "vitest";
import { cluster, describeCluster } from "../support/cluster.js";
import { gate } from "../support/gate.js";
import { object, testKind, text } from "../support/kinds.js";
import { stage } from "./stage.js";

const group = "scope.test.example.com";
const Widget = testKind(group);
const crds = "/apis/apiextensions.k8s.io/v1/customresourcedefinitions";

describeCluster("what an operator watches", () => {
  beforeAll(() => cluster.installCrds(Widget.crd));

  test("namespace globs are followed as namespaces come and go", async () => {
    const s = await stage(Widget);
    const handled: string[] = [];
    const populate = async (suffix: string) => {
      const namespace = `${s.namespace}-${suffix}`;
      await cluster.request("POST", "/api/v1/namespaces", { metadata: { name: namespace } });
      await s.create({ ref: suffix }, { namespace });
    };
    await populate("early");
    await populate("excluded");
    const namespaces = [`${s.namespace}-*`, "!*-excluded"];
    await s.start([Widget.reconcile({ id: "see" }, ({ object }) => void handled.push(object.spec.ref))], {
      namespaces,
    });
    await s.create({ ref: "outside" });
    await populate("late");
    await expect.poll(() => handled.toSorted()).toEqual(["early", "late"]);

    const late = { metadata: { name: `${s.namespace}-late` }, spec: { finalizers: [] } };
    const watches = s.proxy.watches({ namespace: late.metadata.name });
    await expect.poll(() => watches.count).toBe(1);
    await cluster.request("DELETE", `/api/v1/namespaces/${late.metadata.name}`);
    const terminating = await cluster.request("GET", `/api/v1/namespaces/${late.metadata.name}`);
    await cluster.request("PUT", `/api/v1/namespaces/${late.metadata.name}/finalize`, {
      ...terminating,
      spec: late.spec,
    });
    await expect.poll(() => watches.count).toBe(0);
  });

  test("a denied watch gives one clear message, and works once access is granted", async () => {
    const s = await stage(Widget);
    const denial = s.proxy.inject({ on: { resource: "widgets" }, refuse: 403, times: Infinity });
    await s.create();
    const { started } = s.launch([Widget.onCreate({ into: "a" }, () => "ran")]);
    await expect.poll(() => denial.hits.length).toBeGreaterThan(2);
    expect(s.logs.about("cannot watch widgets")).toMatchObject([
      { error: expect.stringContaining("403 Forbidden") },
    ]);
    denial.release();
    await started;
    await expect.poll(s.status).toEqual({ a: "ran" });
  });

  test("a CRD may be installed late, removed and installed again, while other kinds are handled", async () => {
    const Late = testKind(group, { kind: "Late" });
    const s = await stage(Late);
    await s.client.create(Widget, { metadata: s.ref("other") });
    s.launch([Late, Widget].map((Kind) => Kind.onCreate({ into: "a" }, () => "ran")));
    await expect.poll(() => s.logs.about("Is its CRD installed")).toHaveLength(1);
    await expect.poll(() => s.get("other", Widget)).toMatchObject({ status: { a: "ran" } });
    for (const round of [1, 2]) {
      await cluster.installCrds(Late.crd);
      await s.create();
      await expect.poll(s.status).toEqual({ a: "ran" });
      if (round === 2) break;
      await cluster.request("DELETE", `${crds}/${Late.crd.metadata.name}`);
      await expect.poll(() => s.logs.about("Is its CRD installed")).toHaveLength(2);
    }
  });

  test("a handler whose field the installed CRD lacks is stopped before it runs, until the CRD gains it", async () => {
    const Old = testKind(group, { kind: "Changing", status: object({ a: text }) });
    const New = testKind(group, { kind: "Changing", status: object({ a: text, b: text }) });
    await cluster.installCrds(Old.crd);
    const s = await stage(New);
    await expect
      .poll(async () => JSON.stringify(await cluster.request("GET", `/openapi/v3/apis/${group}/v1`)))
      .toContain("Changing");
    const sideEffect = vi.fn(() => "new");
    await s.create();
    await s.start([New.onCreate({ into: "a" }, () => "old"), New.onCreate({ into: "b" }, sideEffect)]);
    await s.settle();
    expect(await s.status()).toEqual({ a: "old" });
    expect(sideEffect).not.toHaveBeenCalled();
    expect(s.logs.about('Changing.onCreate "b" is stopped: the installed CRD has no status.b')).toHaveLength(
      1,
    );
    expect(s.logs.about("differs from the generated schema")).toMatchObject([{ paths: "status.b" }]);

    await cluster.installCrds(New.crd);
    await expect.poll(s.status).toEqual({ a: "old", b: "new" });
  });

  test("a CRD that matches the generated schema is not remarked on", async () => {
    const s = await stage(Widget);
    await s.start([Widget.onCreate({ into: "a" }, () => "ran")]);
    await s.settle();
    expect(s.logs.about("schema")).toEqual([]);
  });

  test("results still land when a CRD loses, and then regains, its status subresource", async () => {
    const [With, Without] = [true, false].map((statusSubresource) =>
      testKind(group, { kind: "Shifting", statusSubresource }),
    );
    await cluster.installCrds(With.crd);
    const s = await stage(With);
    await s.start([With.reconcile({ into: "count" }, ({ object }) => object.spec.size)]);
    await s.create({ size: 0 });
    for (const [size, { crd }] of [With, Without, With].entries()) {
      await cluster.installCrds(crd);
      await s.patch({ spec: { size } });
      await expect.poll(s.status).toEqual({ count: size });
    }
  });

  test("a fresh change goes ahead of the start-up backlog", async () => {
    const s = await stage(Widget);
    const [order, first] = [[] as string[], gate()];
    await Promise.all(Array.from({ length: 10 }, (_, i) => s.create({}, { name: `old-${i}` })));
    const handler = Widget.reconcile(
      { id: "note" },
      ({ object }) => (order.push(object.metadata.name), first.opened),
    );
    const { engine } = await s.start([handler], { concurrency: 1 });
    await expect.poll(() => order).toHaveLength(1);
    await s.create({}, { name: "fresh" });
    await expect.poll(() => engine.queue.waiting).toBe(10);
    first.open();
    await s.settle();
    expect(order.indexOf("fresh")).toBeLessThanOrEqual(2);
  });
});
