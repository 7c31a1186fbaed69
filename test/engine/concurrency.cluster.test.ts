import { beforeAll, expect, test } from "vitest";
import { cluster, describeCluster } from "../support/cluster.js";
import { gate } from "../support/gate.js";
import { testKind } from "../support/kinds.js";
import { stage } from "./stage.js";

const Widget = testKind("concurrency.test.example.com");
const names = ["a", "b", "c", "d"];

/** A handler's function that stays in until the test opens the gate. */
function room(counts: (context: any) => boolean = () => true) {
  const { open, opened } = gate();
  const seen = { inside: 0, most: 0, entered: [] as string[] };
  async function run(context: any) {
    if (!counts(context)) return;
    seen.entered.push(context.object.metadata.name);
    seen.most = Math.max(seen.most, ++seen.inside);
    await opened;
    seen.inside--;
  }
  return { open, seen, run };
}

describeCluster("a handler's concurrency", () => {
  beforeAll(() => cluster.installCrds(Widget.crd));

  test("at most so many objects run it at once, and those in line hold up no other handler", async () => {
    const s = await stage(Widget);
    const { open, seen, run } = room();
    const handlers = [
      Widget.onCreate({ id: "x", concurrency: 2 }, run),
      Widget.onCreate({ into: "a" }, () => "ran"),
    ];
    await s.start(handlers, { concurrency: 3 });
    for (const name of [...names, "e"]) await s.create({}, { name });
    await expect.poll(() => s.status("e")).toEqual({ a: "ran" });
    await s.delete("c");
    await expect.poll(() => s.get("c")).toBeUndefined();
    await s.create({}, { name: "f" });
    await expect.poll(() => s.status("f")).toEqual({ a: "ran" });
    open();
    await s.settle();
    expect(seen).toEqual({ inside: 0, most: 2, entered: ["a", "b", "d", "e", "f"] });
  });

  test("an object that keeps asking for another run cannot keep the slot", async () => {
    const s = await stage(Widget);
    const handler = Widget.reconcile({ id: "x", concurrency: 1 }, async ({ object, trigger }) => {
      if (object.metadata.name === "patient") return { a: "ran" };
      await s.get("greedy");
      trigger(Widget, object.metadata);
    });
    await s.create({}, { name: "greedy" });
    await s.start([handler]);
    await s.create({}, { name: "patient" });
    await expect.poll(() => s.status("patient")).toEqual({ a: "ran" });
  });

  test.each([
    ["an optional delete handler", "onDelete", { optional: true }],
    ["onEvent", "onEvent", {}],
  ])("it holds for %s when the objects are gone already", async (_, type, options) => {
    const s = await stage(Widget);
    const { open, seen, run } = room((context) => (context.type ?? "DELETED") === "DELETED");
    const { engine } = await s.start([Widget[type]({ id: "x", concurrency: 1, ...options }, run)]);
    for (const name of names) await s.create({}, { name });
    await s.settle();
    for (const name of names) await s.delete(name);
    const gone = () => [...engine.inHand()].filter(({ metadata }) => metadata.deletionTimestamp).length;
    await expect.poll(() => [gone(), engine.queue.waiting]).toEqual([names.length, 0]);
    open();
    await expect.poll(gone).toBe(0);
    expect(seen).toEqual({ inside: 0, most: 1, entered: names });
  });
});
