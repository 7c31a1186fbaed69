import { runHandlers } from "crdkit/testing";
import { expect, test, vi } from "vitest";
import { integer, object, testKind, text } from "../support/kinds.js";

const spec = object(
  { size: integer, colour: text, names: { type: "array", items: text } },
  { required: ["colour"] },
);
const Widget = testKind("admission.offline.example.com", { spec });
const widget = (size: number, labels = {}) =>
  new Widget({ metadata: { labels }, spec: { size, colour: "red" } });

const limits = Widget.onValidate({ id: "limits" }, ({ object, old, deny, warn }) => {
  if (object.spec.size > 9) deny("spec.size", "is too large");
  if (old && object.spec.size < old.spec.size) deny("it cannot shrink");
  warn(`it is ${object.spec.colour}`);
});
const paint = Widget.onMutate({ id: "paint" }, () => ({ spec: { colour: "blue" } }));
const show = Widget.reconcile({ into: "a" }, ({ object }) => object.spec.colour);

test("no webhook is called unless the test asks", async () => {
  expect(await runHandlers([limits, paint, show], widget(10))).toMatchObject({
    status: { a: "red" },
    warnings: [],
  });
});

test("mutators come first, and may supply what the schema requires", async () => {
  const result = await runHandlers([limits, paint, show], new Widget({ spec: {} }), { admission: true });
  expect(result).toMatchObject({ status: { a: "blue" }, warnings: ["it is blue"], skipped: [] });
});

test("a mutation can remove a field, change a list's item and set a key with a slash", async () => {
  const edit = Widget.onMutate({ id: "edit" }, ({ object }) => {
    delete object.spec.size;
    object.spec.names[1] = "c";
    object.metadata.labels["a.io/b"] = "c";
  });
  const given = new Widget({ metadata: { labels: {} }, spec: { size: 1, colour: "red", names: ["a", "b"] } });
  const { object } = await runHandlers([edit], given, { admission: true });
  expect([object.spec, object.metadata.labels]).toEqual([
    { colour: "red", names: ["a", "c"] },
    { "a.io/b": "c" },
  ]);
  expect(given.spec.size).toBe(1);
});

test("a denial rejects, names the webhook, and runs no handler", async () => {
  const run = vi.fn();
  await expect(
    runHandlers([limits, Widget.reconcile({ id: "x" }, run)], widget(10), { admission: true }),
  ).rejects.toThrow('Widget "test" was denied by Widget.onValidate "limits": spec.size: is too large');
  expect(run).not.toHaveBeenCalled();
});

test("with the old object it is an update", async () => {
  await expect(runHandlers([limits], widget(1), { admission: { old: widget(2) } })).rejects.toThrow(
    "cannot shrink",
  );
});

test("a webhook is called only for its operations and labels, and learns who asks", async () => {
  const asked = (options: object) =>
    Widget.onValidate(options, ({ warn, user, operation }) => warn(`${operation} by ${user.username}`));
  const handlers = [asked({ id: "new", operations: ["CREATE"] }), asked({ id: "on", labels: { on: true } })];
  expect((await runHandlers(handlers, widget(1), { admission: true })).warnings).toEqual(["CREATE by test"]);
  const admission = { old: widget(1, { on: "" }), user: { username: "ann", groups: [] } };
  expect((await runHandlers(handlers, widget(1), { admission })).warnings).toEqual(["UPDATE by ann"]);
});

test("a webhook that throws follows its failure policy", async () => {
  const run = (failurePolicy: string) => {
    const broken = Widget.onValidate({ id: "x", failurePolicy }, () => Promise.reject(new Error("broken")));
    return runHandlers([broken], widget(1), { admission: true });
  };
  await expect(run("Fail")).rejects.toThrow("failed: broken");
  expect((await run("Ignore")).warnings).toEqual([expect.stringContaining("failed: broken")]);
});
