import { describe, expect, test } from "vitest";
import { owedReports } from "../../src/core/ready.js";
import { Verdicts } from "../../src/core/verdicts.js";
import { Waiting } from "../../src/handlers/errors.js";
import { withReported } from "../../src/handlers/report-ready.js";
import { object, testKind, text } from "../support/kinds.js";
import { Scene } from "./scene.js";

const Widget = testKind("ready.test.example.com");
const Flat = testKind("ready.test.example.com", { statusSubresource: false });
const noop = () => {};
const reconcile = (id: string, options?: object) => Widget.reconcile({ id, ...options }, noop);
const succeeded = { status: "True", reason: "Succeeded", message: "all handlers have succeeded" };

/** An object at generation 1 as a new process finds it. */
function found(handlers: any[], stored?: object, { of, ...metadata }: any = {}) {
  const report = withReported(handlers[0].kind.reportReady({ of }), handlers);
  const status = stored && { conditions: [{ type: "Ready", observedGeneration: 1, ...stored }] };
  return new Scene([...handlers, report], { status, metadata: { generation: 1, ...metadata } });
}

/** The condition as it would be after a write now. */
function reported(scene: Scene) {
  const { now } = scene.view;
  for (const report of owedReports(scene.state, new Verdicts(scene.state, scene.view), now))
    scene.tell({ type: "reported", report, now });
  return (scene.state.projected as any).status.conditions[0];
}

describe("the condition of reportReady", () => {
  test("by default counts neither timers, daemons, onResume nor filtered handlers", () => {
    const scene = found([
      Widget.timer({ id: "timer", every: "1h" }, noop),
      Widget.daemon({ id: "daemon" }, noop),
      Widget.onResume({ id: "resume" }, noop),
      reconcile("filtered", { when: () => false }),
    ]);
    expect(reported(scene)).toMatchObject(succeeded);
  });

  test("names a handler that has failed before one that waits", () => {
    const [a, b] = [reconcile("a"), reconcile("b")];
    const scene = found([a, b], succeeded).run(a, { waiting: new Waiting("waiting for it", Infinity) });
    expect(reported(scene)).toMatchObject({ reason: "Waiting", message: "a: waiting for it" });
    scene.run(b, { error: new Error("it broke") });
    expect(reported(scene)).toMatchObject({ reason: "Failed", message: "b: it broke" });
  });

  test("stands during a periodic run, while a watch is down, and while a first run is delayed", () => {
    const periodic = reconcile("periodic", { every: "1s" });
    const scene = found([periodic], succeeded).run(periodic).wait(1_000);
    scene.view.stale = () => "the watch is down";
    expect(reported(scene)).toMatchObject(succeeded);
    scene.tell({ type: "runStarted", handler: periodic, scheduled: true });
    expect(reported(scene)).toMatchObject(succeeded);
    const late = Widget.timer({ id: "late", every: "1h", initialDelay: "1m" }, noop);
    expect(reported(found([late], succeeded, { of: [late] }))).toMatchObject(succeeded);
  });

  test("stops blaming a handler once that has succeeded", () => {
    const [a, b] = [reconcile("a"), reconcile("b")];
    const scene = found([a, b], { status: "False", reason: "Failed", message: "a: it broke" });
    expect(reported(scene).message).toBe("a: it broke");
    scene.run(a).tell({ type: "runStarted", handler: b, scheduled: false });
    expect(reported(scene)).toMatchObject({ reason: "Waiting", message: "b: it is running" });
  });

  test("is not True while a handler is stopped for want of its status field", () => {
    const handler = reconcile("a", { into: "a" });
    const scene = found([handler], succeeded);
    scene.view.isStopped = (one) => one === handler;
    expect(reported(scene)).toMatchObject({
      reason: "Failed",
      message: "a: the installed CRD has no status.a",
    });
  });

  test("does not become True on the word of a `when` that reads a stale kind", () => {
    const scene = found([reconcile("a", { when: () => false })]);
    scene.view.stale = () => "the watch is down";
    expect(reported(scene)).toMatchObject({ status: "False", message: "a: the watch is down" });
  });

  test("keeps the cause of a slow deletion after a restart", () => {
    const stored = { status: "False", reason: "Deleting", message: "bye: it broke" };
    const scene = found([Widget.onDelete({ id: "bye" }, noop)], stored, {
      deletionTimestamp: "2030-01-01T00:00:00Z",
    });
    expect(reported(scene)).toMatchObject(stored);
  });

  test("without a subresource, moves on with other results' writes, but not with a change of the spec", () => {
    const [a, b] = [Flat.reconcile({ into: "a" }, noop), Flat.reconcile({ id: "b" }, noop)];
    const scene = found([a, b], succeeded).run(a, { value: "new" });
    expect(reported(scene)).toMatchObject({ status: "True", observedGeneration: 2 });
    scene.edit({ metadata: { generation: 2 }, spec: { size: 2 } });
    expect(reported(scene)).toMatchObject({ status: "False", observedGeneration: 3 });
  });

  test("needs conditions in the schema, and handlers in `of`", () => {
    const Plain = testKind("ready.test.example.com", { status: object({ a: text }) });
    expect(() => Plain.reportReady()).toThrow("no status.conditions");
    expect(() => Widget.reportReady({ of: ["a"] })).toThrow("not of their ids");
  });
});
