import { afterEach, expect, test, vi } from "vitest";
import { Feed } from "../../src/cache/feed.js";
import { Watches } from "../../src/cache/watches.js";
import { Run } from "../../src/engine/effects/run.js";
import { ApiCluster } from "../../src/operator/api-cluster.js";
import { playAll } from "./model/history.js";

afterEach(() => vi.restoreAllMocks());

// `npm run soak:model -- --trace SEED` shows the history of a seed that fails here.
test("every guarantee holds over random histories of edits, faults and crashes", { timeout: 0 }, async () => {
  expect(Object.fromEntries(await playAll(1, 2_000))).toEqual({});
});

/** Replaces a method by one that is given the original. */
function replace(
  prototype: any,
  name: string,
  by: (original: (...args: any[]) => any, ...args: any[]) => unknown,
) {
  const original = prototype[name];
  vi.spyOn(prototype, name).mockImplementation(function (this: unknown, ...args) {
    return by(original.bind(this), ...args);
  });
}

const withoutFreshReads = () => replace(Run.prototype, "doubt", async () => undefined);
const withoutPreconditions = () =>
  replace(
    ApiCluster.prototype,
    "apply",
    (apply, kind, { metadata: { uid, resourceVersion, ...metadata }, ...child }, manager) =>
      apply(kind, { ...child, metadata }, manager),
  );
const withoutOwnWrites = () =>
  replace(
    Feed.prototype,
    "show",
    (show, key, reply, ...rest) => reply?.kind === "Part" || show(key, reply, ...rest),
  );
const withoutCatchingUp = () => replace(Watches.prototype, "catchUp", () => {});

test.for([
  ["no child that is wanted is deleted", withoutFreshReads],
  ["no child is adopted by a parent that is being deleted", withoutFreshReads],
  ["an action outside rests on a fresh read", withoutFreshReads],
  ["no child is taken from its owner", withoutPreconditions],
  ["a password never changes", withoutPreconditions],
  ["a read never goes behind our own write", withoutOwnWrites],
  ["a finished handler does not run again", withoutCatchingUp],
] as const)(
  "the model finds a fault whose fix is taken out: %s",
  { timeout: 0 },
  async ([promise, takeOut]) => {
    takeOut();
    const broken = await playAll(1, 2_000, (found) => found.has(promise));
    expect([...broken.keys()]).toContain(promise);
  },
);
