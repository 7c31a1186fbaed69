import { Operator } from "crdkit";
import { beforeAll, expect, onTestFinished, test, vi } from "vitest";
import { stage } from "../engine/stage.js";
import { cluster, describeCluster } from "../support/cluster.js";
import { testKind } from "../support/kinds.js";

const Widget = testKind("operator.test.example.com");

function operatorOn({ namespace, logs }, options: object) {
  const base = {
    name: "test.example.com",
    handlers: [],
    namespaces: [namespace],
    kubeConfig: cluster.kubeConfig,
  };
  const operator = new Operator({ ...base, logger: logs.logger, ...options });
  onTestFinished(() => operator.stop());
  return operator;
}

describeCluster("Operator", () => {
  beforeAll(() => cluster.installCrds(Widget.crd));

  test("stop aborts a running handler's signal, waits for it, stores its result, and only then shuts down", async () => {
    const s = await stage(Widget);
    const order: unknown[] = [];
    const slow = Widget.onCreate({ into: "a" }, async ({ signal }) => {
      order.push("handler");
      await new Promise((resolve) => signal.addEventListener("abort", resolve));
      return "finished";
    });
    const operator = operatorOn(s, {
      handlers: [slow, Widget.onCreate({ into: "b" }, () => "never started")],
      onStartup: ({ client }) => (order.push("startup"), client.create(Widget, { metadata: s.ref("one") })),
      onShutdown: async ({ client }) => order.push((await client.get(Widget, s.ref("one"))).status),
    });
    const running = operator.run();
    await expect.poll(() => order).toContain("handler");
    await Promise.all([operator.stop(), running]);
    expect(order).toEqual(["startup", "handler", { a: "finished" }]);
    await expect(operator.start()).rejects.toThrow("has been stopped");
  });

  test("a handler that throws because of the stop has not failed", async () => {
    const s = await stage(Widget);
    const onError = vi.fn();
    const run = vi.fn(({ signal }) => new Promise((_, reject) => signal.addEventListener("abort", reject)));
    const operator = operatorOn(s, { handlers: [Widget.onCreate({ id: "wait", onError, retries: 0 }, run)] });
    await operator.start();
    await s.create();
    await expect.poll(() => run).toHaveBeenCalled();
    await operator.stop();
    expect(onError).not.toHaveBeenCalled();
    expect(await s.state()).toBeUndefined();
  });

  test("an outside source can trigger an object", async () => {
    const s = await stage(Widget);
    let runs = 0;
    const operator = operatorOn(s, { handlers: [Widget.reconcile({ into: "count" }, () => ++runs)] });
    await operator.start();
    await s.create();
    await expect.poll(s.status).toEqual({ count: 1 });
    operator.trigger(Widget, s.ref("missing"));
    operator.trigger(Widget, s.ref("one"));
    await expect.poll(s.status).toEqual({ count: 2 });
  });

  test("start rejects if the start-up hook throws, or the kubeconfig is missing", async () => {
    const s = await stage(Widget);
    const onShutdown = vi.fn();
    const onStartup = () => Promise.reject(new Error("no licence"));
    await expect(operatorOn(s, { onStartup, onShutdown }).run()).rejects.toThrow("no licence");
    await expect(operatorOn(s, { kubeConfig: "no/such/file" }).start()).rejects.toThrow("no/such/file");
    expect(onShutdown).not.toHaveBeenCalled();
  });

  test("stop ends a start that is still waiting for a CRD", async () => {
    const s = await stage(Widget);
    const operator = operatorOn(s, {
      handlers: [testKind("absent.test.example.com").onCreate({ id: "x" }, () => {})],
    });
    const started = operator.start();
    await expect.poll(() => s.logs.about("Is its CRD installed")).not.toEqual([]);
    await Promise.all([operator.stop(), started]);
    expect(s.logs.about("has started")).toEqual([]);
  });
});
