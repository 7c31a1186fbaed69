import { randomBytes } from "node:crypto";
import { Operator, type OperatorOptions } from "crdkit";
import { ClusterRole, ConfigMap, Namespace, Secret } from "crdkit/k8s";
import { crashTest, type CrashTestOptions } from "crdkit/testing";
import { beforeAll, expect, test } from "vitest";
import { cluster, describeCluster } from "../support/cluster.js";
import { testKind } from "../support/kinds.js";

const Widget = testKind("stateful.crash.test");
const Missing = testKind("missing.crash.test", { kind: "Missing" });
const create = ({ client, namespace }) =>
  client.create(Widget, { metadata: { name: "one", namespace }, spec: {} });
const remove = ({ client, namespace }) => client.delete(Widget, { name: "one", namespace });

function crashTestOf(handlers: any[], more?: Partial<CrashTestOptions>, own?: Partial<OperatorOptions>) {
  const operator = () => new Operator({ name: "test.example.com", handlers, ...own });
  return crashTest({ kubeConfig: cluster.kubeConfig, operator, steps: { create }, ...more });
}

const copyTo = (place: (parent: any) => { name: string; namespace: string }, data = () => "same") =>
  Widget.reconcile({ id: "copy", ownsElsewhere: [ConfigMap] }, async ({ object, apply }) => {
    await apply(new ConfigMap({ metadata: place(object.metadata), data: { key: data() } }), { once: true });
  });

describeCluster("crashTest of a stateful application", () => {
  beforeAll(() => cluster.installCrds(Widget.crd));

  test("passes a kept password, a wait, a missing CRD, a cron record and a Ready condition", async () => {
    const servers = Widget.reconcile(
      { into: "a", owns: [Secret, Missing.optional()], reads: [ConfigMap], prune: true },
      async ({ apply, get, installed, waitFor }) => {
        const data = { key: randomBytes(9).toString("base64") };
        await apply(new Secret({ metadata: { name: "password" }, data }), { once: true, keep: true });
        waitFor(get(ConfigMap, { name: "tuning" }), "ConfigMap tuning");
        return String(installed(Missing));
      },
    );
    const leapDay = Widget.timer({ id: "backup", cron: "0 0 29 2 *" }, () => {});
    const tune = ({ client, namespace }) =>
      client.create(ConfigMap, { metadata: { name: "tuning", namespace } });
    const { crashes } = await crashTestOf([servers, leapDay, Widget.reportReady()], {
      steps: { create, tune, remove, again: create },
      ignore: ["data.key"],
    });
    expect(crashes.filter((crash) => crash.includes("secrets"))).toHaveLength(2);
    expect(crashes).toContain('after write 1 of step "tune" (patch widgets/status one)');
  });

  test("passes children that are cluster-scoped, or in a namespace named after the run", async () => {
    const elsewhere = Widget.reconcile(
      { id: "x", ownsElsewhere: [ConfigMap, ClusterRole] },
      async ({ object, apply }) => {
        const name = `${object.metadata.namespace}-target`;
        await apply(new ConfigMap({ metadata: { name: "copy", namespace: name } }));
        await apply(new ClusterRole({ metadata: { name } }));
      },
    );
    const target = ({ client, namespace }) =>
      client.create(Namespace, { metadata: { name: `${namespace}-target` } });
    const steps = { create: (run) => target(run).then(() => create(run)), remove };
    const { crashes } = await crashTestOf([elsewhere], { steps });
    expect(crashes.join()).toMatch(/delete configmaps copy.*delete clusterroles/);
  });

  test("compares a child in a shared namespace, which its mark ties to the run", async () => {
    const namespace = await cluster.newNamespace();
    const copy = copyTo(
      ({ uid }) => ({ name: uid, namespace }),
      () => randomBytes(9).toString("hex"),
    );
    await expect(crashTestOf([copy], {}, { namespaces: [namespace] })).rejects.toThrow(
      'ConfigMap "<uid>" data.key: expected',
    );
  });

  test("says so when a child's namespace is out of the run's reach", async () => {
    await expect(crashTestOf([copyTo(({ uid }) => ({ name: uid, namespace: "default" }))])).rejects.toThrow(
      "a child belongs in namespace default, which this run does not watch",
    );
  });

  test("passes a child that is recreated", async () => {
    const frozen = Widget.reconcile(
      { id: "x", owns: [ConfigMap], recreate: [ConfigMap] },
      async ({ object, apply }) => {
        const data = { size: String(object.spec.size) };
        await apply(new ConfigMap({ metadata: { name: "frozen" }, immutable: true, data }));
      },
    );
    const grow = ({ client, namespace }) =>
      client.patch(Widget, { name: "one", namespace }, { spec: { size: 2 } });
    const { crashes } = await crashTestOf([frozen], { steps: { create, grow } });
    expect(crashes.join()).toContain("delete configmaps frozen");
  });

  test("ends a step in which a handler keeps rechecking in vain", async () => {
    const waits = Widget.reconcile({ id: "x" }, ({ waitFor }) => waitFor(false, "DNS", { recheck: "1s" }));
    await expect(crashTestOf([waits])).rejects.toThrow("The operator wrote nothing");
  });
});
