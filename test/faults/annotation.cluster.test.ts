import { beforeAll, expect, test, vi } from "vitest";
import { finalizer, stage, stateKey } from "../engine/stage.js";
import { cluster, describeCluster } from "../support/cluster.js";
import { testKind } from "../support/kinds.js";
import type { Stage } from "./support.js";

const group = "annotation.faults.test";
const Widget = testKind(group);

/** As `kubectl replace` does: all metadata that the manifest lacks is dropped. */
async function replace(s: Stage, spec: object, metadata?: object) {
  const { apiVersion, kind, metadata: live } = await s.get();
  await cluster.request("PUT", `/apis/${group}/v1/namespaces/${s.namespace}/widgets/one`, {
    apiVersion,
    kind,
    metadata: { name: "one", resourceVersion: live.resourceVersion, ...metadata },
    spec,
  });
}

/** Loses the object while no operator runs, and makes it again from its backup: all but the uid and the status. */
async function restoreBackup(s: Stage) {
  await s.settle();
  await s.stop();
  const { metadata, spec } = await s.get();
  await s.patch({ metadata: { finalizers: [] } });
  await s.delete();
  await s.create(spec, { annotations: metadata.annotations, finalizers: metadata.finalizers });
}

function resizes() {
  const seen: string[] = [];
  const handler = Widget.onUpdate({ id: "resized", field: "spec.size" }, ({ object, old }) => {
    seen.push(`${old} to ${object.spec.size}`);
  });
  return { seen, handler };
}

const whenReady = ({ object }) => object.status?.a === "ready";

describeCluster("the state annotation in other hands", () => {
  beforeAll(() => cluster.installCrds(Widget.crd));

  test("onUpdate sees a change that comes with `kubectl replace`", async () => {
    const s = await stage(Widget);
    const { seen, handler } = resizes();
    await s.create({ size: 1 });
    await s.start([handler]);
    await s.settle();
    await replace(s, { size: 2 });
    await s.settle();
    expect(seen).toEqual(["1 to 2"]);
  });

  test("onUpdate sees a rollback that brings an older copy of the annotation with it", async () => {
    const s = await stage(Widget);
    const { seen, handler } = resizes();
    await s.create({ size: 1 });
    await s.start([handler]);
    await s.settle();
    const { metadata, spec } = await s.get();
    await s.patch({ spec: { size: 2 } });
    await s.settle();
    await s.patch({ metadata: { annotations: metadata.annotations }, spec });
    await s.settle();
    expect(seen).toEqual(["1 to 2", "2 to 1"]);
  });

  test.each([
    ["dropped", undefined],
    ["garbled", "{"],
    ["another object's", JSON.stringify({ v: 1, uid: "other", handlers: {} })],
  ])("an annotation that is %s is put back, with the finalizer, and nothing runs again", async (_, text) => {
    const s = await stage(Widget);
    const { seen, handler } = resizes();
    const [created, cleaned] = [vi.fn(), vi.fn()];
    const labels = { keep: "yes" };
    await s.create({ size: 1 }, { labels });
    await s.start([
      handler,
      Widget.onCreate({ id: "created" }, created),
      Widget.onDelete({ id: "cleaned", labels }, cleaned),
    ]);
    await s.settle();
    const records = await s.state();
    await replace(s, { size: 1 }, { annotations: { [stateKey]: text } });
    await s.settle();
    expect(await s.state()).toEqual(records);
    expect((await s.get()).metadata.finalizers).toEqual([finalizer]);
    await s.delete();
    await expect.poll(s.get).toBeUndefined();
    expect([seen.length, created.mock.calls.length, cleaned.mock.calls.length]).toEqual([0, 1, 1]);
  });

  test.each(["before", "after"])(
    "an armed onDelete runs for a restored object that is deleted %s the operator starts",
    async (when) => {
      const s = await stage(Widget);
      const clean = vi.fn();
      const handlers = [Widget.onDelete({ id: "clean", when: whenReady }, clean)];
      await s.create();
      await s.patchStatus({ a: "ready" });
      await s.start(handlers);
      await restoreBackup(s);
      if (when === "before") await s.delete();
      await s.start(handlers);
      await s.settle();
      await s.delete();
      await expect.poll(s.get).toBeUndefined();
      expect(clean).toHaveBeenCalledTimes(1);
    },
  );

  test("the outside thing of a restored object is deleted with it, although its filter no longer passes", async () => {
    const s = await stage(Widget);
    const things = new Set<string>();
    const handlers = [
      Widget.external(
        { id: "thing", when: whenReady, observe: () => things.has("one") || undefined },
        { create: () => things.add("one"), delete: () => things.delete("one") },
      ),
    ];
    await s.create();
    await s.patchStatus({ a: "ready" });
    await s.start(handlers);
    await restoreBackup(s);
    expect(things.size).toBe(1);
    await s.start(handlers);
    await s.delete();
    await expect.poll(s.get).toBeUndefined();
    expect(things.size).toBe(0);
  });

  test("a copy of the annotation without our finalizer arms nothing, and counts nothing as done", async () => {
    const s = await stage(Widget);
    const [created, cleaned] = [vi.fn(), vi.fn()];
    await s.create();
    await s.patchStatus({ a: "ready" });
    await s.start([
      Widget.onCreate({ id: "created" }, created),
      Widget.onDelete({ id: "cleaned", when: whenReady }, cleaned),
    ]);
    await s.settle();
    await s.create({}, { name: "copy", annotations: (await s.get()).metadata.annotations });
    await s.settle();
    expect((await s.get("copy")).metadata.finalizers).toBeUndefined();
    expect(created).toHaveBeenCalledTimes(2);
  });
});
