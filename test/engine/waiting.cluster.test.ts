import { ConfigMap, Job } from "crdkit/k8s";
import { beforeAll, expect, test, vi } from "vitest";
import { cluster, describeCluster } from "../support/cluster.js";
import { gate } from "../support/gate.js";
import { testKind } from "../support/kinds.js";
import { finalizer, stage } from "./stage.js";

const Widget = testKind("waiting.test.example.com");
const Part = testKind("waiting.test.example.com", { kind: "Part" });
const reads = [ConfigMap];
const tuning = ({ get, waitFor }: any, options?: object) =>
  waitFor(get(ConfigMap, { name: "tuning" }), "ConfigMap tuning", options);
const ready = (status: string) => ({ conditions: [{ type: "Ready", status }] });
const complaints = ({ logs }: any) => logs.lines.filter(({ level }) => ["warn", "error"].includes(level));

describeCluster("waiting", () => {
  beforeAll(() => cluster.installCrds([Widget.crd, Part.crd]));

  test("is no error, holds back later handlers, and ends when what was read changes", async () => {
    const s = await stage(Widget);
    const onError = vi.fn();
    const run = vi.fn((context) => tuning(context, { status: { c: "meanwhile" } }).data.size);
    const first = Widget.reconcile({ into: "a", reads, onError, retries: 0 }, run);
    const handlers = [first, Widget.onCreate({ into: "b", after: [first] }, () => "later")];
    await s.start(handlers);
    await s.create();
    await s.settle();
    expect(await s.status()).toEqual({ c: "meanwhile" });
    expect(s.logs.about("waiting for ConfigMap tuning")).toHaveLength(1);
    await s.patch({ spec: { size: 2 } });
    await s.settle();
    expect(run).toHaveBeenCalledTimes(2);
    expect(s.proxy.find({ resource: "events" })).toEqual([]);

    await s.restart(handlers);
    await s.settle();
    expect(s.writes()).toEqual([]);
    await s.client.create(ConfigMap, { metadata: s.ref("tuning"), data: { size: "large" } });
    await expect.poll(s.status).toMatchObject({ a: "large", b: "later" });
    expect(run.mock.calls.map(([{ attempt }]) => attempt)).toEqual([1, 1, 1, 1]);
    expect([...onError.mock.calls, ...complaints(s)]).toEqual([]);
  });

  test("a run that waits stores, applies and prunes nothing more, even if the handler catches it", async () => {
    const s = await stage(Widget);
    const handler = Widget.reconcile({ into: "a", owns: [Part], prune: true }, async (context) => {
      const { colour, size } = context.object.spec;
      try {
        context.waitFor(size > 0, "a size");
      } catch {
        // As a handler with one wide `try` would.
      }
      await context.apply(new Part({ metadata: { name: colour } })).catch(() => {});
      return colour;
    });
    await s.start([handler]);
    await s.create({ size: 1, colour: "red" });
    await s.settle();
    await s.patch({ spec: { size: 0, colour: "blue" } });
    await s.settle();
    expect(await s.client.list(Part, { namespace: s.namespace })).toMatchObject([
      { metadata: { name: "red" } },
    ]);
    expect(await s.status()).toEqual({ a: "red" });
    expect(complaints(s)).toEqual([]);
  });

  test("only undefined, null and false are waited for, and `recheck` looks again unprompted", async () => {
    const s = await stage(Widget);
    const answers = [undefined, null, false, 0];
    await s.start([
      Widget.onCreate({ into: "count" }, ({ waitFor }) => waitFor(answers.shift(), "it", { recheck: "5ms" })),
    ]);
    await s.create();
    await expect.poll(s.status).toEqual({ count: 0 });
  });

  test.each([
    ["its `into` field", { into: "a" }, "done"],
    ["what `done` asks for", { id: "x", done: ({ status }) => status?.a !== undefined }, { a: "done" }],
  ])("a status that sets %s never makes an onCreate done, restarts included", async (_, options, result) => {
    const s = await stage(Widget);
    const handlers = [
      Widget.onCreate(
        { ...options, reads },
        (context) => tuning(context, { status: { a: "soon" } }) && result,
      ),
    ];
    await s.start(handlers);
    await s.create();
    await s.settle();
    await s.restart(handlers);
    await s.settle();
    expect([await s.status(), s.writes()]).toEqual([{ a: "soon" }, []]);
    await s.client.create(ConfigMap, { metadata: s.ref("tuning") });
    await s.settle();
    expect(await s.status()).toEqual({ a: "done" });
  });

  test("a delete handler that waits keeps the finalizer", async () => {
    const s = await stage(Widget);
    await s.start([Widget.onDelete({ id: "bye", reads }, (context) => void tuning(context))]);
    await s.create();
    await s.settle();
    await s.delete();
    await s.settle();
    expect((await s.get()).metadata.finalizers).toEqual([finalizer]);
    await s.client.create(ConfigMap, { metadata: s.ref("tuning") });
    await expect.poll(s.get).toBeUndefined();
  });

  test("onEvent and daemons cannot wait, and nothing can wait for a promise", async () => {
    const s = await stage(Widget);
    await s.start([
      Widget.onEvent({ id: "event" }, ({ waitFor }) => void waitFor(true, "it")),
      Widget.daemon({ id: "daemon" }, ({ waitUntilReady }) => waitUntilReady()),
      Widget.reconcile({ id: "promise" }, ({ waitFor }) => void waitFor(Promise.resolve(), "it")),
    ]);
    await s.create();
    for (const text of ["onEvent cannot wait", "daemon cannot wait", "await it first"])
      await expect.poll(() => s.logs.about(text)).toMatchObject([{ level: "error" }]);
  });

  test("waitUntilReady waits for each object, and again when one stops being ready", async () => {
    const s = await stage(Widget);
    await s.start([
      Widget.reconcile({ into: "a", owns: [Part] }, async ({ apply, waitUntilReady }) => {
        const part = (name: string) => apply(new Part({ metadata: { name } }));
        waitUntilReady(await part("left"), await part("right"));
        return "up";
      }),
    ]);
    await s.create();
    await s.settle();
    await s.client.patchStatus(Part, s.ref("left"), ready("True") as never);
    await s.settle();
    expect([await s.status(), s.logs.about("waiting for Part right").length]).toEqual([undefined, 1]);
    await s.client.patchStatus(Part, s.ref("right"), ready("True") as never);
    await expect.poll(s.status).toEqual({ a: "up" });
    await s.client.patchStatus(Part, s.ref("right"), ready("False") as never);
    await expect.poll(() => s.logs.about("waiting for Part right")).toHaveLength(2);
  });

  test("a Job that has failed fails the handler until it changes", async () => {
    const s = await stage(Widget);
    const pod = { restartPolicy: "Never", containers: [{ name: "main", image: "migrate" }] };
    const run = vi.fn(async ({ apply, waitUntilReady }) =>
      waitUntilReady(
        await apply(new Job({ metadata: { name: "migrate" }, spec: { template: { spec: pod } } } as any)),
      ),
    );
    await s.start([Widget.onCreate({ id: "migrate", owns: [Job], backoff: "1ms" }, run)]);
    await s.create();
    await s.settle();
    const conditions = ["FailureTarget", "Failed"].map((type) => ({
      type,
      status: "True",
      reason: "Broken",
    }));
    const path = `/apis/batch/v1/namespaces/${s.namespace}/jobs/migrate`;
    await cluster.request("PATCH", `${path}/status`, {
      status: { conditions, startTime: "2020-01-01T00:00:00Z" },
    });
    await s.settle();
    expect(complaints(s)).toMatchObject([{ error: expect.stringContaining("Job migrate has failed") }]);
    expect(await s.state()).toBeUndefined();
    await cluster.request("DELETE", path, { propagationPolicy: "Background" });
    await expect.poll(() => s.get("migrate", Job).then((job) => job?.status)).toEqual({});
  });

  test("an object that is replaced while the handler runs is judged as it is now", async () => {
    const s = await stage(Widget);
    const [read, replaced] = [gate(), gate()];
    await s.client.create(Part, { metadata: s.ref("part") });
    const { engine } = await s.start([
      Widget.reconcile({ into: "a", reads: [Part] }, async ({ client, waitUntilReady }) => {
        const part = await client.get(Part, s.ref("part"));
        read.open();
        await replaced.opened;
        waitUntilReady(part);
        return "up";
      }),
    ]);
    await s.create();
    await read.opened;
    await s.client.delete(Part, s.ref("part"));
    await s.client.create(Part, { metadata: s.ref("part") });
    await s.client.patchStatus(Part, s.ref("part"), ready("True") as never);
    const store = engine.cache.store(Part["~descriptor"], { namespaces: [s.namespace] });
    await expect.poll(() => store.read(s.ref("part"))).toHaveProperty("status");
    replaced.open();
    await s.settle();
    expect(await s.status()).toEqual({ a: "up" });
  });
});
