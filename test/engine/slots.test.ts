import { expect, test } from "vitest";
import { Slots } from "../../src/engine/slots.js";

/** One slot, which is taken, and a line for it. Only "busy" cannot be woken. */
function lineOf(...items: string[]) {
  const woken: string[] = [];
  const slots = new Slots<string>(1, (item) => item !== "busy" && woken.push(item) > 0);
  slots.take("holder");
  for (const item of items) slots.isFullFor(item);
  return { slots, woken };
}

test("a free slot is kept for the first in line", () => {
  const { slots, woken } = lineOf("a", "b");
  slots.giveBack();
  expect([woken, slots.isFullFor("holder"), slots.isFullFor("a")]).toEqual([["a"], true, false]);
});

test("it goes past those who are busy, decline or leave", () => {
  const { slots, woken } = lineOf("busy", "a", "b", "c");
  slots.giveBack();
  slots.decline("a");
  slots.leave("b");
  expect(woken).toEqual(["a", "b", "c"]);
});
