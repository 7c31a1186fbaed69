import { beforeAll, expect, test } from "vitest";
import { finalizer, stage } from "../engine/stage.js";
import { cluster, describeCluster } from "../support/cluster.js";
import { testKind } from "../support/kinds.js";

const Widget = testKind("sticky.test.example.com");
const Selected = Widget.where({ labels: { tier: "db" } });
const tier = (value: string | null) => ({ metadata: { labels: { tier: value } } });

async function setUp() {
  const s = await stage(Widget);
  const acts: string[] = [];
  const note =
    (what: string) =>
    ({ object }: any) =>
      void acts.push(`${what} ${object.metadata.name}`);
  const handlers = [
    Selected.onCreate({ id: "hello" }, note("create")),
    Selected.onDelete({ id: "bye" }, note("delete")),
  ];
  const watches = () =>
    s.proxy.find({ verb: "watch" }).map(({ query }) => query.labelSelector ?? query.fieldSelector);
  async function held(name = "one") {
    await s.create({}, { name, ...tier("db").metadata });
    await expect.poll(async () => (await s.get(name)).metadata.annotations).toBeDefined();
    await expect.poll(() => s.state(name)).toMatchObject({ "onCreate/hello": { done: true } });
  }
  return { ...s, acts, handlers, watches, held };
}

describeCluster("the label selector of a kind with a delete handler", () => {
  beforeAll(() => cluster.installCrds(Widget.crd));

  test("stays in the watch, and an object that leaves it is cleaned up only when it is deleted", async () => {
    const s = await setUp();
    await s.create({}, { name: "stranger" });
    const { engine } = await s.start(s.handlers);
    const cached = () =>
      [...[...engine.controllers.values()][0]!.store.objects.values()].map(({ metadata }) => metadata);
    await s.held();
    for (const value of [null, "db", "web"]) {
      const { metadata } = await s.patch(tier(value));
      await expect
        .poll(cached)
        .toMatchObject([{ resourceVersion: metadata.resourceVersion, finalizers: [finalizer] }]);
    }
    expect(s.acts).toEqual(["create one"]);
    await s.delete();
    await expect.poll(s.get).toBeUndefined();
    await expect.poll(cached).toEqual([]);
    expect([s.acts, new Set(s.watches())]).toEqual([
      ["create one", "delete one"],
      new Set(["tier=db", "metadata.name=one"]),
    ]);
  });

  test("objects that left it while the operator was down are found, be they deleted then or later", async () => {
    const s = await setUp();
    await s.start(s.handlers);
    for (const name of ["early", "late"]) await s.held(name);
    await s.stop();
    for (const name of ["early", "late"]) await s.patch(tier(null), name);
    await s.delete("early");
    await s.start(s.handlers);
    await expect.poll(() => s.get("early")).toBeUndefined();
    await s.delete("late");
    await expect.poll(() => s.get("late")).toBeUndefined();
    expect(s.acts.slice(2)).toEqual(["delete early", "delete late"]);
  });

  test.each([
    ["onResume", undefined],
    ["onEvent", "MODIFIED"],
  ])("does not hide from %s that an object was there before it got the label", async (method, type) => {
    const s = await setUp();
    const types: unknown[] = [];
    await s.create();
    await s.start([
      ...s.handlers,
      Selected[method]({ id: "seen" }, ({ type }: any) => void types.push(type)),
    ]);
    await s.settle();
    await s.patch(tier("db"));
    await expect.poll(() => types.slice(0, 1), { timeout: 5_000 }).toEqual([type]);
  });

  test("a shard that gets an object back handles it, although only its watch by name saw it return", async () => {
    const s = await setUp();
    const { engine } = await s.start(s.handlers);
    const controller = [...engine.controllers.values()][0]!;
    controller.cacheOnlyOwn();
    const versions = () => Array.from(engine.inHand(), ({ metadata }) => metadata.resourceVersion);
    await s.held();
    for (const value of [null, "db"]) {
      const { metadata } = await s.patch(tier(value));
      await expect.poll(versions).toEqual([metadata.resourceVersion]);
      s.proxy.watches(({ query }) => query.labelSelector !== undefined).hold();
    }
    await engine.releaseAll({ interrupt: false });
    await engine.assign(() => true);
    await engine.synced();
    expect(versions()).toHaveLength(1);
  });

  test("loses no object that leaves, returns and is made anew while the watch lags or is listed again", async () => {
    const s = await setUp();
    const { engine } = await s.start(s.handlers);
    const names = ["a", "b", "c", "d", "e", "f"];
    for (const name of names) await s.held(name);
    s.proxy.watches(({ query }) => query.labelSelector !== undefined).delay(150);
    await Promise.all(
      names.map(async (name, index) => {
        for (let flip = 0; flip <= index; flip++) await s.patch(tier(flip % 2 ? "db" : null), name);
        if (index % 3 === 0) void engine.cache.watches.relist(Widget["~descriptor"], s.namespace);
        await s.delete(name);
        await expect.poll(() => s.get(name)).toBeUndefined();
        await s.held(name);
      }),
    );
    await s.settle();
    const times = (what: string) =>
      names.map((name) => s.acts.filter((act) => act === `${what} ${name}`).length);
    expect([times("create"), times("delete")]).toEqual([names.map(() => 2), names.map(() => 1)]);
  });
});
