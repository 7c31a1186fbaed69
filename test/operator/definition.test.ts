import { Client, Operator } from "crdkit";
import { expect, test } from "vitest";
import { testKind } from "../support/kinds.js";

const Widget = testKind("one.example.com");
const Namesake = testKind("two.example.com");
const noop = () => {};
const create = Widget.onCreate({ id: "create" }, noop);
const operator = (handlers: any[], more?: object) => () =>
  new Operator({ name: "a.example.com", handlers, ...more });
const after = (earlier: unknown) =>
  operator([earlier, Widget.reconcile({ id: "next", after: [earlier] }, noop)]);

test.each([
  ["no id", () => Widget.onCreate({}, noop), "Widget.onCreate needs an id"],
  [
    "an unknown into",
    () => Widget.onCreate({ into: "z" }, noop),
    'Widget.onCreate "z": into: status.z is not in the schema',
  ],
  [
    "an unknown field",
    () => Widget.onUpdate({ id: "x", field: "spec.sise" }, noop),
    "spec.sise is not in the schema",
  ],
  [
    "a bad duration",
    () => Widget.timer({ id: "x", every: "5 min" }, noop),
    'every: "5 min" is not a duration',
  ],
  ["a timer without every", () => Widget.timer({ id: "x" }, noop), "a timer needs `every`"],
  ["prune without owns", () => Widget.reconcile({ id: "x", prune: true }, noop), "`prune` needs the kinds"],
  [
    "an update without upToDate",
    () => Widget.external({ id: "x", observe: noop }, { create: noop, update: noop }),
    "go together",
  ],
  [
    "a field that never counts",
    () => Widget.onUpdate({ id: "x", field: "metadata.generation" }, noop),
    "metadata.generation never counts",
  ],
  [
    "a misspelt option",
    () => Widget.reconcile({ id: "x", own: [] }, noop),
    'Widget.reconcile has no option "own"',
  ],
  ["another type's option", () => Widget.onCreate({ id: "x", every: "1m" }, noop), 'has no option "every"'],
  [
    "a filter that webhooks lack",
    () => Widget.onValidate({ id: "x", when: noop }, noop),
    'has no option "when"',
  ],
  ["no options", () => Widget.reconcile(noop), "Widget.reconcile takes an object of options: after, "],
  ["a misspelt scope", () => Widget.where({ namespace: "a" }), "Its options are labels, namespaces."],
  [
    "a misspelt kubeconfig",
    () => new Client({ kubeconfig: "a" } as object),
    'Client has no option "kubeconfig"',
  ],
  ["a misspelt operator option", operator([], { namespace: "a" }), 'Operator has no option "namespace"'],
  [
    "a misspelt permission",
    operator([], { permissions: [{ kind: Widget, verbs: ["get"], name: "a" }] }),
    'permissions[0] has no option "name"',
  ],
  ["one kind for a list", () => Widget.reconcile({ id: "x", owns: Namesake }, noop), "must be lists"],
  ["one namespace for a list", operator([], { namespaces: "a" }), "namespaces must be a list"],
  ["an id in after", () => Widget.reconcile({ id: "x", after: ["create"] }, noop), "not of their ids"],
  ["an index as a handler", operator([Widget.index({ id: "x", key: noop })]), "handlers[0] is not a handler"],
  ["a handler as an index", operator([], { indices: [create] }), "indices[0] is not an index"],
  ["a bad name", operator([], { name: "My Operator" }), "is not a lower-case DNS name"],
  ["no namespaces", operator([], { namespaces: [] }), "Leave it out to watch all namespaces"],
  ["a bad namespace", operator([], { namespaces: ["../x"] }), '"../x" is not a namespace'],
  ["a function as a handler", operator([noop]), "handlers[0] is not a handler"],
  ["a repeated id", operator([create, Widget.onCreate({ id: "create" }, noop)]), "the same id"],
  [
    "a former id in use",
    operator([create, Widget.onCreate({ id: "x", formerIds: ["create"] }, noop)]),
    "the same id",
  ],
  [
    "after an unlisted handler",
    operator([Widget.reconcile({ id: "x", after: [create] }, noop)]),
    "not in the operator's handlers",
  ],
  ["after another kind", after(Namesake.onCreate({ id: "x" }, noop)), "they handle different kinds"],
  ["after a daemon", after(Widget.daemon({ id: "x" }, noop)), "never finished"],
  [
    "after a delete handler",
    after(Widget.onDelete({ id: "x" }, noop)),
    "only one of them runs during deletion",
  ],
])("%s is refused where it is written", (_, mistake, message) => {
  expect(mistake).toThrow(message);
});

test("an option that is undefined has its default", () => {
  const handler = Widget.external({ id: "x", every: undefined, observe: noop }, { create: noop });
  expect(handler.every).toBe(300_000);
});

test("an id may repeat across handler types, and across kinds of the same name", () => {
  const handlers = [
    create,
    Widget.reconcile({ id: "create" }, noop),
    Namesake.onCreate({ id: "create" }, noop),
  ];
  expect(operator(handlers)()["~definition"].handlers).toEqual(handlers);
});

test("an instance is plain wire JSON, and instanceof goes by content", () => {
  const wire = { apiVersion: "one.example.com/v1", kind: "Widget", metadata: {}, spec: { size: 1 } };
  expect(JSON.stringify(new Widget({ spec: { size: 1, colour: undefined } }))).toBe(JSON.stringify(wire));
  expect([wire instanceof Widget, wire instanceof Namesake]).toEqual([true, false]);
});
