import { beforeAll, expect, test } from "vitest";
import { manifests } from "../../cli/deploy/manifests.js";
import { widgetCrd } from "../client/fixtures.js";
import { cluster, describeCluster } from "../support/cluster.js";
import { applyManifest } from "./apply.js";
import { ConfigMap, names, nothing, observed, operatorOf, Secret, widget } from "./support.js";

const group = "rbac.deploy.test";
const Widget = widget(group);
const { client } = cluster;

describeCluster("under its generated RBAC", () => {
  beforeAll(() => cluster.installCrds(widgetCrd(group)));

  test.each(["leader", "sharded"])(
    "a %s operator uses every feature and is refused nothing",
    async (mode) => {
      const [home, namespace] = [await cluster.newNamespace(), await cluster.newNamespace()];
      await client.create(Secret, { metadata: { name: "key", namespace: home } });
      await client.create(Secret, { metadata: { name: "phase", namespace } });
      const children = Widget.reconcile(
        { into: "count", owns: [ConfigMap], prune: true },
        async ({ object, apply }: any) => {
          await apply(new ConfigMap({ metadata: { name: `size-${object.spec.size}` } }));
          return object.spec.size;
        },
      );
      const once = Widget.onCreate(
        { into: "phase", reads: [Secret], done: () => false },
        async (context: any) => {
          await context.client.get(Secret, { name: "key", namespace: home });
          return context.get(Secret, { name: "phase" }).metadata.name;
        },
      );
      const announce = Widget.reconcile({ id: "announce" }, ({ event }: any) =>
        event({ reason: "Seen", message: "." }),
      );
      const options = {
        handlers: [children, once, announce, Widget.onDelete({ id: "bye" }, nothing)],
        namespaces: [mode === "leader" ? namespace : `${namespace}*`],
        coordination: mode,
        permissions: [{ kind: Secret, verbs: ["get"], names: ["key"], namespaces: "own" }],
      };
      const kubeConfig = await cluster.kubeConfigForOperator(operatorOf(options), home);
      const { operator, complaints } = observed({ ...options, kubeConfig });
      await operator.start();

      const ref = { name: "a", namespace };
      const status = async () => ((await client.get(Widget, ref)) as any)?.status;
      const events = async () =>
        (await cluster.request("GET", `/api/v1/namespaces/${namespace}/events`)).items;
      await client.create(Widget, { metadata: ref, spec: { size: 1 } });
      await expect.poll(status).toEqual({ count: 1, phase: "phase" });
      await expect.poll(events).toMatchObject([{ count: 1 }]);
      await client.patch(Widget, ref, { spec: { size: 2 } });
      await expect.poll(async () => names(await client.list(ConfigMap, { namespace }))).toEqual(["size-2"]);
      await expect.poll(events).toMatchObject([{ count: 2 }]);
      await client.delete(Widget, ref);
      await expect.poll(() => client.get(Widget, ref)).toBeUndefined();
      await operator.stop();

      expect(complaints).toEqual([]);
    },
  );

  test("one message names every rule that was taken away, and work starts once they are back", async () => {
    const namespace = await cluster.newNamespace();
    const options = { handlers: [Widget.reconcile({ into: "count" }, () => 7)], namespaces: [namespace] };
    const [account, role, binding] = manifests(operatorOf(options), { namespace, rbacOnly: true }) as any[];
    const readOnly = [{ apiGroups: [group], resources: ["widgets"], verbs: ["get", "watch"] }];
    for (const manifest of [account, { ...role, rules: readOnly }, binding]) await applyManifest(manifest);
    const kubeConfig = await cluster.kubeConfigFor(account.metadata);
    await expect.poll(() => isAllowed(account, namespace)).toBe(true);
    const widget = await client.create(Widget, { metadata: { name: "a", namespace }, spec: {} });

    const { operator, complaints } = observed({ ...options, kubeConfig });
    const started = operator.start();
    const reports = () => complaints.map(({ msg }) => msg).filter((msg) => msg.includes("missing RBAC"));
    await expect.poll(reports).toHaveLength(1);
    expect(reports()[0]!.replaceAll(namespace, "shop")).toContain(
      `missing RBAC rules: create, patch events in namespace shop; list widgets (${group}) in namespace shop; ` +
        `patch widgets/status (${group}) in namespace shop. `,
    );

    await applyManifest(role);
    await started;
    await expect
      .poll(() => client.get(Widget, widget.metadata as any))
      .toMatchObject({ status: { count: 7 } });
  });
});

async function isAllowed({ metadata }: any, namespace: string) {
  const user = `system:serviceaccount:${namespace}:${metadata.name}`;
  const spec = { user, resourceAttributes: { verb: "get", group, resource: "widgets", namespace } };
  const review = await cluster.request("POST", "/apis/authorization.k8s.io/v1/subjectaccessreviews", {
    spec,
  });
  return review.status.allowed;
}
