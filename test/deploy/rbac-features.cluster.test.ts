import { beforeAll, expect, test } from "vitest";
import { cluster, describeCluster } from "../support/cluster.js";
import { testKind } from "../support/kinds.js";
import { ConfigMap, nothing, observed, operatorOf, Secret } from "./support.js";

const Widget = testKind("features.deploy.test");
const Missing = testKind("features.deploy.test", { kind: "Missing" });
const { client } = cluster;

const features = {
  "reportReady alone": [Widget.reportReady()],
  "a cron timer": [Widget.timer({ into: "a", cron: "* * * * * *" }, () => "ran")],
  "list, waits and an optional kind": [
    Widget.reconcile({ into: "a", reads: [ConfigMap, Missing.optional()] }, (context: any) => {
      context.waitUntilReady(...context.list(ConfigMap));
      return context.waitFor(!context.installed(Missing) && "ran", "it");
    }),
  ],
  "changed and retain": [
    Widget.external(
      { into: "a", reads: [Secret], observe: () => true },
      {
        create: nothing,
        upToDate: ({ changed }: any) => !changed,
        update: nothing,
        delete: nothing,
        retain: ({ get }: any) => !get(Secret, { name: "policy" }),
        status: () => "ran",
      },
    ),
  ],
};

describeCluster("its generated RBAC is enough for", () => {
  beforeAll(() => cluster.installCrds(Widget.crd));

  test.each(Object.entries(features))("%s", async (_, handlers) => {
    const namespace = await cluster.newNamespace();
    const options = { handlers, namespaces: [namespace] };
    const kubeConfig = await cluster.kubeConfigForOperator(operatorOf(options), namespace);
    const { operator, complaints } = observed({ ...options, kubeConfig });
    await operator.start();
    const ref = { name: "one", namespace };
    await client.create(Widget, { metadata: ref, spec: {} });
    await expect.poll(() => client.get(Widget, ref)).toHaveProperty("status");
    await client.delete(Widget, ref);
    await expect.poll(() => client.get(Widget, ref)).toBeUndefined();
    await operator.stop();
    expect(complaints).toEqual([]);
  });
});
