import { runHandlers } from "crdkit/testing";
import { expect, test, vi } from "vitest";
import { WebApp } from "../../generated/web.example.com/v1/WebApp.js";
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

test("a write to a subresource reaches only the webhooks that list it, and changes only its part", async () => {
  const app = (replicas: number, image: string) => new WebApp({ spec: { replicas, container: { image } } });
  const subresources = ["scale"];
  const handlers = [
    WebApp.onValidate({ id: "others" }, ({ deny }) => deny("it is not for /scale")),
    WebApp.onMutate({ id: "even", subresources }, ({ object: { spec } }) => ({
      spec: { replicas: spec.replicas + (spec.replicas % 2), container: { image: "mutated" } },
    })),
    WebApp.onValidate({ id: "limits", subresources }, ({ object, old, subresource, deny, warn }) => {
      if (object.spec.replicas > 10) deny("spec.replicas", "must be at most 10");
      warn(`${subresource} from ${old?.spec.replicas}`);
    }),
  ];
  const admission = { old: app(2, "old"), subresource: "scale" } as const;
  expect(await runHandlers(handlers, app(3, "new"), { admission })).toMatchObject({
    object: { spec: { replicas: 4, container: { image: "old" } } },
    warnings: ["scale from 2"],
  });
  await expect(runHandlers(handlers, app(11, "old"), { admission })).rejects.toThrow("at most 10");

  const withStatus = { ...app(11, "new"), status: { url: "a" } };
  const written = await runHandlers(handlers, withStatus, {
    admission: { ...admission, subresource: "status" },
  });
  expect(written.object).toMatchObject({ spec: { replicas: 2 }, status: { url: "a" } });
});

test.each([
  ["needs `old`", { subresource: "status" }],
  ["one that Widget has", { subresource: "scale", old: widget(1) }],
] as const)("a write to a subresource that cannot happen is refused: %s", async (message, admission) => {
  await expect(runHandlers([limits], widget(1), { admission })).rejects.toThrow(message);
});
