import { afterEach, beforeEach, expect, it, vi } from "vitest";
import { Term } from "../../src/operator/coordination/term.js";

const lease: any = { metadata: { name: "test" } };
const listener = { began: vi.fn(), lost: vi.fn() };
let term: Term;

const replyAfter = (delay: number) => async () => {
  vi.advanceTimersByTime(delay);
  return lease;
};

beforeEach(() => {
  vi.useFakeTimers();
  vi.clearAllMocks();
  term = new Term({ renewDeadline: 10_000, retryPeriod: 2_000 }, listener);
});
afterEach(() => void vi.useRealTimers());

it("runs from when the write was sent, not from its reply", async () => {
  await term.write("take", replyAfter(4_000));
  vi.advanceTimersByTime(5_999);
  expect(term.lease).toBe(lease);
  vi.advanceTimersByTime(1);
  expect(listener.lost).toHaveBeenCalledOnce();
});

it("does not begin with a reply that comes after the deadline", async () => {
  expect(await term.write("take", replyAfter(10_000))).toBe(false);
  expect(listener.began).not.toHaveBeenCalled();
});

it("is not revived by a renewal that succeeds after it has run out", async () => {
  await term.write("take", replyAfter(0));
  vi.advanceTimersByTime(9_000);
  expect(await term.write("renew", replyAfter(2_000))).toBe(false);
  expect(term.lease).toBeUndefined();
});

it("ends when the machine has slept, which moves only the wall clock", async () => {
  await term.write("take", replyAfter(0));
  vi.setSystemTime(Date.now() + 10_000);
  expect(term.lease).toBeUndefined();
});

it("is not lengthened by setting the wall clock back", async () => {
  await term.write("take", replyAfter(0));
  vi.setSystemTime(Date.now() - 3_600_000);
  vi.advanceTimersByTime(10_000);
  expect(term.lease).toBeUndefined();
});
