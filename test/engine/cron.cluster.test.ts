import { beforeAll, expect, test, vi } from "vitest";
import { cluster, describeCluster } from "../support/cluster.js";
import { testKind } from "../support/kinds.js";
import { stage, stateKey } from "./stage.js";

const Widget = testKind("cron.test.example.com");

describeCluster("a timer with cron", () => {
  beforeAll(() => cluster.installCrds(Widget.crd));

  test("runs that were missed while the operator was down become one, which a restart does not repeat", async () => {
    const s = await stage(Widget);
    // The next time is half a year away, whenever the test runs.
    const today = new Date();
    const last = new Date(Date.UTC(today.getUTCFullYear(), today.getUTCMonth() - 6));
    const run = vi.fn(({ scheduledTime }) => scheduledTime.toISOString());
    const handlers = [Widget.timer({ into: "a", cron: `0 0 1 ${last.getUTCMonth() + 1} *` }, run)];
    await s.start(handlers);
    const { uid } = (await s.create()).metadata;
    await s.settle();
    expect([await s.state(), run.mock.calls]).toEqual([
      { "timer/a": { scheduledAt: expect.any(Number) } },
      [],
    ]);

    await s.stop();
    const longAgo = JSON.stringify({ v: 1, uid, handlers: { "timer/a": { scheduledAt: 0 } } });
    await s.patch({ metadata: { annotations: { [stateKey]: longAgo } } });
    await s.restart(handlers);
    await s.settle();
    expect(await s.status()).toEqual({ a: last.toISOString() });
    await s.restart(handlers);
    await s.settle();
    expect([run.mock.calls.length, s.writes()]).toEqual([1, []]);
  });

  test("each time is run once across a hand-over", async () => {
    const s = await stage(Widget);
    const times: number[] = [];
    const handlers = [
      Widget.timer(
        { id: "tick", cron: "* * * * * *" },
        ({ scheduledTime }) => void times.push(+scheduledTime),
      ),
    ];
    const coordination = { mode: "leader", namespace: s.namespace } as const;
    const leader = await s.start(handlers, { coordination });
    await s.start(handlers, { coordination });
    await s.create();
    await expect.poll(() => times.length).toBeGreaterThan(0);
    const lag = s.proxy.watches({ resource: "widgets" }).hold();
    await leader.stop();
    const before = times.length;
    await expect.poll(() => times.length).toBeGreaterThan(before);
    lag.release();
    expect(times).toEqual([...new Set(times)].filter((time) => time % 1_000 === 0));
  });
});
