import { expect, test } from "vitest";
import { freePorts } from "../../src/testing/ports.js";

test("free ports are distinct, and below those that the system hands to other sockets", async () => {
  const ports = await freePorts(3);
  expect(new Set(ports).size).toBe(3);
  expect(Math.max(...ports)).toBeLessThan(32_768);
});
