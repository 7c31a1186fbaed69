import { PermanentError, TemporaryError } from "crdkit";
import { ConfigMap } from "crdkit/k8s";
import { beforeAll, expect, test } from "vitest";
import { cluster, describeCluster } from "../support/cluster.js";
import { gate } from "../support/gate.js";
import { conditions, integer, object, testKind, text } from "../support/kinds.js";
import { stage } from "./stage.js";

const group = "ready.test.example.com";
const status = object({ a: text, observedGeneration: integer, conditions });
const bare = { type: "array", items: object({ type: text, status: text, reason: text, message: text }) };
const Widget = testKind(group, { status });
const Flat = testKind(group, { kind: "Flat", status, statusSubresource: false });
const Bare = testKind(group, { kind: "Bare", status: object({ a: text, conditions: bare }) });
const FlatBare = testKind(group, {
  kind: "FlatBare",
  status: object({ a: text, conditions: bare }),
  statusSubresource: false,
});
const withItems = (more: object) =>
  object({ a: text, conditions: { ...conditions, maxItems: 8, items: { ...conditions.items, ...more } } });
const celRule = { "x-kubernetes-validations": [{ rule: "self.type != 'Ready'" }] };
const refusing = [
  testKind(group, { kind: "Rule", status: withItems(celRule) }),
  testKind(group, { kind: "FlatRule", status: withItems(celRule), statusSubresource: false }),
  testKind(group, {
    kind: "Enum",
    status: withItems({ properties: { ...conditions.items.properties, type: { ...text, enum: ["Other"] } } }),
  }),
  testKind(group, {
    kind: "Demand",
    status: withItems({
      properties: { ...conditions.items.properties, severity: text },
      required: ["type", "status", "severity"],
    }),
  }),
];

const conditionOf = async (s: any, type = "Ready") =>
  (await s.status())?.conditions?.find((one) => one.type === type);
const sized = (Kind: any) =>
  Kind.reconcile({ into: "a", reads: [ConfigMap] }, ({ object, get, waitFor }) => {
    if (object.spec.size < 0) throw new PermanentError("the size is negative");
    if (object.spec.ref) waitFor(get(ConfigMap, { name: object.spec.ref }), `ConfigMap ${object.spec.ref}`);
    return "fine";
  });

describeCluster("reportReady", () => {
  beforeAll(() => cluster.installCrds([Widget, Flat, Bare, FlatBare, ...refusing].map(({ crd }) => crd)));

  test.each([
    ["with a status subresource", Widget],
    ["without a status subresource", Flat],
    ["without observedGeneration", Bare],
    ["with neither", FlatBare],
  ])("follows the handlers in one write a change and none a restart, %s", async (_, Kind) => {
    const s = await stage(Kind);
    const handlers = [sized(Kind), Kind.reportReady()];
    await s.start(handlers);
    for (const [change, expected] of [
      [
        () => s.create({ ref: "x" }),
        { status: "False", reason: "Waiting", message: "a: waiting for ConfigMap x" },
      ],
      [() => s.client.create(ConfigMap, { metadata: s.ref("x") }), { status: "True", reason: "Succeeded" }],
      [
        () => s.patch({ spec: { size: -1 } }),
        { status: "False", reason: "Failed", message: "a: the size is negative" },
      ],
    ] as const) {
      await change();
      await s.settle();
      expect(await conditionOf(s)).toMatchObject(expected);
      expect(s.writes()).toHaveLength(1);
      const { metadata, status } = await s.get();
      expect(status.observedGeneration).toBe([Widget, Flat].includes(Kind) ? metadata.generation : undefined);
      await s.restart(handlers);
      await s.settle();
      expect(s.writes()).toEqual([]);
    }
  });

  test("a first run that makes a child is reported in the write of its result", async () => {
    const s = await stage(Widget);
    const make = ({ apply }) => apply(new ConfigMap({ metadata: { name: "child" } })).then(() => "made");
    await s.start([Widget.reconcile({ into: "a", owns: [ConfigMap] }, make), Widget.reportReady()]);
    await s.create();
    await s.settle();
    expect(s.proxy.find({ resource: "widgets/status" }).at(-1)).toMatchObject({
      body: { status: { a: "made", conditions: [{ status: "True" }] } },
    });
  });

  test("a slow run turns it False for a new generation, and leaves it be after a restart", async () => {
    const s = await stage(Widget);
    let held: ReturnType<typeof gate> | undefined;
    const handlers = (mark: string) => [
      Widget.timer({ into: "a", every: "1h" }, () => mark),
      Widget.reconcile({ id: "slow" }, () => held?.opened),
      Widget.reportReady(),
    ];
    await s.start(handlers("first"));
    await s.create();
    await s.settle();
    held = gate();
    await s.restart(handlers("second"));
    await expect.poll(s.status).toMatchObject({ a: "second" });
    expect(await conditionOf(s)).toMatchObject({ status: "True" });
    held.open();
    await s.settle();

    held = gate();
    await s.patch({ spec: { size: 2 } });
    await expect
      .poll(() => conditionOf(s))
      .toMatchObject({ status: "False", message: "slow: it is running", observedGeneration: 2 });
    held.open();
    await expect.poll(() => conditionOf(s)).toMatchObject({ status: "True", observedGeneration: 2 });
  });

  test("a handler that is retried without pause is reported as failed", async () => {
    const s = await stage(Widget);
    const fail = () => Promise.reject(new TemporaryError("not yet", { delay: 0 }));
    await s.start([Widget.reconcile({ id: "eager" }, fail), Widget.reportReady()]);
    await s.create();
    await expect.poll(() => conditionOf(s)).toMatchObject({ reason: "Failed", message: "eager: not yet" });
  });

  test("two conditions without a subresource do not chase each other's generation", async () => {
    const s = await stage(Flat);
    const [first, second] = [sized(Flat), Flat.reconcile({ id: "other" }, () => {})];
    await s.start([first, second, Flat.reportReady(), Flat.reportReady({ type: "Other", of: [second] })]);
    await s.create({ ref: "x" });
    await s.settle();
    await s.client.create(ConfigMap, { metadata: s.ref("x") });
    await s.settle();
    const current = { status: "True", observedGeneration: 3 };
    expect((await s.status()).conditions).toMatchObject([current, current]);
    expect(s.writes()).toHaveLength(2);
  });

  test("others' conditions are kept, and its own is put back", async () => {
    const s = await stage(Widget);
    await s.start([Widget.reconcile({ id: "never", when: () => false }, () => {}), Widget.reportReady()]);
    await s.create();
    await s.settle();
    await cluster.request("PATCH", `/apis/${group}/v1/namespaces/${s.namespace}/widgets/one/status`, {
      status: { conditions: [{ type: "Theirs", status: "False" }] },
    });
    await s.settle();
    expect((await s.status()).conditions).toMatchObject([
      { type: "Theirs" },
      { type: "Ready", status: "True" },
    ]);
  });

  test.each(refusing.map((Kind) => [Kind.kind, Kind]))(
    "a condition that the schema refuses is logged once, and costs no handler its result: %s",
    async (name, Kind) => {
      const s = await stage(Kind);
      const other = name === "Demand" ? [] : [Kind.reportReady({ type: "Other" })];
      await s.start([sized(Kind), Kind.reportReady(), ...other]);
      await s.create();
      await s.settle();
      expect(await s.status()).toMatchObject({ a: "fine" });
      expect((await s.status()).conditions ?? []).toMatchObject(other.map(() => ({ type: "Other" })));
      expect(s.logs.about("refused")).toMatchObject([{ handler: "Ready" }]);
    },
  );

  test("it names what holds a deletion up, and keeps off objects outside its scope", async () => {
    const s = await stage(Widget);
    const Ours = Widget.where({ labels: { ours: true } });
    const handlers = [
      Ours.onDelete({ id: "bye", reads: [ConfigMap] }, ({ get, waitFor }) => {
        waitFor(get(ConfigMap, { name: "x" }), "leave");
      }),
      Ours.reportReady(),
    ];
    await s.start(handlers);
    await s.create({}, { labels: { ours: "yes" } });
    await s.create({}, { name: "theirs", finalizers: ["other.example.com/hold"] });
    await s.settle();
    await Promise.all([s.delete(), s.delete("theirs")]);
    await s.settle();
    expect(await conditionOf(s)).toMatchObject({ reason: "Deleting", message: "bye: waiting for leave" });
    expect(await s.status("theirs")).toBeUndefined();
    await s.restart(handlers);
    await s.settle();
    await s.client.create(ConfigMap, { metadata: s.ref("x") });
    await expect.poll(s.get).toBeUndefined();
    expect(s.writes()).toMatchObject([{ resource: "widgets", body: { metadata: { finalizers: [] } } }]);
  });
});
