import { PermanentError, TemporaryError } from "crdkit";
import { describe, expect, test } from "vitest";
import { finalizerName, stateAnnotation } from "../../src/core/annotation.js";
import { digestFields } from "../../src/core/fields.js";
import { owedMetadata, plan } from "../../src/core/plan.js";
import { reduce } from "../../src/core/reduce.js";
import { handlerState } from "../../src/core/state.js";
import { testKind } from "../support/kinds.js";
import { operator, Scene } from "./scene.js";

const Widget = testKind("plan.test.example.com");
const noop = () => {};
const now = 10_000;
const finalizers = [finalizerName(operator)];
const deleting = { deletionTimestamp: "2030-01-01T00:00:00Z", finalizers };
const failure = { error: new Error("it broke") };

describe("a verdict", () => {
  const failed = digestFields(undefined, { metadata: { uid: "u" }, spec: { size: 1 } } as any);
  test.each([
    ["has succeeded", { record: { done: true } }, "due"],
    ["is done", { options: { done: () => true } }, "due"],
    ["is done, but filtered out", { options: { done: () => true, when: () => false } }, "blocked"],
    ["is filtered out", { options: { when: () => false } }, "blocked"],
    ["has not run", {}, "blocked"],
    ["waits for a retry", { ran: [failure] }, "blocked"],
    ["asked to run again", { ran: [undefined, 1] }, "blocked"],
    ["has failed", { record: { failed } }, "blocked"],
  ])("after a handler that %s", (_, { options, record, ran }: any, state) => {
    const first = Widget.onCreate({ id: "first", ...options }, noop);
    const others = [
      Widget.onCreate({ id: "next", after: [first] }, noop),
      Widget.onCreate({ id: "other" }, noop),
    ];
    const scene = new Scene([first, ...others], { records: record && { [first.key]: record } });
    if (ran) scene.run(first, ...ran);
    expect(others.map((handler) => scene.verdict(handler).state)).toEqual([state, "due"]);
  });

  const resize = { spec: { size: 2 } };
  test.each([
    ["runs at once", {}, noop, { state: "due" }],
    ["waits out its initial delay", { initialDelay: "2s" }, noop, { state: "waiting", wakeAt: now + 2_000 }],
    [
      "waits for quiet",
      { idle: "3s" },
      (s) => s.wait(500).edit(resize).wait(1_000),
      { state: "waiting", wakeAt: now + 3_500 },
    ],
    [
      "ignores changes",
      {},
      (s, handler) => s.run(handler).edit(resize).tell({ type: "invalidated", handler, cause: "a read" }),
      { state: "done", wakeAt: now + 1_000 },
    ],
    [
      "runs when its time has come",
      {},
      (s, timer) => s.run(timer).wait(1_000),
      { state: "due", scheduled: true },
    ],
    [
      "waits for its last result",
      { into: "a" },
      (s, timer) => s.run(timer, { value: "x" }).wait(1_000),
      { state: "done" },
    ],
    [
      "asks `when` again at each tick",
      { when: () => false },
      noop,
      { state: "filtered", wakeAt: now + 1_000 },
    ],
  ])("a timer %s", (_, options, history: any, verdict) => {
    const timer = Widget.timer({ id: "tick", every: "1s", ...options }, noop);
    const scene = new Scene([timer]);
    history(scene, timer);
    expect(scene.verdict(timer)).toMatchObject(verdict);
  });

  test.each([
    [{ labels: { tier: "db" } }, 'label tier is "web", and must be "db"'],
    [{ labels: { team: true } }, "label team is not set"],
    [{ annotations: { token: "x" } }, 'annotation token has another value, and must be "x"'],
    [{ when: () => false }, "`when` is false"],
  ])("names the filter that fails: %j", (options, reason) => {
    const handler = Widget.reconcile({ id: "x", ...options }, noop);
    const scene = new Scene([handler], {
      metadata: { labels: { tier: "web" }, annotations: { token: "secret" } },
    });
    expect(scene.verdict(handler)).toMatchObject({ state: "filtered", reason });
  });

  test("blocks a handler while a kind that it reads is stale, and nothing runs without the Lease", () => {
    const handler = Widget.reconcile({ id: "x" }, noop);
    const scene = new Scene([handler]);
    expect(scene.next()).toMatchObject({ type: "run" });
    scene.view.holdsLease = false;
    expect(scene.next()).toEqual({ type: "sleep" });
    scene.view.stale = () => "the watch of secrets is down";
    expect(scene.verdict(handler)).toEqual({ state: "blocked", reason: "the watch of secrets is down" });
  });
});

describe("deletion", () => {
  test("a delete handler that was never armed does not hold up the one after it", () => {
    const unarmed = Widget.onDelete({ id: "unarmed", when: () => false }, noop);
    const armed = Widget.onDelete({ id: "armed", when: () => false, after: [unarmed] }, noop);
    const scene = new Scene([unarmed, armed], {
      metadata: deleting,
      records: { [armed.key]: { armed: true } },
    });
    expect([unarmed, armed].map((handler) => scene.verdict(handler).state)).toEqual(["filtered", "due"]);
    expect(owedMetadata(scene.state, scene.view)).toBeUndefined();
  });

  test("a delete handler without filters needs the finalizer and no record", () => {
    const { state, view } = new Scene([Widget.onDelete({ id: "clean" }, noop)]);
    expect(owedMetadata(state, view)).toEqual({ records: undefined, finalizer: true, urgent: true });
  });

  test("a delete handler runs only on an object that was just read from the server", () => {
    const scene = new Scene([Widget.onDelete({ id: "clean" }, noop)], { metadata: deleting });
    expect(scene.next()).toEqual({ type: "refresh" });
    expect(scene.tell({ type: "refreshed" }).next()).toMatchObject({ type: "run" });
  });

  test.each([
    [finalizers, "due"],
    [[], "filtered"],
  ])("another uid's record arms a delete handler only if our finalizer came with it: %j", (names, state) => {
    const clean = Widget.onDelete({ id: "clean", when: () => false }, noop);
    const metadata = { ...deleting, uid: "restored", finalizers: [...names, "other.example.com/hold"] };
    expect(
      new Scene([clean], { metadata, records: { [clean.key]: { armed: true } } }).verdict(clean).state,
    ).toBe(state);
  });
});

test("what this process knows outlasts an annotation that is dropped", () => {
  const once = Widget.onCreate({ id: "once" }, noop);
  const scene = new Scene([once], { records: { [once.key]: { done: true } } });
  scene.edit({ metadata: { annotations: { [stateAnnotation(operator)]: null } } });
  expect(scene.verdict(once).state).toBe("done");
  expect(owedMetadata(scene.state, scene.view)?.records).toEqual({ [once.key]: { done: true } });
});

test("`reduce` and `plan` change nothing that they are given", () => {
  const handler = Widget.reconcile({ into: "a" }, noop);
  const scene = new Scene([handler, Widget.onUpdate({ id: "update" }, noop)]).run(handler, { value: "x" });
  const freeze = (value: any, key = ""): void => {
    if (typeof value !== "object" || !value || ["kind", "handler"].includes(key)) return;
    for (const [name, member] of Object.entries(Object.freeze(value))) freeze(member, name);
  };
  freeze(scene.state);
  expect(plan(scene.state, scene.view).effects).toEqual(plan(scene.state, scene.view).effects);
  expect(reduce(scene.state, { type: "gone", now }).results).toEqual([]);
  expect(scene.state.results).toHaveLength(1);
});

describe("after a failure", () => {
  function delayAfter(handler: any, attempts: number, error = new Error(), uid = "u") {
    const scene = new Scene([handler], { metadata: { uid } });
    for (let attempt = 0; attempt < attempts; attempt++) scene.run(handler, { error });
    const { dueAt } = handlerState(scene.state, handler).last!;
    return dueAt && dueAt - now;
  }

  test.each(["0000", "8000", "ffff"])(
    "the delay doubles up to its limit, less up to a fifth (uid %s)",
    (uid) => {
      const handler = Widget.reconcile({ id: "x", backoff: { initial: 100, max: 500 } }, noop);
      for (const [attempt, longest] of [
        [1, 100],
        [2, 200],
        [3, 400],
        [4, 500],
        [2_000, 500],
      ]) {
        expect(delayAfter(handler, attempt, undefined, uid)).toBeLessThanOrEqual(longest);
        expect(delayAfter(handler, attempt, undefined, uid)).toBeGreaterThanOrEqual(longest * 0.8);
      }
      expect(delayAfter(handler, 1, new TemporaryError("", { delay: "1m" }))).toBe(60_000);
    },
  );

  test("only a delete handler is retried after a permanent error", () => {
    expect(delayAfter(Widget.onCreate({ id: "x" }, noop), 1, new PermanentError())).toBeUndefined();
    expect(delayAfter(Widget.onDelete({ id: "x" }, noop), 1, new PermanentError())).toBeGreaterThan(0);
  });

  test("a change cuts the back-off short, but less and less", () => {
    const handler = Widget.reconcile({ id: "x", backoff: "1h" }, noop);
    const scene = new Scene([handler]);
    const waits = Array.from({ length: 9 }, () => {
      scene.run(handler, failure).tell({ type: "invalidated", handler, cause: "a read changed" });
      return (scene.verdict(handler).wakeAt ?? now) - now;
    });
    expect(waits).toEqual([0, 100, 200, 400, 800, 1_600, 3_200, 5_000, 5_000]);
  });
});
