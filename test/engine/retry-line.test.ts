import { afterEach, beforeEach, expect, test, vi } from "vitest";
import { RetryLine } from "../../src/engine/retry-line.js";

beforeEach(() => void vi.useFakeTimers());
afterEach(() => void vi.useRealTimers());

function lineOf(count: number) {
  const retried: number[] = [];
  const line = new RetryLine<number>((item) => retried.push(item));
  for (let item = 0; item < count; item++) line.join(item);
  return { line, retried };
}

test("10,000 pending objects retry five a second, in turn", () => {
  const { retried } = lineOf(10_000);
  vi.advanceTimersByTime(60_000);
  expect(retried).toEqual([...Array(10 + 5 * 60).keys()]);
});

test("once retries succeed, the line empties without waiting for the clock", () => {
  const { line, retried } = lineOf(10_000);
  for (let done = 0; done < retried.length; done++) line.succeeded();
  expect(retried).toHaveLength(10_000);
  expect(vi.getTimerCount()).toBe(0);
});

test("an object that leaves is not retried, and leaves no timer behind", () => {
  const { line, retried } = lineOf(11);
  line.leave(10);
  expect(vi.getTimerCount()).toBe(0);
  expect(retried).not.toContain(10);
});
