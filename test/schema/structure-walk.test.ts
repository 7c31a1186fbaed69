import { expect, test } from "vitest";
import { structureProblems } from "../../src/schema/structure/structure.js";

test("a hole in a list is checked, as the null that it is sent as", () => {
  const list = Object.assign([], { 0: "a", 2: "c" });
  expect(structureProblems({ type: "array", items: { type: "string" } }, list)).toEqual([
    { path: [1], rule: "type", message: "must be a string, not null" },
  ]);
});
