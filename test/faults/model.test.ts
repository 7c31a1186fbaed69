import fc from "fast-check";
import { afterEach, beforeEach, expect, test, vi } from "vitest";
import { World } from "./model/world.js";

const size = fc.nat(3);
const treatment = fc.constantFrom("answered", "late", "lost", "unavailable", "forbidden");
const move = (
  weight: number,
  name: keyof World,
  parameter: fc.Arbitrary<unknown> = fc.constant(undefined),
) => ({
  weight,
  arbitrary: fc.tuple(fc.constant(name), parameter),
});
const moves = fc.oneof(
  move(8, "proceed", fc.constantFrom(1, 2, 4, 100)),
  move(6, "request", treatment),
  move(4, "handler", fc.boolean()),
  move(5, "deliver"),
  move(3, "catchUp"),
  move(4, "resizeDuring", fc.tuple(size, treatment)),
  move(3, "wait", fc.constantFrom(600, 5_000, 25_000)),
  move(5, "resize", size),
  move(2, "foreignCondition", size),
  move(2, "foreignFinalizer"),
  move(1, "undoResult"),
  move(1, "delete"),
  move(1, "recreate", size),
  move(3, "relist"),
  move(1, "crash"),
);

async function play(statusSubresource: boolean, history: [keyof World, unknown][]) {
  const world = new World(statusSubresource);
  const { referee, server } = world;
  for (const [name, parameter] of history) {
    await world.wait(1);
    await (world[name] as any)(parameter);
  }
  await world.calmDown();
  referee.converged(server.object);

  const { writes, ticks } = referee;
  const lives = server.object && !server.object.metadata.deletionTimestamp;
  await world.wait(61_000);
  await world.proceed();
  referee.require("a timer goes on firing", !lives || referee.ticks > ticks);
  referee.require(
    "an object that has gone is forgotten",
    [...world.process.engine.inHand()].length === (server.object ? 1 : 0),
  );
  // Without the subresource each status write moves the generation, so a restart has a newer one to report.
  if (statusSubresource) world.crash();
  await world.proceed();
  referee.require("nothing is written once converged, even after a restart", referee.writes === writes);

  vi.clearAllTimers();
  expect([...new Set(referee.violations)].join("; ")).toBe("");
}

beforeEach(() => {
  vi.useFakeTimers();
  // The jitter of back-offs would make a history unrepeatable.
  vi.spyOn(Math, "random").mockReturnValue(0.5);
});
afterEach(() => {
  vi.useRealTimers();
  vi.restoreAllMocks();
});

test("every guarantee holds over random histories of edits, faults and crashes", { timeout: 0 }, async () => {
  const { MODEL_SEED = 1, MODEL_RUNS = 400 } = process.env;
  const histories = fc.array(moves, { maxLength: 60, size: "max" });
  await fc.assert(fc.asyncProperty(fc.boolean(), histories, play), {
    seed: +MODEL_SEED,
    numRuns: +MODEL_RUNS,
  });
});
