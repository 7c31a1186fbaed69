import { setImmediate } from "node:timers/promises";
import fc from "fast-check";
import { expect, test } from "vitest";
import { WorkQueue } from "../../src/engine/queue.js";

test("no item is worked on twice at once, concurrency is kept, and every add is followed by work", async () => {
  const adds = fc.array(fc.tuple(fc.nat(5), fc.constantFrom("fresh", "backlog", "retry"), fc.boolean()), {
    size: "medium",
  });
  const property = fc.asyncProperty(adds, fc.integer({ min: 1, max: 4 }), async (steps, concurrency) => {
    const [active, owed, faults] = [new Set<number>(), new Set<number>(), [] as number[]];
    const queue = new WorkQueue<number>(concurrency, async (item) => {
      if (active.has(item) || active.size === concurrency) faults.push(item);
      active.add(item);
      owed.delete(item);
      for (let turn = 0; turn < item; turn++) await setImmediate();
      active.delete(item);
    });
    const kinds = [queue.addKind(), queue.addKind()];
    for (const [item, lane, pause] of steps) {
      owed.add(item);
      kinds[item % 2]!(item, lane);
      if (queue.waiting > 6) faults.push(item);
      if (pause) await setImmediate();
    }
    await queue.drained();
    expect([faults, [...owed]]).toEqual([[], []]);
  });
  await fc.assert(property, { seed: 1 });
});

test("an item that keeps changing cannot starve the backlog", async () => {
  let waited = true;
  const queue = new WorkQueue<string>(1, async (item) => {
    if (item === "old") waited = false;
    else if (waited) add(item, "fresh");
  });
  const add = queue.addKind();
  add("old", "backlog");
  add("busy", "fresh");
  await queue.drained();
  expect(waited).toBe(false);
});

/** A queue with four places, whose work never ends. */
function stuckQueue() {
  const started: string[] = [];
  const queue = new WorkQueue<string>(4, (item) => new Promise(() => started.push(item)));
  return { queue, started };
}

test("retries get at most half of the places", async () => {
  const { queue, started } = stuckQueue();
  const add = queue.addKind();
  for (const item of ["r1", "r2", "r3", "r4"]) add(item, "retry");
  await setImmediate();
  add("healthy", "fresh");
  await setImmediate();
  expect(started).toEqual(["r1", "r2", "healthy"]);
});

test("one kind leaves a place for another", async () => {
  const { queue, started } = stuckQueue();
  const [busy, quiet] = [queue.addKind(), queue.addKind()];
  for (const item of ["b1", "b2", "b3", "b4", "b5"]) busy(item, "fresh");
  await setImmediate();
  quiet("q1", "backlog");
  await setImmediate();
  expect(started).toEqual(["b1", "b2", "b3", "q1"]);
});
