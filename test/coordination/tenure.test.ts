import { afterEach, beforeEach, expect, it, vi } from "vitest";
import { Tenure } from "../../src/operator/coordination/tenure.js";

const lease: any = { metadata: { name: "test" } };
const listener = { began: vi.fn(), lost: vi.fn() };
let tenure: Tenure;

const replyAfter = (delay: number) => async () => {
  vi.advanceTimersByTime(delay);
  return lease;
};

beforeEach(() => {
  vi.useFakeTimers();
  vi.clearAllMocks();
  tenure = new Tenure({ renewDeadline: 10_000, retryPeriod: 2_000 }, listener);
});
afterEach(() => void vi.useRealTimers());

it("runs from when the write was sent, not from its reply", async () => {
  await tenure.write("take", replyAfter(4_000));
  vi.advanceTimersByTime(5_999);
  expect(tenure.lease).toBe(lease);
  vi.advanceTimersByTime(1);
  expect(listener.lost).toHaveBeenCalledOnce();
});

it("does not begin with a reply that comes after the deadline", async () => {
  expect(await tenure.write("take", replyAfter(10_000))).toBe(false);
  expect(listener.began).not.toHaveBeenCalled();
});

it("is not revived by a renewal that succeeds after it has run out", async () => {
  await tenure.write("take", replyAfter(0));
  vi.advanceTimersByTime(9_000);
  expect(await tenure.write("renew", replyAfter(2_000))).toBe(false);
  expect(tenure.lease).toBeUndefined();
});

it("ends when the machine has slept, which moves only the wall clock", async () => {
  await tenure.write("take", replyAfter(0));
  vi.setSystemTime(Date.now() + 10_000);
  expect(tenure.lease).toBeUndefined();
});

it("is not lengthened by setting the wall clock back", async () => {
  await tenure.write("take", replyAfter(0));
  vi.setSystemTime(Date.now() - 3_600_000);
  vi.advanceTimersByTime(10_000);
  expect(tenure.lease).toBeUndefined();
});
