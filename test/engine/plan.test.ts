import { PermanentError, TemporaryError } from "crdkit";
import { describe, expect, test } from "vitest";
import { planBooks } from "../../src/engine/plan/bookkeeping.js";
import { plan } from "../../src/engine/plan/plan.js";
import { afterFailure } from "../../src/engine/plan/progress.js";
import { testKind } from "../support/kinds.js";

const Widget = testKind("plan.test.example.com");
const noop = () => {};
const now = 10_000;

/** Each handler's facts are given by its id. */
function situation(handlers: any[], facts: Record<string, any> = {}, terminating = false): any {
  const about = ({ id }) => facts[id] ?? {};
  const recorded = handlers.filter((handler) => about(handler).record);
  return {
    handlers,
    object: { metadata: { uid: "u", deletionTimestamp: terminating ? "2030-01-01T00:00:00Z" : undefined } },
    state: { records: Object.fromEntries(recorded.map((handler) => [handler.key, about(handler).record])) },
    now,
    firstSeenAt: now,
    preexisting: false,
    passes: (handler) => about(handler).passes ?? true,
    isDone: (handler) => about(handler).done ?? false,
    awaitsWrite: (handler) => about(handler).awaitsWrite ?? false,
    input: () => "current",
    memory: (handler) => ({ stale: false, running: false, changedAt: 0, ...about(handler) }),
  };
}

const ran = (outcome: string, more?: object) => ({
  progress: { outcome, input: "current", failures: 0, ...more },
});

describe("the planner", () => {
  test.each([
    ["has succeeded", { record: { done: true } }, "due"],
    ["is done", { done: true }, "due"],
    ["is done, but filtered out", { done: true, passes: false }, "blocked"],
    ["is filtered out", { passes: false }, "blocked"],
    ["has not run", {}, "blocked"],
    ["waits for a retry", ran("retrying", { dueAt: now + 1 }), "blocked"],
    ["asked to run again", ran("unfinished", { dueAt: now + 1 }), "blocked"],
    ["has failed", { record: { failed: "current" } }, "blocked"],
  ])("after a handler that %s", (_, first, standing) => {
    const earlier = Widget.onCreate({ id: "first" }, noop);
    const handlers = [
      earlier,
      Widget.onCreate({ id: "next", after: [earlier] }, noop),
      Widget.onCreate({ id: "other" }, noop),
    ];
    const verdicts = plan(situation(handlers, { first }));
    expect(handlers.slice(1).map((handler) => verdicts.get(handler)!.standing)).toEqual([standing, "due"]);
  });

  test.each([
    ["runs at once", {}, {}, { standing: "due" }],
    ["waits out its initial delay", { initialDelay: "2s" }, {}, { standing: "waiting", wakeAt: now + 2_000 }],
    [
      "waits for quiet",
      { idle: "3s" },
      { changedAt: now - 1_000 },
      { standing: "waiting", wakeAt: now + 2_000 },
    ],
    [
      "ignores changes",
      {},
      { ...ran("succeeded", { input: "old", dueAt: now + 5 }), stale: true },
      { wakeAt: now + 5 },
    ],
    [
      "runs when its time has come",
      {},
      ran("succeeded", { dueAt: now }),
      { standing: "due", scheduled: true },
    ],
    [
      "waits for its last result",
      {},
      { ...ran("succeeded", { dueAt: now }), awaitsWrite: true },
      { standing: "succeeded" },
    ],
  ])("a timer %s", (_, options, tick, verdict) => {
    const timer = Widget.timer({ id: "tick", every: "1s", ...options }, noop);
    expect(plan(situation([timer], { tick })).get(timer)).toMatchObject(verdict);
  });

  test("a delete handler that was never armed does not hold up the one after it", () => {
    const unarmed = Widget.onDelete({ id: "unarmed", when: () => false }, noop);
    const armed = Widget.onDelete({ id: "armed", when: () => false, after: [unarmed] }, noop);
    const facts = { unarmed: { passes: false }, armed: { passes: false, record: { armed: true } } };
    const deleting = situation([unarmed, armed], facts, true);
    expect([...plan(deleting).values()]).toEqual([{ standing: "inactive" }, { standing: "due" }]);
    expect(planBooks(deleting).finalizer).toBe(true);
  });

  test("a delete handler without filters needs the finalizer and no record", () => {
    expect(planBooks(situation([Widget.onDelete({ id: "clean" }, noop)]))).toEqual({
      records: {},
      finalizer: true,
    });
  });
});

describe("after a failure", () => {
  const delayAfter = (handler: any, attempt: number, error = new Error()) =>
    afterFailure(handler, { input: "", attempt }, error, 0).dueAt;

  test("the delay doubles up to its limit, less up to a fifth", () => {
    const handler = Widget.reconcile({ id: "x", backoff: { initial: 100, max: 500 } }, noop);
    for (const [attempt, longest] of [
      [1, 100],
      [2, 200],
      [3, 400],
      [4, 500],
      [2_000, 500],
    ]) {
      expect(delayAfter(handler, attempt)).toBeLessThanOrEqual(longest);
      expect(delayAfter(handler, attempt)).toBeGreaterThanOrEqual(longest * 0.8);
    }
    expect(delayAfter(handler, 1, new TemporaryError("", { delay: "1m" }))).toBe(60_000);
  });

  test("only a delete handler is retried after a permanent error", () => {
    expect(delayAfter(Widget.onCreate({ id: "x" }, noop), 1, new PermanentError())).toBeUndefined();
    expect(delayAfter(Widget.onDelete({ id: "x" }, noop), 1, new PermanentError())).toBeGreaterThan(0);
  });
});
