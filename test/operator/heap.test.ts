import { execFileSync } from "node:child_process";
import { expect, test } from "vitest";

/** How many times its first size the young generation has, after much data has outlived it. */
function growthOfYoungHeap(...flags: string[]) {
  const script = `
    import { getHeapSpaceStatistics } from "node:v8";
    import { keepHeapSmall } from "./src/operator/heap.ts";
    const size = () => getHeapSpaceStatistics().find(({ space_name }) => space_name === "new_space").space_size;
    keepHeapSmall();
    const before = size();
    globalThis.kept = Array.from({ length: 1e6 }, (_, index) => ({ index }));
    console.log(size() / before);`;
  const args = [...flags, "--import", "tsx", "--input-type=module", "--eval", script];
  return Number(execFileSync(process.execPath, args, { encoding: "utf8" }));
}

test("the young heap stays small, unless the process has heap flags of its own", () => {
  expect(growthOfYoungHeap()).toBeLessThanOrEqual(2);
  expect(growthOfYoungHeap("--max-semi-space-size=64")).toBeGreaterThan(2);
});
