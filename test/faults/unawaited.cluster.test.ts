import { ConfigMap } from "crdkit/k8s";
import { beforeAll, expect, test } from "vitest";
import { stage } from "../engine/stage.js";
import { cluster, describeCluster } from "../support/cluster.js";
import { gate } from "../support/gate.js";
import { testKind } from "../support/kinds.js";
import { configMap, uids } from "./support.js";

const Widget = testKind("unawaited.faults.test");
const refused = configMap("Not A Name");

// A rejection that would end the process fails the test run.
describeCluster("a call that is not awaited", () => {
  beforeAll(() => cluster.installCrds(Widget.crd));

  test.each([
    ["`apply`", ({ apply }) => void apply(refused)],
    ["`apply` with `then`", ({ apply }) => void apply(refused).then(() => {})],
    [
      "`apply` inside `forEach(async …)`",
      ({ apply }) =>
        [refused, refused].forEach(async (child, i) => {
          await apply(configMap(`fine-${i}`));
          await apply(child);
        }),
    ],
    ["`step`", ({ step }) => void step("fail", () => Promise.reject(new Error("Invalid")))],
  ])("%s fails its handler, and not the process", async (_, fn) => {
    const s = await stage(Widget);
    const onError = ({ error }) => ({ b: error.message });
    const listeners = process.listenerCount("unhandledRejection");
    await s.create();
    await s.start([
      Widget.onCreate(
        { into: "a", owns: [ConfigMap], retries: 0, onError },
        (context) => (fn(context), "done"),
      ),
    ]);
    await expect.poll(s.status).toBeDefined();
    expect(await s.status()).toEqual({ b: expect.stringContaining("Invalid") });
    expect(process.listenerCount("unhandledRejection")).toBe(listeners);
  });

  test("an `apply` whose rejection is caught fails nothing", async () => {
    const s = await stage(Widget);
    await s.create();
    await s.start([
      Widget.onCreate(
        { into: "a", owns: [ConfigMap] },
        ({ apply }) => (apply(refused).catch(() => {}), "done"),
      ),
    ]);
    await expect.poll(s.status).toEqual({ a: "done" });
  });

  test("an `apply` that comes after its handler has returned is logged, and not sent", async () => {
    const s = await stage(Widget);
    const late = gate();
    await s.create();
    await s.start([
      Widget.onCreate({ into: "a", owns: [ConfigMap] }, ({ apply }) => {
        void late.opened.then(() => apply(configMap("late")));
        return "done";
      }),
    ]);
    await expect.poll(s.status).toEqual({ a: "done" });
    late.open();
    await expect.poll(() => s.logs.about("did not await")).toHaveLength(1);
    expect(await uids(ConfigMap, s.namespace)).toEqual({});
  });

  test("children that `forEach(async …)` applies one after another are not pruned", async () => {
    const s = await stage(Widget);
    await s.create({ size: 1 });
    await s.start([
      Widget.reconcile({ into: "count", owns: [ConfigMap], prune: true }, ({ object, apply }) => {
        ["x", "y"].forEach(async (name) => {
          await apply(configMap(name, { size: String(object.spec.size) }));
          await apply(configMap(`${name}-next`));
        });
        return object.spec.size;
      }),
    ]);
    await expect.poll(s.status).toEqual({ count: 1 });
    const children = await uids(ConfigMap, s.namespace);
    expect(Object.keys(children)).toHaveLength(4);
    await s.patch({ spec: { size: 2 } });
    await expect.poll(s.status).toEqual({ count: 2 });
    expect(await uids(ConfigMap, s.namespace)).toEqual(children);
  });

  test("in a daemon, an `apply` that fails is reported while the daemon runs", async () => {
    const s = await stage(Widget);
    await s.create();
    await s.start([
      Widget.daemon({ id: "daemon", owns: [ConfigMap] }, ({ apply, signal }) => {
        void apply(refused);
        return new Promise<void>((stopped) => (signal.onabort = () => stopped()));
      }),
    ]);
    await expect.poll(() => s.logs.about("Invalid")).not.toEqual([]);
  });
});
