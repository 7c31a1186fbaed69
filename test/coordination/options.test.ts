import { expect, it } from "vitest";
import { defineCoordination } from "../../src/operator/coordination/options.js";

const settings = (given: any) => defineCoordination(given);

it("takes a plain mode, with client-go's timings", () => {
  expect(settings("leader")).toEqual({
    mode: "leader",
    leaseDuration: 15_000,
    renewDeadline: 10_000,
    retryPeriod: 2_000,
  });
  expect(settings(undefined).mode).toBe("none");
});

it("scales the other timings with leaseDuration", () => {
  expect(settings({ mode: "sharded", leaseDuration: "1m" })).toMatchObject({
    renewDeadline: 40_000,
    retryPeriod: 8_000,
  });
});

it.each([
  ["leeder", '"leeder" is not a mode'],
  [true, "true is not a mode"],
  [{}, "is not a mode"],
  [{ mode: "leader", namespace: "../x" }, "coordination.namespace"],
  [{ mode: "leader", leaseDuration: 1_500 }, "whole number of seconds"],
  [{ mode: "leader", renewDeadline: "15s" }, "shorter than leaseDuration"],
  [{ mode: "leader", retryPeriod: "6s" }, "at most half of renewDeadline"],
  [{ mode: "leader", retryPeriod: "soon" }, "coordination.retryPeriod"],
])("refuses %j", (coordination, message) => {
  expect(() => settings(coordination)).toThrow(message);
});
