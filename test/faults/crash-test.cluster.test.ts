import { randomBytes } from "node:crypto";
import { Operator } from "crdkit";
import { ConfigMap, Secret } from "crdkit/k8s";
import { crashTest, type CrashTestOptions } from "crdkit/testing";
import { beforeAll, expect, test } from "vitest";
import { cluster, describeCluster } from "../support/cluster.js";
import { testKind } from "../support/kinds.js";

const Widget = testKind("crash.test");
const name = "test.example.com";
const create = ({ client, namespace }) =>
  client.create(Widget, { metadata: { name: "one", namespace }, spec: {} });
const remove = ({ client, namespace }) => client.delete(Widget, { name: "one", namespace });

function crashTestOf(handlers: () => any[], more?: Partial<CrashTestOptions>) {
  const operator = () => new Operator({ name, handlers: handlers() });
  return crashTest({ kubeConfig: cluster.kubeConfig, operator, steps: { create }, ...more });
}

/** A service outside the cluster, in which a name may be taken twice. */
function cloud() {
  const disks: string[] = [];
  return { disks, outside: ({ namespace }) => ({ disks: disks.filter((disk) => disk === namespace) }) };
}

describeCluster("crashTest", () => {
  beforeAll(() => cluster.installCrds(Widget.crd));

  test("passes an operator that looks before it creates, with a crash before and after each write", async () => {
    const { disks, outside } = cloud();
    const disk = Widget.external(
      { into: "a", observe: ({ object }) => disks.find((disk) => disk === object.metadata.namespace) },
      {
        create: ({ object }) => disks.push(object.metadata.namespace),
        delete: ({ observed }) => disks.splice(disks.indexOf(observed), 1),
        status: ({ observed }) => observed,
      },
    );
    const writes = [
      'write 1 of step "create" (patch widgets one)',
      'write 2 of step "create" (patch widgets/status one)',
      'write 1 of step "remove" (patch widgets one)',
    ];
    expect(await crashTestOf(() => [disk], { steps: { create, remove }, outside })).toEqual({
      crashes: writes.flatMap((write) => [`before ${write}`, `after ${write}`]),
      unreached: 0,
    });
  });

  test("catches a handler that is not idempotent, and names the crash point and the difference", async () => {
    const { disks, outside } = cloud();
    const disk = Widget.onCreate(
      { into: "a" },
      ({ object }) => (disks.push(object.metadata.namespace), "made"),
    );
    await expect(crashTestOf(() => [disk], { outside })).rejects.toThrow(
      'With a crash before write 1 of step "create" (patch widgets/status one), step "create" went wrong: ' +
        "the result differs from the clean run's.\n" +
        '  outside.disks: expected ["<namespace>"], found ["<namespace>","<namespace>"]\n',
    );
  });

  test("finds a duplicate of a kind that the operator never declared", async () => {
    const backup = Widget.onCreate({ into: "a" }, async ({ object, client }) => {
      const metadata = { generateName: "backup-", namespace: object.metadata.namespace };
      return (await client.create(ConfigMap, { metadata })).metadata.name;
    });
    await expect(crashTestOf(() => [backup])).rejects.toThrow(
      /crash after write 1 .*\(create configmaps\).*\n {2}ConfigMap "backup-\*" \(number 2\) should not be there/,
    );
  });

  test("runs no catch block at a crash, so a clean-up in one hides nothing", async () => {
    const { disks, outside } = cloud();
    const disk = Widget.onCreate({ into: "a" }, async ({ object, client }) => {
      const { name, namespace } = object.metadata;
      disks.push(namespace);
      await client.apply(ConfigMap, { metadata: { name, namespace } }).catch(() => disks.pop());
      return "made";
    });
    await expect(crashTestOf(() => [disk], { outside })).rejects.toThrow(
      /crash before write 1 .*\n {2}outside/,
    );
  });

  test("lets an ignored value differ, and never shows a Secret's", async () => {
    const password = Widget.onCreate({ id: "password", owns: [Secret] }, async ({ apply }) => {
      await apply(
        new Secret({ metadata: { name: "one" }, data: { key: randomBytes(9).toString("base64") } }),
      );
    });
    await expect(crashTestOf(() => [password])).rejects.toThrow(
      'Secret "one" data.key: expected a value (not shown), found a value (not shown)',
    );
    expect((await crashTestOf(() => [password], { ignore: ["data"] })).crashes).toHaveLength(4);
  });

  test("catches a write after a restart, unless it is allowed", async () => {
    const eager = Widget.reconcile({ id: "eager" }, async ({ object: { metadata }, client }) => {
      await client.apply(ConfigMap, { metadata: { name: "one", namespace: metadata.namespace } });
    });
    await expect(crashTestOf(() => [eager])).rejects.toThrow(
      /^Without any crash.*wrote again.*\n {2}patch configmaps one/,
    );
    expect((await crashTestOf(() => [eager], { writesOnRestart: true })).crashes).toHaveLength(2);
  });

  test("says why an operator does not settle", async () => {
    const Missing = testKind("missing.crash.test");
    await expect(
      crashTestOf(() => [Missing.reconcile({ into: "a" }, () => "a")], { timeout: "3s" }),
    ).rejects.toThrow(
      "the start went wrong: the operator has not settled after 3 s: it cannot watch widgets",
    );
  });

  test("refuses a scenario without writes, and an operator that is not new", async () => {
    const handlers = [Widget.reconcile({ id: "idle" }, () => {})];
    await expect(crashTestOf(() => handlers)).rejects.toThrow("nowhere to crash");
    const operator = new Operator({ name, handlers });
    await expect(crashTestOf(() => [], { operator: () => operator })).rejects.toThrow("used already");
  });
});
