import { once } from "node:events";
import { ConfigMap } from "crdkit/k8s";
import { beforeAll, expect, test, vi } from "vitest";
import { fleet } from "../coordination/fleet.js";
import { stage } from "../engine/stage.js";
import { cluster, describeCluster } from "../support/cluster.js";
import { gate } from "../support/gate.js";
import { testKind } from "../support/kinds.js";
import { idle } from "./support.js";

const Widget = testKind("stale-external.faults.test");

const actions = () => ({ create: vi.fn(), upToDate: () => false, update: vi.fn(), delete: vi.fn() });

/** An `observe` whose first call hangs until it is told to stop, and then answers all the same. */
function lateObserver(answer: unknown) {
  const [called, answered] = [gate(), gate()];
  let calls = 0;
  async function observe({ signal }) {
    if (++calls > 1) throw new Error("unreachable");
    called.open();
    await once(signal, "abort");
    answered.open();
    return answer;
  }
  return { observe, called: called.opened, answered: answered.opened, calls: () => calls };
}

describeCluster("acts outside the cluster", () => {
  beforeAll(() => cluster.installCrds(Widget.crd));

  test("a `create` that makes the thing and then throws is not called again within the grace", async () => {
    const s = await stage(Widget);
    const observe = vi.fn(() => undefined as unknown);
    const create = vi.fn(() => Promise.reject(new Error("the reply was lost")));
    const options = { id: "thing", observe, creationGrace: "1h", backoff: "10ms" };
    const handlers = [Widget.external(options, { create, status: () => ({ a: "made" }) })];
    await s.create();
    const runtime = await s.start(handlers);
    await expect.poll(() => observe.mock.calls.length).toBeGreaterThan(1);
    await idle(runtime);
    await s.restart(handlers);
    await s.settle();
    observe.mockReturnValue("thing");
    await s.patch({ spec: { size: 1 } });
    await expect.poll(s.status).toEqual({ a: "made" });
    expect(create).toHaveBeenCalledTimes(1);
  });

  test.each([
    ["create", undefined],
    ["update", "thing"],
    ["delete", "thing"],
  ])("`%s` is not called after an `observe` that outlasted the timeout", async (action, answer) => {
    const s = await stage(Widget);
    const { observe, calls } = lateObserver(answer);
    const acts = actions();
    await s.create({}, { finalizers: ["test.example.com/finalizer"] });
    if (action === "delete") await s.delete();
    await s.start([Widget.external({ id: "thing", observe, timeout: "50ms", backoff: "10ms" }, acts)]);
    await expect.poll(calls).toBeGreaterThan(1);
    expect(acts[action]).not.toHaveBeenCalled();
  });

  test.for(["leader", "sharded"] as const)(
    "`create` is not called after the Lease was lost during `observe`, in %s mode",
    async (mode, context) => {
      const { start, create, leases, leasesPath } = await fleet(context, Widget, mode);
      const { observe, called, answered } = lateObserver(undefined);
      const acts = actions();
      await create("one");
      const { operator } = await start("a", [Widget.external({ id: "thing", observe }, acts)]);
      await called;
      await cluster.request("DELETE", `${leasesPath}/${(await leases())[0].metadata.name}`);
      await answered;
      await operator.stop();
      expect(acts.create).not.toHaveBeenCalled();
    },
  );

  test("an action is not called for a spec that the watch has yet to show is out of date", async () => {
    const s = await stage(Widget);
    const sizes: number[] = [];
    async function observe({ object }) {
      if (object.spec.size === 1) await s.patch({ spec: { size: 2 } });
      return sizes[0];
    }
    s.proxy.watches().hold();
    await s.create({ size: 1 });
    await s.start([
      Widget.external({ id: "thing", observe }, { create: ({ object }) => sizes.push(object.spec.size) }),
    ]);
    await expect.poll(() => sizes).toHaveLength(1);
    expect(sizes).toEqual([2]);
  });

  test("a delete handler is not retried for an object that a namesake has replaced unseen", async () => {
    const s = await stage(Widget);
    const clean = vi.fn().mockImplementationOnce(async () => {
      s.proxy.watches().hold();
      await s.patch({ metadata: { finalizers: [] } });
      await s.create();
      s.proxy.requests.length = 0;
      throw new Error("unreachable");
    });
    await s.create();
    const runtime = await s.start([Widget.onDelete({ id: "clean", backoff: "10ms" }, clean)]);
    await s.settle();
    await s.delete();
    await expect.poll(() => s.logs.about("will be retried")).toHaveLength(1);
    await expect.poll(() => s.proxy.find({ resource: "widgets" })).not.toEqual([]);
    await idle(runtime);
    expect(clean).toHaveBeenCalledTimes(1);
  });

  test("a thing is not taken as gone on the strength of a stale read", async () => {
    const s = await stage(Widget);
    const things = new Set<string>();
    await s.client.create(ConfigMap, { metadata: s.ref("where"), data: { at: "old" } });
    const at = ({ get }) => get(ConfigMap, { name: "where" }).data.at;
    await s.start([
      Widget.external(
        { id: "thing", reads: [ConfigMap], observe: (context) => things.has(at(context)) || undefined },
        {
          create: (context) => void things.add(at(context)),
          delete: (context) => void things.delete(at(context)),
        },
      ),
    ]);
    await s.create();
    await expect.poll(() => things.size).toBe(1);
    await s.settle();
    s.proxy.watches({ resource: "configmaps" }).hold();
    things.clear();
    things.add("new");
    await s.client.patch(ConfigMap, s.ref("where"), { data: { at: "new" } });
    await s.delete();
    await expect.poll(() => s.get()).toBeUndefined();
    expect([...things]).toEqual([]);
  });
});
