import { setImmediate } from "node:timers/promises";
import fc from "fast-check";
import { expect, test } from "vitest";
import { WorkQueue } from "../../src/engine/queue.js";

test("no item is worked on twice at once, concurrency is kept, and every add is followed by work", async () => {
  const adds = fc.array(fc.tuple(fc.nat(5), fc.constantFrom("fresh", "backlog"), fc.boolean()), {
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
    for (const [item, lane, pause] of steps) {
      owed.add(item);
      queue.add(item, lane);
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
    else if (waited) queue.add(item, "fresh");
  });
  queue.add("old", "backlog");
  queue.add("busy", "fresh");
  await queue.drained();
  expect(waited).toBe(false);
});
