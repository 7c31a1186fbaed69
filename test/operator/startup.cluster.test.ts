import { TemporaryError } from "crdkit";
import { beforeAll, expect, it, vi } from "vitest";
import { monitored } from "../monitoring/monitored.js";
import { cluster, describeCluster } from "../support/cluster.js";
import { testKind } from "../support/kinds.js";

const Widget = testKind("startup.test");
const handlers = [Widget.reconcile({ into: "a" }, () => "done")];

describeCluster("an onStartup that throws TemporaryError", () => {
  beforeAll(() => cluster.installCrds(Widget.crd));

  it("is called again after the delay, and nothing is watched until it succeeds", async () => {
    const { start, logs, proxy } = await monitored(Widget);
    const calls: number[] = [];
    const onShutdown = vi.fn();
    const onStartup = () => {
      expect(proxy.find({ resource: "widgets" })).toEqual([]);
      if (calls.push(performance.now()) < 3) throw new TemporaryError("no database", { delay: "200ms" });
    };
    const { runtime, text } = await start(handlers, { onStartup, onShutdown });
    expect(calls).toHaveLength(3);
    // A timer may fire a fraction of a millisecond early.
    expect(calls[2]! - calls[0]!).toBeGreaterThan(395);
    expect(logs.about("tried again in 200 ms")).toMatchObject(
      [1, 2].map((attempt) => ({ level: "warn", error: "no database", attempt })),
    );
    expect(await text("/readyz")).toContain("ok");
    await runtime.stop();
    expect(onShutdown).toHaveBeenCalledOnce();
  });

  it.each([
    ["handlers", handlers],
    ["webhooks", [Widget.onValidate({ id: "a" }, () => {})]],
  ])("keeps an operator with %s alive but not ready, until a stop ends the wait", async (_, handlers) => {
    const { launch } = await monitored(Widget);
    const onStartup = vi.fn().mockRejectedValue(new TemporaryError("a password", { delay: "100d" }));
    const onShutdown = vi.fn();
    const { runtime, started, text, codes } = await launch(handlers, { onStartup, onShutdown });
    await expect.poll(() => text("/readyz")).toContain("onStartup is being retried, after attempt 1 failed");
    expect(await text("/readyz")).not.toContain("password");
    expect(await codes()).toEqual({ livez: 200, healthz: 200, readyz: 503 });
    await runtime.stop();
    await started;
    expect(onStartup).toHaveBeenCalledOnce();
    expect(onShutdown).not.toHaveBeenCalled();
  });

  it("is warned once of a delay that looks like seconds", async () => {
    const { start, logs } = await monitored(Widget);
    const error = new TemporaryError("later", { delay: 2 });
    await start(handlers, { onStartup: vi.fn().mockRejectedValueOnce(error).mockRejectedValueOnce(error) });
    expect(logs.about("`delay` is 2 milliseconds")).toHaveLength(1);
  });

  it("backs off if there is no delay, and fails the start with any other error", async () => {
    const { launch, logs } = await monitored(Widget);
    const onStartup = vi
      .fn()
      .mockRejectedValueOnce(new TemporaryError("later"))
      .mockRejectedValue(new Error("never"));
    const { started } = await launch(handlers, { onStartup });
    await expect(started).rejects.toThrow("never");
    expect(logs.about("later")).toMatchObject([{ msg: expect.stringMatching(/in ([89]\d\d|1000) ms/) }]);
  });
});
