import { Operator } from "crdkit";
import { beforeAll, expect, test } from "vitest";
import { freePorts } from "../../src/testing/ports.js";
import { isBookkeeping } from "../../src/webhooks/bookkeeping.js";
import { applyMergePatch } from "../../src/schema/merge-patch.js";
import { cluster, describeCluster } from "../support/cluster.js";
import { testKind } from "../support/kinds.js";
import { install } from "./installed.js";
import { started } from "./support.js";

const { client, kubeConfig } = cluster;
const Widget = testKind("bookkeeping.webhooks.test", { statusSubresource: false });

describeCluster("webhooks and finalizers", () => {
  beforeAll(() => cluster.installCrds(Widget.crd));

  test("a webhook that denies every update cannot keep the operator from letting an object go", async () => {
    const namespace = await cluster.newNamespace();
    const handlers = [
      Widget.onValidate({ id: "frozen", operations: ["UPDATE"] }, ({ deny }: any) => deny("it is frozen")),
      Widget.onDelete({ into: "a" }, () => "cleaned up"),
    ];
    await started({
      name: "frozen.webhooks.test",
      handlers,
      kubeConfig,
      namespaces: [namespace],
      webhooks: { loopback: true },
    });
    const { metadata } = await client.create(Widget, { metadata: { name: "a", namespace }, spec: {} });
    const read = () => client.get(Widget, metadata);
    await expect.poll(async () => (await read())?.metadata.finalizers).toHaveLength(1);
    await expect(client.patch(Widget, metadata, { spec: { size: 1 } })).rejects.toThrow("it is frozen");

    await client.delete(Widget, metadata);
    await expect.poll(read).toBeUndefined();
  });

  test("`bookkeeping: true` shows a webhook the changes to finalizers", async () => {
    const namespace = await cluster.newNamespace();
    const options = { id: "strict", operations: ["UPDATE"], bookkeeping: true };
    const handlers = [Widget.onValidate(options, ({ deny }: any) => deny("it is frozen"))];
    await started({
      name: "strict.webhooks.test",
      handlers,
      kubeConfig,
      namespaces: [namespace],
      webhooks: { loopback: true },
    });
    const { metadata } = await client.create(Widget, {
      metadata: { name: "a", namespace, finalizers: ["a.test/a"] },
    });
    await expect(client.removeFinalizer(Widget, metadata, "a.test/a")).rejects.toThrow("it is frozen");
  });

  test("while the operator is down, bookkeeping passes and nothing else does, by the CEL rule and by its twin", async () => {
    const name = "down.webhooks.test";
    const namespace = await cluster.newNamespace();
    const finalizers = ["a.test/a", "b.test/b"];
    const create = (name: string) =>
      client.create(Widget, { metadata: { name, namespace, finalizers }, spec: { size: 1 } });
    const [live, terminating] = [await create("live"), await create("terminating")];
    await client.delete(Widget, terminating.metadata);
    const going = (await client.get(Widget, terminating.metadata))!;

    const [port] = await freePorts(1);
    const handlers = [Widget.onValidate({ id: "any" }, () => {})];
    await install(
      new Operator({ name, handlers, namespaces: [namespace], webhooks: { port: port! } }),
      namespace,
    );
    const passes = (object: any, patch: object) =>
      client.patch(Widget, object.metadata, patch, { dryRun: true }).then(
        () => true,
        (error) => (error.message.includes("failed calling webhook") ? false : error),
      );
    await expect.poll(() => passes(live, { spec: { size: 2 } })).toBe(false);

    const fewer = { finalizers: ["a.test/a"] };
    const state = { [`${name}/crdkit-state`]: "{}" };
    const cases: [object, object, boolean][] = [
      [live, { metadata: fewer }, true],
      [live, { metadata: { annotations: state } }, true],
      [going, { metadata: { finalizers: null, annotations: state }, status: { a: "done" } }, true],
      [live, {}, false],
      [live, { metadata: fewer, status: { a: "done" } }, false],
      [live, { metadata: fewer, spec: null }, false],
      [going, { metadata: fewer, spec: { size: 2 } }, false],
      [live, { metadata: { ...fewer, labels: { a: "b" } } }, false],
      [live, { metadata: { annotations: { ...state, other: "b" } } }, false],
    ];
    for (const [object, patch, expected] of cases) {
      const byTwin = isBookkeeping(name, applyMergePatch(object, patch) as any, object as any);
      expect([await passes(object, patch), byTwin], JSON.stringify(patch)).toEqual([expected, expected]);
    }
  });
});
