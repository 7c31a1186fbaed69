import { afterEach, beforeEach, expect, test, vi } from "vitest";
import { LogBuffer } from "../../src/operator/log-buffer.js";

beforeEach(() => void vi.useFakeTimers());
afterEach(() => void vi.runAllTimers().useRealTimers());

function buffered() {
  const writes: string[] = [];
  return { writes, buffer: new LogBuffer((text) => writes.push(text)) };
}

test("a line after a quiet spell is written at once", () => {
  const { writes, buffer } = buffered();
  buffer.write("a\n");
  vi.advanceTimersByTime(50);
  buffer.write("b\n");
  expect(writes).toEqual(["a\n", "b\n"]);
});

test("lines that follow closely share one write, in order, within 50 ms", () => {
  const { writes, buffer } = buffered();
  for (const line of ["a\n", "b\n", "c\n"]) buffer.write(line);
  vi.advanceTimersByTime(50);
  expect(writes).toEqual(["a\n", "b\nc\n"]);
});

test("what waits is written when the process exits", () => {
  const { writes, buffer } = buffered();
  const others = process.listeners("exit");
  buffer.write("a\n");
  buffer.write("b\n");
  for (const listener of process.listeners("exit")) if (!others.includes(listener)) listener(0);
  expect(writes).toEqual(["a\n", "b\n"]);
});
