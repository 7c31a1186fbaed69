import { ClusterRole, ConfigMap, Deployment, Secret } from "crdkit/k8s";
import { runHandlers } from "crdkit/testing";
import { describe, expect, test } from "vitest";
import { testKind } from "../support/kinds.js";

const Widget = testKind("stateful.offline.example.com");
const Monitor = testKind("stateful.offline.example.com", { kind: "Monitor" });
const widget = new Widget({ spec: { size: 1 } });
const now = "2030-01-01T00:00:00Z";

const map = (name: string, namespace?: string) => new ConfigMap({ metadata: { name, namespace } });
const names = (objects: readonly any[]) => objects.map(({ metadata }) => metadata.name);
const deleted = (object: any) => ({ ...object, metadata: { ...object.metadata, deletionTimestamp: now } });

describe("the report", () => {
  test("says what waits, what that holds back, and what asked to run again", async () => {
    const first = Widget.reconcile({ id: "first", reads: [Secret] }, ({ get, waitFor }) => {
      waitFor(get(Secret, { name: "token" }), "Secret token", { status: { a: "meanwhile" } });
    });
    const handlers = [
      first,
      Widget.reconcile({ id: "second", after: [first] }, () => {}),
      Widget.onCreate({ id: "poll" }, ({ requeueAfter }) => requeueAfter("1m")),
      Widget.timer({ id: "tick", every: "1h" }, () => {}),
      Widget.reportReady(),
    ];
    expect(await runHandlers(handlers, widget)).toMatchObject({
      waiting: [{ handler: "first", message: "waiting for Secret token" }],
      skipped: [{ handler: "second", reason: 'it comes after "first"' }],
      requeued: [{ handler: "poll", after: 60_000 }],
      failures: [],
      status: { a: "meanwhile", conditions: [{ type: "Ready", status: "False", reason: "Waiting" }] },
    });
  });

  test("names each of the user's handlers once, and none of crdkit's own", async () => {
    const labels = { on: true };
    const handlers = [
      Widget.reconcile({ id: "copy", labels, ownsElsewhere: [ConfigMap], prune: "always" }, () => {}),
      Widget.external({ id: "disk", labels, observe: () => 1 }, { create() {}, delete() {} }),
      Widget.timer({ id: "nightly", cron: "0 2 * * *" }, () => {}),
      Widget.reportReady(),
    ];
    const { skipped } = await runHandlers(handlers, widget);
    expect(skipped.map(({ handler }) => handler)).toEqual(["copy", "disk", "nightly"]);
  });

  test("says so when `where` leaves the object out", async () => {
    const handler = Widget.where({ labels: { on: true } }).reconcile({ id: "x" }, () => {});
    const { skipped } = await runHandlers([handler], widget);
    expect(skipped).toEqual([{ handler: "x", reason: expect.stringContaining("`where`") }]);
  });

  test("shows a delete handler that waits, and keeps the finalizer", async () => {
    const handlers = [Widget.onDelete({ id: "drain" }, ({ waitFor }) => waitFor(false, "the last client"))];
    const { object, waiting } = await runHandlers(
      handlers,
      deleted((await runHandlers(handlers, widget)).object),
    );
    expect(waiting).toEqual([{ handler: "drain", message: "waiting for the last client" }]);
    expect(object.metadata.finalizers).toHaveLength(1);
  });
});

describe("children", () => {
  test("one among the others that has a status lets waitUntilReady pass", async () => {
    const labels = { app: "a" };
    const template = { metadata: { labels }, spec: { containers: [{ name: "a", image: "a" }] } };
    const spec = { replicas: 1, selector: { matchLabels: labels }, template };
    const handlers = [
      Widget.reconcile({ into: "a", owns: [Deployment] }, async ({ apply, waitUntilReady }) => {
        waitUntilReady(await apply(new Deployment({ metadata: { name: "web" }, spec })));
        return "up";
      }),
      Widget.reportReady(),
    ];
    const first = await runHandlers(handlers, widget);
    expect(first.waiting[0].message).toContain("Deployment web");
    const status = {
      observedGeneration: 1,
      replicas: 1,
      updatedReplicas: 1,
      readyReplicas: 1,
      availableReplicas: 1,
      conditions: [{ type: "Available", status: "True" }],
    };
    for (const child of [first.children[0], new Deployment({ metadata: { name: "web" }, spec })])
      expect(
        await runHandlers(handlers, first.object, { others: [{ ...child, status } as any] }),
      ).toMatchObject({
        waiting: [],
        status: { a: "up", conditions: [{ status: "True" }] },
      });
  });

  test("a kept `once` child shows, and a namesake gets it back unchanged", async () => {
    let count = 0;
    const handler = Widget.reconcile({ into: "a", owns: [ConfigMap], prune: true }, async ({ apply }) => {
      const child = new ConfigMap({ metadata: { name: "seed" }, data: { n: String(++count) } });
      return (await apply(child, { once: true, keep: true })).data.n;
    });
    const { children } = await runHandlers([handler], widget);
    expect(names(children)).toEqual(["seed"]);
    const namesake = await runHandlers([handler], widget, { others: children });
    expect(namesake).toMatchObject({ status: { a: "1" }, children: [{ data: { n: "1" } }] });
  });

  test.each([
    ["every namespace", ConfigMap],
    ["a glob", ConfigMap.where({ namespaces: ["team-*"] })],
  ])("those elsewhere, watched in %s, show, are pruned, and go with the object", async (_, kind) => {
    const handlers = [
      Widget.reconcile(
        { id: "x", ownsElsewhere: [kind, ClusterRole], prune: true },
        async ({ object, apply }) => {
          await apply(map(`copy-${object.spec.size}`, "team-a"));
          await apply(new ClusterRole({ metadata: { name: "role" } }));
        },
      ),
    ];
    const first = await runHandlers(handlers, widget);
    expect(names(first.children)).toEqual(["copy-1", "role"]);
    const second = await runHandlers(
      handlers,
      { ...first.object, spec: { size: 2 } },
      { others: first.children },
    );
    expect([names(second.children), names(second.pruned)]).toEqual([["role", "copy-2"], ["copy-1"]]);
    const last = await runHandlers(handlers, deleted(second.object), { others: second.children });
    expect(names(last.pruned)).toEqual(["copy-2", "role"]);
    expect(last).toMatchObject({ children: [], waiting: [], object: { metadata: { finalizers: [] } } });
  });

  test("a `once` child elsewhere is adopted only when asked", async () => {
    const run = (adopt?: boolean) => {
      const handler = Widget.reconcile({ id: "x", ownsElsewhere: [ConfigMap] }, async ({ apply }) => {
        await apply(map("old", "other"), { once: true, adopt });
      });
      return runHandlers([handler], widget, { others: [map("old", "other")] });
    };
    expect((await run()).failures[0].error.message).toContain("adopt: true");
    expect(await run(true)).toMatchObject({ failures: [], children: [{ metadata: { name: "old" } }] });
  });

  test('`prune: "always"` deletes what was made, and lets go of what was adopted', async () => {
    const options = {
      id: "x",
      owns: [ConfigMap],
      prune: "always",
      when: ({ object }) => object.spec.size > 0,
    };
    const handlers = [
      Widget.reconcile(
        options,
        async ({ apply }) => void [await apply(map("made")), await apply(map("found"))],
      ),
    ];
    const first = await runHandlers(handlers, widget, { others: [map("found")] });
    const second = await runHandlers(
      handlers,
      { ...first.object, spec: { size: 0 } },
      { others: first.children },
    );
    expect(second).toMatchObject({ children: [], skipped: [{ handler: "x" }] });
    expect(names(second.pruned)).toEqual(["made"]);
  });
});

describe("reads", () => {
  const monitored = (kind: unknown) =>
    Widget.reconcile(
      { into: "a", reads: [kind], concurrency: 1 },
      ({ installed, list }) => `${installed(Monitor)} ${list(Monitor).length}`,
    );
  const monitor = new Monitor({ spec: {} });

  test("an optional kind is installed unless the test says otherwise", async () => {
    const handlers = [monitored(Monitor.optional())];
    expect((await runHandlers(handlers, widget, { others: [monitor] })).status.a).toBe("true 1");
    expect((await runHandlers(handlers, widget, { notInstalled: [Monitor] })).status.a).toBe("false 0");
  });

  test("a kind that is required, or that has objects, cannot be missing", async () => {
    const notInstalled = [Monitor];
    await expect(runHandlers([monitored(Monitor)], widget, { notInstalled })).rejects.toThrow(
      "Monitor.optional()",
    );
    await expect(
      runHandlers([monitored(Monitor.optional())], widget, { notInstalled, others: [monitor] }),
    ).rejects.toThrow("no object of Monitor");
  });

  test("`changed` and `retain` work across runs", async () => {
    const calls: string[] = [];
    const handlers = [
      Widget.external(
        { id: "user", observe: () => calls[0] },
        {
          create: () => calls.push("create"),
          upToDate: ({ changed }) => !changed,
          update: () => calls.push("update"),
          delete: () => calls.push("delete"),
          retain: () => true,
        },
      ),
    ];
    let { object } = await runHandlers(handlers, widget);
    ({ object } = await runHandlers(handlers, object));
    ({ object } = await runHandlers(handlers, { ...object, spec: { size: 2 } }));
    const last = await runHandlers(handlers, deleted(object));
    expect(last).toMatchObject({ skipped: [], object: { metadata: { finalizers: [] } } });
    expect(calls).toEqual(["create", "update"]);
  });
});

describe("the clock", () => {
  test("fires timers, cron timers, retries and rechecks in order, up to and including the end", async () => {
    const calls: string[] = [];
    const note = (text: string) => calls.push(text);
    const handlers = [
      Widget.timer({ id: "timer", every: "12h", initialDelay: "1h" }, () => void note("timer")),
      Widget.timer(
        { id: "cron", cron: "0 3 * * *", timeZone: "Europe/Paris" },
        ({ scheduledTime }) => void note(scheduledTime.toISOString()),
      ),
      Widget.onCreate({ id: "retry", backoff: "5h" }, ({ attempt }) => {
        note(`attempt ${attempt}`);
        if (attempt < 2) throw new Error("not yet");
      }),
      Widget.onCreate(
        { id: "recheck" },
        ({ waitFor }) => void waitFor(note("look") > 2, "it", { recheck: "20h" }),
      ),
    ];
    const result = await runHandlers(handlers, widget, { now, advance: "26h" });
    expect(calls).toEqual([
      ...["attempt 1", "look", "timer", "2030-01-01T02:00:00.000Z", "attempt 2"],
      ...["timer", "look", "timer", "2030-01-02T02:00:00.000Z"],
    ]);
    expect(result).toMatchObject({
      waiting: [],
      skipped: [],
      failures: [{ handler: "retry", final: false }],
    });
    expect(result.object.metadata.creationTimestamp).toBe(now);
  });

  test("a later start makes one run of those that cron has missed", async () => {
    const times: string[] = [];
    const handlers = [
      Widget.timer(
        { id: "x", cron: "0 2 * * *" },
        ({ scheduledTime }) => void times.push(scheduledTime.toISOString()),
      ),
    ];
    const { object } = await runHandlers(handlers, widget, { now });
    await runHandlers(handlers, object, { now: new Date("2030-01-05T12:00:00Z") });
    expect(times).toEqual(["2030-01-05T02:00:00.000Z"]);
  });

  test.each([{ now: "soon" }, { advance: "a day" }, { advance: -1 }])("refuses %o", async (options: any) => {
    const run = runHandlers([Widget.reconcile({ id: "x" }, () => {})], widget, options);
    await expect(run).rejects.toThrow(Object.keys(options)[0]);
  });
});
