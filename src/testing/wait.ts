import { pause } from "../client/abort.js";

const patience = 90_000;
const interval = 50;

/** Asks again and again until `check` holds. `complaint` words the error for when it never does. */
export async function waitUntil(check: () => Promise<boolean>, complaint: () => string): Promise<void> {
  const deadline = performance.now() + patience;
  while (!(await check())) {
    if (performance.now() > deadline) throw new Error(`After ${patience / 1000} s, ${complaint()}`);
    await pause(interval);
  }
}
