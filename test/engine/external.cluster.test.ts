import { beforeAll, expect, test, vi } from "vitest";
import { cluster, describeCluster } from "../support/cluster.js";
import { testKind } from "../support/kinds.js";
import { stage } from "./stage.js";

const Widget = testKind("external.test.example.com");

/** An outside service that holds one number for each handler. */
function service() {
  const things = new Map<string, number>();
  const calls: string[] = [];
  const handler = (id: string, options?: object) =>
    Widget.external(
      { id, backoff: 5, observe: () => things.get(id), ...options },
      {
        create: () => (calls.push(`create ${id}`), things.set(id, 0)),
        upToDate: ({ object, observed }) => observed === object.spec.size,
        update: ({ object }) => (calls.push(`update ${id}`), things.set(id, object.spec.size)),
        delete: () => (calls.push(`delete ${id}`), things.delete(id)),
        status: ({ observed }) => ({ count: observed }),
      },
    );
  return { things, calls, handler };
}

describeCluster("external", () => {
  beforeAll(() => cluster.installCrds(Widget.crd));

  test("things are made in order, kept in step, and removed in reverse", async () => {
    const s = await stage(Widget);
    const { calls, handler } = service();
    const base = handler("base");
    await s.start([base, handler("top", { after: [base] })]);
    await s.create({ size: 0 });
    await s.settle();
    await s.patch({ spec: { size: 2 } });
    await s.settle();
    expect(await s.status()).toEqual({ count: 2 });
    await s.delete();
    await expect.poll(s.get).toBeUndefined();
    expect(calls).toEqual([
      "create base",
      "create top",
      "update base",
      "update top",
      "delete top",
      "delete base",
    ]);
  });

  test("a throw from observe never means missing, so it neither creates nor lets the object go", async () => {
    const s = await stage(Widget);
    const { calls, handler } = service();
    const observe = vi.fn(() => Promise.reject(new Error("unreachable")));
    await s.start([handler("thing", { observe })]);
    await s.create({ size: 0 });
    await expect.poll(() => observe.mock.calls.length).toBeGreaterThan(1);
    await s.delete();
    await expect
      .poll(() => observe.mock.calls.filter(([{ object }]) => object.metadata.deletionTimestamp)[1])
      .toBeDefined();
    expect(calls).toEqual([]);
    expect(await s.get()).toBeDefined();
  });

  test("within the creation grace a thing is not made twice, even after a restart, and not left behind", async () => {
    const s = await stage(Widget);
    const { things, calls, handler } = service();
    let visible = false;
    const handlers = [
      handler("slow", { creationGrace: "1h", observe: () => (visible ? things.get("slow") : undefined) }),
    ];
    await s.start(handlers);
    await s.create({ size: 0 });
    await s.settle();
    await s.restart(handlers);
    await s.settle();
    await s.delete();
    await s.settle();
    expect(await s.get()).toBeDefined();
    visible = true;
    await s.restart(handlers);
    await expect.poll(s.get).toBeUndefined();
    expect(calls).toEqual(["create slow", "delete slow"]);
  });

  test("a filter that an earlier result satisfies arms the clean-up before anything is made", async () => {
    const s = await stage(Widget);
    const finalizersAtCreate: unknown[] = [];
    await s.start([
      Widget.reconcile({ into: "a" }, () => "go"),
      Widget.external(
        {
          id: "thing",
          when: ({ object }) => object.status?.a === "go",
          observe: () => finalizersAtCreate[0],
        },
        {
          create: async () => finalizersAtCreate.push((await s.get()).metadata.finalizers),
          delete: () => {},
        },
      ),
    ]);
    await s.create();
    await s.settle();
    expect(finalizersAtCreate).toEqual([["test.example.com/finalizer"]]);
  });
});
