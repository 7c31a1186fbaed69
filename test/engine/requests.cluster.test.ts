import { Operator, PermanentError } from "crdkit";
import { ConfigMap, Event, Namespace } from "crdkit/k8s";
import { beforeAll, expect, test } from "vitest";
import { cluster, describeCluster } from "../support/cluster.js";
import { testKind } from "../support/kinds.js";
import { finalizer, stage } from "./stage.js";

const Widget = testKind("requests.test.example.com");
const paused = (value: string | null) => ({ annotations: { "test.example.com/crdkit-paused": value } });
const reconcile = (value: string) => ({
  metadata: { annotations: { "test.example.com/crdkit-reconcile": value } },
});
const pausable = { pausable: true };

async function setUp() {
  const s = await stage(Widget);
  const causes: string[] = [];
  const noted = ({ cause }: any) => void causes.push(cause);
  const ready = async () => (await s.status())?.conditions?.[0];
  const events = async () =>
    (await s.client.list(Event, { namespace: s.namespace })).map(({ reason }) => reason).sort();
  return { ...s, causes, noted, ready, events };
}

describeCluster("a run's cause", () => {
  beforeAll(() => cluster.installCrds(Widget.crd));

  test("names the field or the object that changed, and the retry, in the context and the log", async () => {
    const s = await setUp();
    const handler = Widget.reconcile({ into: "a", reads: [ConfigMap], backoff: "10ms" }, (context: any) => {
      s.noted(context);
      context.get(ConfigMap, { name: "tuning" });
      if (context.object.spec.size === 3 && context.attempt < 3 && context.cause !== "trigger")
        throw new Error("not yet");
      return `${context.cause}, dry: ${context.dryRun}`;
    });
    await s.create({ size: 1 });
    const { engine } = await s.start([handler]);
    const steps = [
      () => s.patch({ spec: { size: 2, colour: "red" } }),
      () => s.client.create(ConfigMap, { metadata: s.ref("tuning") }),
      () => s.patch({ spec: { size: 3 } }).then(() => expect.poll(() => s.causes).toContain("retry 2")),
      () => engine.trigger(Widget, s.ref("one")),
    ];
    for (const step of steps) await s.settle().then<unknown>(step);
    await s.settle();
    const read = `ConfigMap ${s.namespace}/tuning changed`;
    const all = [
      "start",
      "spec.colour and spec.size changed",
      read,
      "spec.size changed",
      "retry 1",
      "retry 2",
      "trigger",
    ];
    expect(s.causes).toEqual(all);
    expect(s.logs.about('handler "a"').map(({ cause }) => cause)).toEqual(all);
    expect(await s.status()).toEqual({ a: "trigger, dry: false" });
  });

  test("of an onUpdate names what changed while the operator was down", async () => {
    const s = await setUp();
    const handler = Widget.onUpdate({ id: "seen" }, s.noted);
    await s.create({ size: 1, colour: "red" });
    await s.start([handler]);
    await s.settle();
    await s.stop();
    await s.patch({ spec: { colour: "blue" } });
    await s.start([handler]);
    await expect.poll(() => s.causes).toEqual(["spec.colour changed"]);
  });
});

describeCluster("pausing", () => {
  beforeAll(() => cluster.installCrds(Widget.crd));

  test("stops every type of handler, shows in the log, an Event and the condition, and loses no change", async () => {
    const s = await setUp();
    let daemons = 0;
    const handlers = [
      Widget.reconcile({ id: "main" }, s.noted),
      Widget.onUpdate({ id: "size", field: "spec.size" }, s.noted),
      Widget.onEvent({ id: "raw" }, ({ object }: any) => void (object.spec.colour && s.causes.push("event"))),
      Widget.daemon({ id: "side" }, async ({ signal }: any) => {
        daemons++;
        await new Promise((resolve) => signal.addEventListener("abort", resolve));
        daemons--;
      }),
      Widget.reportReady(),
    ];
    await s.create({ size: 1 });
    await s.start(handlers, pausable);
    await expect.poll(s.ready).toMatchObject({ status: "True" });

    await s.patch({ metadata: paused("true") });
    await expect.poll(s.ready).toMatchObject({ status: "False", reason: "Paused" });
    await expect.poll(() => daemons).toBe(0);
    await s.patch({ spec: { size: 2, colour: "red" } });
    await s.settle();
    await s.patch({ spec: { colour: null } });
    await s.settle();
    expect(s.causes).toEqual(["start"]);

    await s.patch({ metadata: paused(null) });
    await expect.poll(s.ready).toMatchObject({ status: "True" });
    expect([s.causes.slice(1), daemons]).toEqual([
      ["spec.colour and spec.size changed", "spec.size changed"],
      1,
    ]);
    await expect.poll(s.events).toEqual(["Paused", "Resumed"]);
    expect([s.logs.about("no handler runs").length, s.logs.about("resumed").length]).toEqual([1, 1]);
  });

  test("does nothing unless the operator is pausable", async () => {
    const s = await setUp();
    await s.create({}, paused("true"));
    await s.start([Widget.reconcile({ id: "main" }, s.noted)]);
    await expect.poll(() => s.causes).toEqual(["start"]);
  });

  test("a paused object gets its finalizer, and its deletion waits until it is resumed", async () => {
    const s = await setUp();
    await s.create({}, paused("true"));
    await s.start([Widget.onDelete({ id: "bye" }, s.noted), Widget.reportReady()], pausable);
    await expect.poll(async () => (await s.get()).metadata.finalizers).toEqual([finalizer]);
    await s.delete();
    await expect.poll(s.ready).toMatchObject({ message: expect.stringContaining("the deletion waits") });
    await s.settle();
    expect(s.causes).toEqual([]);
    await s.patch({ metadata: paused("false") });
    await expect.poll(s.get).toBeUndefined();
    expect(s.causes).toEqual(["deletion"]);
  });

  test("a pause does not hold up a namespace that is being deleted, and needs no further right to tell", async () => {
    const s = await setUp();
    const handlers = [Widget.onDelete({ id: "bye" }, s.noted)];
    const kubeConfig = await cluster.kubeConfigForOperator(
      new Operator({ name: "test.example.com", namespaces: [s.namespace], handlers }),
    );
    await s.create({}, paused("true"));
    await s.start(handlers, { ...pausable, kubeConfig });
    await s.settle();
    await s.client.delete(Namespace, { name: s.namespace });
    await s.delete();
    await expect.poll(s.get).toBeUndefined();
    expect(s.causes).toEqual(["deletion"]);
  });

  test("a run that is under way when the pause comes prunes nothing, although the watch has not shown it", async () => {
    const s = await setUp();
    const handler = Widget.reconcile(
      { id: "main", owns: [ConfigMap], prune: true },
      async ({ object, apply }: any) => {
        if (object.spec.size === 1) await apply(new ConfigMap({ metadata: { name: "child" } }));
        else await s.patch({ metadata: paused("true") });
      },
    );
    await s.create({ size: 1 });
    await s.start([handler], pausable);
    await s.settle();
    await s.patch({ spec: { size: 2 } });
    await expect.poll(() => s.logs.about("the object is paused")).toHaveLength(1);
    await s.settle();
    expect(await s.get("child", ConfigMap)).toBeDefined();
  });
});

describeCluster("the reconcile annotation", () => {
  beforeAll(() => cluster.installCrds(Widget.crd));

  test("a new value reruns reconcile handlers and ends a stored permanent failure; an old one does not", async () => {
    const s = await setUp();
    let broken = true;
    const handlers = [
      Widget.reconcile({ id: "main" }, s.noted),
      Widget.onCreate({ id: "done" }, () => void s.causes.push("created")),
      Widget.onCreate({ into: "a" }, () => {
        if (broken) throw new PermanentError("no");
        return "mended";
      }),
    ];
    await s.create({}, reconcile("1").metadata);
    await s.start(handlers);
    await s.settle();
    broken = false;
    await s.restart(handlers);
    await s.settle();
    expect([await s.status(), s.causes]).toEqual([undefined, ["start", "created", "start"]]);

    await s.patch(reconcile("2"));
    await expect.poll(s.status).toEqual({ a: "mended" });
    await s.settle();
    expect(s.causes.slice(3)).toEqual(["reconcile requested"]);
    expect(await s.state()).toEqual({ "onCreate/done": { done: true } });
    await expect.poll(s.events).toContain("ReconcileRequested");
  });
});
