import { beforeAll, expect, onTestFinished, test } from "vitest";
import { release } from "../../cli/deploy/release.js";
import { startFaultProxy } from "../../src/testing/index.js";
import { widgetCrd } from "../client/fixtures.js";
import { cluster, describeCluster } from "../support/cluster.js";
import { nothing, observed, operatorOf, widget } from "./support.js";

const group = "release.deploy.test";
const Widget = widget(group);
const { client, kubeConfig } = cluster;
const handlers = [Widget.onCreate({ id: "hello" }, nothing), Widget.onDelete({ id: "bye" }, nothing)];

/** Two objects as a stopped operator has left them. `shared` has someone else's finalizer and annotation too. */
async function abandoned(name: string) {
  const namespace = await cluster.newNamespace();
  const foreign = { finalizers: ["other.test/finalizer"], annotations: { "other.test/crdkit-state": "{}" } };
  await client.create(Widget, { metadata: { name: "shared", namespace, ...foreign }, spec: {} });
  await client.create(Widget, { metadata: { name: "stuck", namespace }, spec: {} });
  const { operator } = observed({ name, handlers, namespaces: [namespace], kubeConfig });
  const all = async () => (await client.list(Widget, { namespace })).map(({ metadata }) => metadata);
  await operator.start();
  await expect
    .poll(async () => (await all()).every((m) => m.annotations?.[`${name}/crdkit-state`]))
    .toBe(true);
  await operator.stop();
  await client.delete(Widget, { name: "stuck", namespace });
  return { operator, namespace, all, foreign };
}

describeCluster("release", () => {
  beforeAll(() => cluster.installCrds(widgetCrd(group)));

  test("frees what is stuck, and leaves what belongs to others", async () => {
    const { operator, namespace, all, foreign } = await abandoned("frees.test");
    expect(await release(operator)).toEqual(
      ["shared", "stuck"].map((name) => ({ kind: "Widget", namespace, name, finalizer: true, state: true })),
    );
    expect((await all()).map(({ finalizers, annotations }) => ({ finalizers, annotations }))).toEqual([
      foreign,
    ]);
    expect(await release(operator)).toEqual([]);
  });

  test("a dry run lists the objects and changes nothing", async () => {
    const { operator, all } = await abandoned("dry.test");
    const before = await all();
    expect(await release(operator, { dryRun: true })).toHaveLength(2);
    expect(await all()).toEqual(before);
  });

  test("looks outside the operator's namespaces only when asked", async () => {
    await abandoned("moved.test");
    const moved = operatorOf({ name: "moved.test", handlers, namespaces: ["elsewhere-*"], kubeConfig });
    expect(await release(moved)).toEqual([]);
    expect(await release(moved, { allNamespaces: true })).toHaveLength(2);
  });

  test("reports an object that it may not change, and goes on to the next", async () => {
    const { operator } = await abandoned("refused.test");
    const proxy = await startFaultProxy(kubeConfig);
    onTestFinished(() => proxy.stop());
    proxy.inject({ on: { verb: "patch", name: "shared" }, refuse: 403 });
    const [shared, stuck] = await release(operator, { kubeConfig: proxy.kubeConfig });
    expect(shared!.error).toContain("403");
    expect(stuck).not.toHaveProperty("error");
  });

  test("reports an object that a running operator takes back", async () => {
    const { namespace, all } = await abandoned("running.test");
    const { operator } = observed({ name: "running.test", handlers, namespaces: [namespace], kubeConfig });
    onTestFinished(() => operator.stop());
    await operator.start();
    await expect.poll(all).toHaveLength(1);
    expect(await release(operator)).toMatchObject([{ error: "it was taken back; stop the operator first" }]);
  });

  test("says so when a kind is not served", async () => {
    const notices: string[] = [];
    const gone = operatorOf({
      handlers: [widget("gone.deploy.test").onDelete({ id: "d" }, nothing)],
      kubeConfig,
    });
    expect(await release(gone, { onNotice: ({ file }) => notices.push(file) })).toEqual([]);
    expect(notices).toEqual(["gone.deploy.test/v1/Widget"]);
  });
});
