import { Operator } from "crdkit";
import { ConfigMap, Namespace, PersistentVolumeClaim, Secret } from "crdkit/k8s";
import { expect, test } from "vitest";
import { object, testKind, text } from "../support/kinds.js";

const Widget = testKind("refusals.example.com");
const run = () => {};
const cron = "0 2 * * *";
const owns = [Secret];

// prettier-ignore
test.each<[type: string, options: object, message: string]>([
  ["reconcile", { ownsElsewhere: ["Secret"] }, "`ownsElsewhere` and `recreate` must be lists of generated classes."],
  ["reconcile", { owns, recreate: Secret }, "`ownsElsewhere` and `recreate` must be lists of generated classes."],
  ["reconcile", { owns, recreate: [ConfigMap] }, "`recreate` names ConfigMap, which is not in `owns`."],
  ["reconcile", { owns: [PersistentVolumeClaim], recreate: [PersistentVolumeClaim] }, "a PersistentVolumeClaim is never recreated"],
  ["reconcile", { ownsElsewhere: [Namespace], recreate: [Namespace.optional()] }, "a Namespace is never recreated"],
  ["daemon", { owns, recreate: owns }, "it cannot wait for a child to go"],
  ["onEvent", { owns, recreate: owns }, "it cannot wait for a child to go"],
  ["onEvent", { ownsElsewhere: owns }, "it may run before the finalizer is on"],
  ["reconcile", { concurrency: 0 }, "`concurrency` must be 1 or more."],
  ["reconcile", { concurrency: 1.5 }, "`concurrency` must be 1 or more."],
  ["reconcile", { prune: "always" }, "`prune` needs the kinds to prune in `owns`."],
  ["reconcile", { owns, prune: "never" }, '`prune` must be true, false or "always".'],
  ["onDelete", { owns, prune: "always" }, 'it cannot have `prune: "always"`'],
  ["onEvent", { owns, prune: "always" }, 'it cannot have `prune: "always"`'],
  ["timer", {}, "a timer needs `every` or `cron`."],
  ["timer", { cron, every: "1h" }, "`cron` says when it runs"],
  ["timer", { cron, initialDelay: "1h" }, "`cron` says when it runs"],
  ["timer", { cron, owns, prune: true }, "with `cron`, `prune` would delete what the earlier runs made."],
  ["timer", { every: "1h", timeZone: "UTC" }, "`timeZone` goes with `cron`."],
  ["timer", { cron, timeZone: "Mars/Olympus" }, 'timeZone: "Mars/Olympus" is not a time zone.'],
  ["timer", { cron: "nightly" }, 'cron: "nightly" is not a cron expression'],
  ["timer", { cron: "" }, 'cron: "" is not a cron expression'],
  ["timer", { cron: "61 * * * *" }, 'cron: "61 * * * *" is not a cron expression'],
  ["timer", { cron: "2030-01-01T00:00:00" }, 'cron: "2030-01-01T00:00:00" is not a cron expression'],
  ["timer", { cron: 5 }, "cron: 5 is not a cron expression"],
  ["timer", { cron: "0 0 30 2 *" }, 'cron: "0 0 30 2 *" names no time that is still to come'],
])("%s is refused where it is written (case %$)", (type, options, message) => {
  expect(() => Widget[type]({ id: "x", ...options }, run)).toThrow(`Widget.${type} "x": ${message}`);
});

test("only a timer has `cron`", () => {
  expect(() => Widget.reconcile({ id: "x", cron }, run)).toThrow("cron");
});

test("`retain` needs `delete`", () => {
  expect(() => Widget.external({ id: "x", observe: run }, { create: run, retain: run })).toThrow(
    "`retain` needs `delete`",
  );
});

test.each([
  ["no conditions", { a: text }],
  ["conditions without a status", { conditions: { type: "array", items: object({ type: text }) } }],
  ["conditions without a type", { conditions: { type: "array", items: object({ status: text }) } }],
  ["conditions that are text", { conditions: text }],
  ["conditions that are a list of text", { conditions: { type: "array", items: text } }],
])("reportReady is refused for a schema with %s", (_, fields) => {
  const Plain = testKind("plain.refusals.example.com", { status: object(fields) });
  expect(() => Plain.reportReady()).toThrow("Widget.reportReady: the schema has no status.conditions");
});

test.each([
  [{ type: "" }, "`type` must name a condition."],
  [{ of: [] }, "`of` must be a list of one or more handlers"],
  [{ of: ["servers"] }, "`of` must be a list of one or more handlers, not of their ids."],
  [{ id: "x" }, "id"],
])("reportReady(%j) is refused", (options, message) => {
  expect(() => Widget.reportReady(options)).toThrow(message);
});

test("an operator refuses a report that is there twice, or is of a handler that never finishes", () => {
  const operator =
    (...handlers: any[]) =>
    () =>
      new Operator({ name: "a.example.com", handlers });
  const daemon = Widget.daemon({ id: "x" }, run);
  expect(operator(Widget.reportReady(), Widget.reportReady())).toThrow("the same id");
  expect(operator(daemon, Widget.reportReady({ of: [daemon] }))).toThrow("never finished");
  expect(operator(Widget.reportReady({ of: [daemon] }))).toThrow("not in the operator's handlers");
});
