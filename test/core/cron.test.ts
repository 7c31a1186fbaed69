import { PermanentError } from "crdkit";
import { describe, expect, test } from "vitest";
import { scheduledTimeOf } from "../../src/core/runs.js";
import { Waiting } from "../../src/handlers/errors.js";
import { testKind } from "../support/kinds.js";
import { Scene } from "./scene.js";

const Widget = testKind("cron.test.example.com");
const hour = 3_600_000;
const timer = (options?: object) => Widget.timer({ id: "backup", cron: "0 * * * *", ...options }, () => {});

/** An object that is first seen at `time`, or that a new process finds with these records. */
function seen(handler: any, time = hour / 2, records?: object) {
  const scene = new Scene([handler], { records });
  scene.view.now = time;
  scene.next();
  return scene;
}

describe("a timer with cron", () => {
  test("first fires after the object is first seen, and no change brings that forward", () => {
    const handler = timer();
    const scene = seen(handler, hour).edit({ spec: { size: 2 } });
    expect(scene.verdict(handler)).toMatchObject({ state: "done", wakeAt: 2 * hour });
    expect(scene.wait(hour - 1).verdict(handler).state).toBe("done");
    expect(scene.wait(1).verdict(handler).state).toBe("due");
  });

  test("a restart loses no run and repeats none, and missed ones become one", () => {
    const handler = timer();
    const scene = seen(handler, 5.5 * hour, seen(handler).state.records);
    expect(scene.verdict(handler).state).toBe("due");
    const { records } = scene.run(handler).state;
    expect(records).toEqual({ "timer/backup": { scheduledAt: 5 * hour } });
    // The next process's clock may be behind.
    for (const one of [scene, seen(handler, 5.6 * hour, records), seen(handler, 4.9 * hour, records)])
      expect(one.verdict(handler)).toMatchObject({ state: "done", wakeAt: 6 * hour });
  });

  test.each([
    ["a retry", { error: new Error("it broke") }],
    ["a wait", { waiting: new Waiting("waiting for it", 1_000) }],
  ])("%s keeps its time, and the times that pass meanwhile become one", (_, ending) => {
    const handler = timer();
    const scene = seen(handler)
      .wait(hour)
      .run(handler, ending)
      .wait(3 * hour);
    const time = () =>
      scene.verdict(handler).state === "due" && scheduledTimeOf(scene.state, handler, scene.view.now);
    expect([time(), scene.run(handler) && time(), scene.run(handler) && time()]).toEqual([
      hour,
      4 * hour,
      false,
    ]);
  });

  test("a run that fails for good is over, even after a change or a restart, and the next time brings a new one", () => {
    const handler = timer();
    const scene = seen(handler)
      .wait(hour)
      .run(handler, { error: new PermanentError("no") });
    scene.edit({ spec: { size: 2 } }).next();
    for (const one of [scene, seen(handler, 1.6 * hour, scene.state.records)]) {
      expect(one.verdict(handler)).toMatchObject({ state: "failed", wakeAt: 2 * hour });
      expect(one.wait(hour).verdict(handler).state).toBe("due");
      expect(one.run(handler).state.records).toEqual({ "timer/backup": { scheduledAt: 2 * hour } });
    }
  });

  test("a `when` that is false is asked again at the next time", () => {
    const handler = timer({ when: () => false });
    expect(seen(handler).verdict(handler)).toMatchObject({ state: "filtered", wakeAt: hour });
  });

  test.each([
    ["UTC by default", "30 2 * * *", undefined, "03-30T00:00", ["03-30T02:30", "03-31T02:30"]],
    [
      "a time that is skipped runs at the change",
      "30 2 * * *",
      "Europe/Paris",
      "03-30T00:00",
      ["03-30T01:30", "03-31T01:00", "04-01T00:30"],
    ],
    [
      "a time that comes twice runs once",
      "30 2 * * *",
      "Europe/Paris",
      "10-26T00:00",
      ["10-26T00:30", "10-27T00:30", "10-28T01:30"],
    ],
    [
      "an hourly run keeps its pace",
      "0 * * * *",
      "Europe/Paris",
      "10-26T23:30",
      ["10-27T00:00", "10-27T01:00", "10-27T02:00"],
    ],
  ])("time zones and daylight saving: %s", (_, cron, timeZone, start, times) => {
    const handler = timer({ cron, timeZone });
    const scene = seen(handler, Date.parse(`2030-${start}Z`));
    for (const time of times.map((text) => Date.parse(`2030-${text}Z`))) {
      expect(scene.verdict(handler).wakeAt).toBe(time);
      scene.view.now = time + 7;
      expect(scene.run(handler).state.records[handler.key]).toEqual({ scheduledAt: time });
    }
  });

  test.each([
    [{ prune: true, owns: [Widget] }, "would delete what the earlier runs made"],
    [{ every: "1h" }, "cannot have `every`"],
    [{ cron: "61 * * * *" }, "is not a cron expression"],
    [{ cron: "2030-01-01T00:00:00" }, "is not a cron expression"],
    [{ cron: "0 0 30 2 *" }, "cron: "],
    [{ timeZone: "Mars/Olympus" }, "is not a time zone"],
    [{ cron: undefined, every: "1h", timeZone: "UTC" }, "goes with `cron`"],
  ])("refuses %j", (options, message) => {
    expect(() => timer(options)).toThrow(message);
  });
});
