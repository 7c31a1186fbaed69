import { ConfigMap, Secret } from "crdkit/k8s";
import { beforeAll, expect, test, vi } from "vitest";
import { stage } from "../engine/stage.js";
import { cluster, describeCluster } from "../support/cluster.js";
import { testKind } from "../support/kinds.js";
import { configMap, idle, refuseKind, uids, type Stage } from "./support.js";

const group = "stale-kinds.faults.test";
const Widget = testKind(group);
const Source = testKind(group, { kind: "Source" });

/** Keeps a ConfigMap for each of the named objects that exists. */
const mirror = (Read: any) =>
  Widget.reconcile(
    { into: "count", reads: [Read], owns: [ConfigMap], prune: true },
    async ({ object, get, apply }) => {
      for (const name of object.spec.names) if (get(Read, { name })) await apply(configMap(name));
      return object.spec.size;
    },
  );

async function startMirror(Read: any) {
  const s = await stage(Widget);
  for (const name of ["x", "y"]) await s.client.create(Read, { metadata: s.ref(name) });
  await s.create({ names: ["x", "y"], size: 1 });
  const runtime = await s.start([mirror(Read)]);
  await expect.poll(s.status).toEqual({ count: 1 });
  return { s, runtime, children: await uids(ConfigMap, s.namespace) };
}

/** Resolves once the operator has seen the change. */
async function resize(s: Stage, runtime: Awaited<ReturnType<Stage["start"]>>, size: number) {
  await s.patch({ spec: { size } });
  await expect.poll(() => [...runtime.engine.inHand()]).toMatchObject([{ spec: { size } }]);
  await idle(runtime);
}

describeCluster("a kind that cannot be listed or watched", () => {
  beforeAll(() => cluster.installCrds([Widget.crd, Source.crd]));

  test("no child is pruned when the version of a read kind is no longer served", async () => {
    const { s, runtime, children } = await startMirror(Source);
    const serve = (served: boolean) =>
      cluster.request(
        "PATCH",
        `/apis/apiextensions.k8s.io/v1/customresourcedefinitions/${Source.crd.metadata.name}`,
        [{ op: "replace", path: "/spec/versions/0/served", value: served }],
        "application/json-patch+json",
      );
    await serve(false);
    await expect.poll(() => s.logs.about("its CRD installed")).not.toEqual([]);
    await resize(s, runtime, 2);
    expect(await uids(ConfigMap, s.namespace)).toEqual(children);

    await serve(true);
    await expect.poll(s.status).toEqual({ count: 2 });
    expect(await uids(ConfigMap, s.namespace)).toEqual(children);
  });

  test.each([403, 404, 405])("a handler waits while a kind that it reads answers %i", async (code) => {
    const { s, runtime, children } = await startMirror(Secret);
    const refusal = await refuseKind(s, "secrets", code);
    await s.client.delete(Secret, s.ref("y"));
    await resize(s, runtime, 2);
    expect(await s.status()).toEqual({ count: 1 });
    expect(await uids(ConfigMap, s.namespace)).toEqual(children);

    refusal.release();
    await expect.poll(s.status).toEqual({ count: 2 });
    await expect.poll(() => uids(ConfigMap, s.namespace)).toEqual({ x: children.x });
  });

  test("a 404 for the handled kind deletes nothing: no DELETED event, no delete handler, no stopped daemon", async () => {
    const s = await stage(Widget);
    const calls: string[] = [];
    await s.create();
    const runtime = await s.start([
      Widget.onEvent({ id: "events" }, ({ type }) => void calls.push(type)),
      Widget.onDelete({ id: "forget", optional: true }, () => void calls.push("onDelete")),
      Widget.daemon({ id: "daemon" }, ({ signal }) => {
        return new Promise<void>((stopped) => (signal.onabort = () => (calls.push("stop"), stopped())));
      }),
    ]);
    await s.settle();
    const refusal = await refuseKind(s, "widgets", 404);
    await idle(runtime);
    refusal.release();
    await s.patch({ spec: { size: 1 } });
    await expect.poll(() => calls.length).toBeGreaterThan(1);
    expect(calls).toEqual(["ADDED", "MODIFIED"]);
  });

  test("a delete handler waits for a kind that it reads, and keeps the finalizer meanwhile", async () => {
    const s = await stage(Widget);
    const found: boolean[] = [];
    await s.create();
    const runtime = await s.start([
      Widget.onDelete({ id: "clean", reads: [Secret] }, ({ get }) => {
        found.push(get(Secret, { name: "login" }) !== undefined);
      }),
    ]);
    await s.settle();
    const refusal = await refuseKind(s, "secrets", 403);
    await s.client.create(Secret, { metadata: s.ref("login") });
    await s.delete();
    await expect
      .poll(() => [...runtime.engine.inHand()].every((one) => one.metadata.deletionTimestamp))
      .toBe(true);
    await idle(runtime);
    refusal.release();
    await expect.poll(s.get).toBeUndefined();
    expect(found).toEqual([true]);
  });

  test("a handler's first run does not look anything up in an index whose watch is down", async () => {
    const s = await stage(Widget);
    const all = Secret.index({ id: "all", key: () => "all" });
    const count = vi.fn(({ lookup }) => lookup(all, "all").length);
    const runtime = await s.start([Widget.onCreate({ into: "count" }, count)], { indices: [all] });
    const refusal = await refuseKind(s, "secrets", 403);
    await s.client.create(Secret, { metadata: s.ref("x") });
    await s.create();
    await expect.poll(() => [...runtime.engine.inHand()]).toHaveLength(1);
    await idle(runtime);
    refusal.release();
    await expect.poll(s.status).toBeDefined();
    expect(await s.status()).toEqual({ count: 1 });
  });
});
