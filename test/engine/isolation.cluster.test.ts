import { randomBytes } from "node:crypto";
import { Secret } from "crdkit/k8s";
import { beforeAll, expect, test, vi } from "vitest";
import { cluster, describeCluster } from "../support/cluster.js";
import { gate } from "../support/gate.js";
import { integer, object, testKind, text } from "../support/kinds.js";
import { stage } from "./stage.js";

const group = "isolation.test.example.com";
const Widget = testKind(group);
const Loose = testKind(group, { kind: "Tight" });
const Tight = testKind(group, {
  kind: "Tight",
  spec: object({ size: { ...integer, maximum: 5 } }, { required: ["size"] }),
  status: object({ a: text }),
});

describeCluster("one object's trouble stays with it", () => {
  beforeAll(() => cluster.installCrds([Widget.crd, Loose.crd]));

  test("handlers that throw, hang or return rubbish hold up no other object", async () => {
    const s = await stage(Widget);
    const cyclic: any = {};
    cyclic.a = cyclic;
    const behaviours = {
      throws: () => Promise.reject(null),
      hangs: () => new Promise(() => {}),
      number: () => 42,
      cyclic: () => cyclic,
      unknown: () => ({ typo: 1 }),
      callback: () => Widget.status().update("a", () => JSON.parse("")),
    };
    const when = ({ object }) => object.metadata.name !== "filter" || object.no.such.field;
    const handler = Widget.reconcile({ id: "work", timeout: 50, backoff: "1h", when }, ({ object }) =>
      (behaviours[object.metadata.name] ?? (() => ({ a: "fine" })))(),
    );
    await s.start([handler], { concurrency: 1, shutdownTimeout: 0 });
    for (const name of [...Object.keys(behaviours), "filter", "one"]) await s.create({}, { name });
    await s.settle();
    expect(await s.status()).toEqual({ a: "fine" });
    expect(s.writes()).toHaveLength(1);
    const reported = s.logs.about('handler "work"').filter(({ level }) => level !== "info");
    expect(reported.map(({ name }) => name).sort()).toEqual([...Object.keys(behaviours), "filter"].sort());
  });

  test("a handler that timed out keeps its object's turn, and its result is dropped", async () => {
    const s = await stage(Widget);
    const late = gate();
    const run = vi.fn(async ({ attempt, signal }) => {
      if (attempt > 1) return { b: "retried" };
      await late.opened;
      return { a: `late, aborted: ${signal.aborted}` };
    });
    await s.start([Widget.reconcile({ id: "slow", timeout: 20, backoff: 0 }, run)]);
    await s.create();
    await s.settle();
    expect(run).toHaveBeenCalledOnce();
    expect(run.mock.calls[0][0].signal.aborted).toBe(true);
    late.open();
    await expect.poll(s.status).toEqual({ b: "retried" });
  });

  test("a stored object that breaks the schema or lacks its spec does not stop the others", async () => {
    const s = await stage(Loose);
    await s.create({ size: 9 }, { name: "large" });
    await s.client.create(Loose, { metadata: s.ref("bare") });
    await s.create({ size: 1 });
    await s.start([Tight.reconcile({ into: "a" }, ({ object }) => `size ${object.spec.size}`)]);
    await s.settle();
    expect([await s.status(), await s.status("large"), await s.status("bare")]).toEqual([
      { a: "size 1" },
      { a: "size 9" },
      undefined,
    ]);
    expect(s.logs.about("has no spec")).toMatchObject([{ name: "bare" }]);
  });

  test("a 300 kB Secret is handled, and none of its data reaches an annotation, an Event or the log", async () => {
    const s = await stage(Secret);
    const [before, after] = [1, 2].map(() => randomBytes(300_000).toString("base64"));
    const updates: unknown[] = [];
    await s.start([
      Secret.onCreate({ id: "seen" }, () => {}),
      Secret.onUpdate(
        { id: "rotated" },
        ({ old, diff }) => void updates.push([old, diff.map(({ path }) => path)]),
      ),
      // The server quotes the whole object when it refuses this.
      Secret.onUpdate({ id: "refused", retries: 0 }, async ({ client, object }) => {
        await client.patch(Secret, object.metadata, { unknown: true } as any);
      }),
    ]);
    await s.client.create(Secret, { metadata: s.ref("one"), data: { key: before } });
    await s.settle();
    await s.patch({ data: { key: after } });
    await s.settle();

    expect(updates).toEqual([[undefined, ["data", "type"]]]);
    expect(s.logs.about("422 Invalid")).toMatchObject([
      { error: expect.stringMatching(/^patch secrets .*unknown field/) },
    ]);
    await expect.poll(() => s.proxy.find({ resource: "events" })).not.toEqual([]);
    const visible = JSON.stringify([s.logs.lines, s.proxy.find({ write: true }), (await s.get()).metadata]);
    for (const data of [before, after]) expect(visible).not.toContain(data.slice(0, 24));
    expect(visible.length).toBeLessThan(20_000);
  });
});
