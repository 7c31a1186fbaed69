import { Operator } from "crdkit";
import { ConfigMap, Deployment } from "crdkit/k8s";
import { beforeAll, expect, test } from "vitest";
import { cluster, describeCluster } from "../support/cluster.js";
import { testKind } from "../support/kinds.js";
import { deploymentOf, ownedBy } from "../support/workloads.js";
import { finalizer, stage } from "./stage.js";

const Widget = testKind("take-over.test.example.com");
const marker = "kopf.zalando.org/KopfFinalizerMarker";
const lastHandled = (essence: object) => ({
  "kopf.zalando.org/last-handled-configuration": `${JSON.stringify(essence)}\n`,
});

describeCluster("takeOverFrom", () => {
  beforeAll(() => cluster.installCrds(Widget.crd));

  test("no clean-up is skipped, for objects that are deleted before, during and after the start", async () => {
    const s = await stage(Widget);
    const cleaned = new Set<string>();
    // The filter never passes, so only the former finalizer can arm it.
    const handler = Widget.onDelete(
      { id: "bye", labels: { tier: true }, backoff: "20ms" },
      ({ object, attempt }: any) => {
        if (attempt === 1) throw new Error("not yet");
        cleaned.add(object.metadata.name);
      },
    );
    const options = { takeOverFrom: { finalizers: [marker] } };
    const names = Array.from({ length: 30 }, (_, index) => `w${index}`);
    for (const name of names) await s.create({}, { name, finalizers: [marker] });
    for (const name of names.slice(0, 10)) await s.delete(name);
    await Promise.all([s.start([handler], options), ...names.slice(10, 20).map((name) => s.delete(name))]);
    await expect.poll(async () => (await s.get("w29")).metadata.finalizers).toEqual([finalizer]);
    await s.settle();
    await s.restart([handler], options);
    for (const name of names.slice(20)) await s.delete(name);
    await expect.poll(() => s.client.list(Widget, { namespace: s.namespace })).toEqual([]);
    expect([...cleaned].sort()).toEqual(names.sort());
  });

  test("the former finalizer goes in the write that adds ours, and others stay", async () => {
    const s = await stage(Widget);
    await s.create({}, { finalizers: ["other.example.com/keep", marker] });
    await s.start([Widget.onDelete({ id: "bye" }, () => {})], { takeOverFrom: { finalizers: [marker] } });
    await s.settle();
    expect(s.writes().map(({ body }: any) => body.metadata.finalizers)).toEqual([
      ["other.example.com/keep", finalizer],
    ]);
  });

  test("without a delete handler it just goes, under the derived RBAC", async () => {
    const s = await stage(Widget);
    const options = {
      takeOverFrom: { finalizers: [marker] },
      handlers: [Widget.reconcile({ id: "main" }, () => {})],
    };
    const operator = new Operator({ name: "test.example.com", namespaces: [s.namespace], ...options });
    await s.create({}, { finalizers: [marker] });
    await s.start(options.handlers, {
      ...options,
      kubeConfig: await cluster.kubeConfigForOperator(operator),
    });
    await expect.poll(async () => (await s.get()).metadata.finalizers).toBeUndefined();
  });

  test("what Kopf had finished is not repeated, and what changed since is seen", async () => {
    const s = await stage(Widget);
    const runs: unknown[][] = [];
    const note =
      (id: string) =>
      ({ object, old }: any) =>
        void runs.push([object.metadata.name, id, old]);
    const handlers = [
      Widget.onCreate({ id: "provision" }, note("provision")),
      Widget.onCreate({ id: "new" }, note("new")),
      Widget.onUpdate({ id: "size", field: "spec.size" }, note("size")),
      Widget.onUpdate(
        { id: "all", field: ["spec", "metadata.labels", "metadata.annotations", "status.a"] },
        note("all"),
      ),
    ];
    const labels = { tier: "db" };
    const essence = { spec: { size: 1 }, metadata: { labels } };
    await s.create({ size: 1 }, { name: "same", labels, annotations: lastHandled(essence) });
    await s.patchStatus({ a: "Kopf keeps no status" }, "same");
    await s.create({ size: 2 }, { name: "changed", labels, annotations: lastHandled(essence) });
    await s.create({}, { name: "half", annotations: { "kopf.zalando.org/provision": '{"success":true}' } });
    await s.create(
      {},
      { name: "unfinished", annotations: { "kopf.zalando.org/provision": '{"success":false}' } },
    );
    await s.start(handlers, { takeOverFrom: { kopf: { handled: ["provision"] } } });
    await s.settle();
    // The option can go again.
    await s.restart(handlers);
    await s.settle();
    expect(runs.sort()).toEqual([
      ["changed", "all", expect.objectContaining({ spec: { size: 1 } })],
      ["changed", "new", undefined],
      ["changed", "size", 1],
      ["half", "new", undefined],
      ["same", "new", undefined],
      ["unfinished", "new", undefined],
      ["unfinished", "provision", undefined],
    ]);
  });

  test("an applied child keeps none of the former manager's fields, and other children are left alone", async () => {
    const s = await stage(Widget);
    const parent = await s.create();
    const as = (fieldManager: string) => ({ fieldManager });
    const old = deploymentOf("web", "web:1", { OLD: "1" });
    await s.client.create(
      Deployment,
      ownedBy(parent, { ...old, metadata: { name: "web", labels: { old: "1" } } }),
      as("manager"),
    );
    await s.client.patch(Deployment, s.ref("web"), { metadata: { labels: { team: "a" } } }, as("someone"));
    for (const name of ["once", "unapplied"])
      await s.client.create(
        ConfigMap,
        ownedBy(parent, { metadata: { name }, data: { old: "1" } }),
        as("manager"),
      );
    const handler = Widget.reconcile(
      { id: "main", owns: [Deployment, ConfigMap], prune: true },
      async ({ apply }: any) => {
        await apply(deploymentOf("web", "web:2", { NEW: "1" }));
        await apply(new ConfigMap({ metadata: { name: "once" }, data: { new: "1" } }), { once: true });
      },
    );
    const options = { takeOverFrom: { fieldManagers: ["manager"] } };
    await s.start([handler], options);
    await s.settle();

    const { metadata, spec } = await s.get("web", Deployment);
    expect([metadata.labels, spec.template.spec.containers[0].env]).toEqual([
      { team: "a" },
      [{ name: "NEW", value: "1" }],
    ]);
    expect(metadata.managedFields.map(({ manager }: any) => manager).sort()).toEqual([
      "someone",
      "test.example.com/reconcile/main",
    ]);
    expect(metadata.ownerReferences).toHaveLength(1);
    for (const name of ["once", "unapplied"])
      expect((await s.get(name, ConfigMap)).data).toEqual({ old: "1" });
    await s.restart([handler], options);
    await s.settle();
    expect(s.writes()).toEqual([]);
  });
});

test.each([
  [{ finalizers: "a/b" }, "takeOverFrom.finalizers must be a list of names."],
  [{ finalizers: ["orphan"] }, '"orphan" is not a former operator\'s'],
  [{ finalizers: ["a.example.com/finalizer"] }, 'another name, such as "operator.a.example.com"'],
  [{ fieldManagers: ["a.example.com/reconcile/x"] }, "use `formerIds`"],
  [{ kopf: { handled: ["typo"] } }, '"typo" is not the id of an onCreate handler'],
  [{ kopf: true }, "takeOverFrom.kopf takes an object"],
])("takeOverFrom: %j is refused", (option: any, message) => {
  expect(() => new Operator({ name: "a.example.com", handlers: [], takeOverFrom: option })).toThrow(message);
});
