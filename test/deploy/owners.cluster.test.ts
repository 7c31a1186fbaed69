import { Client } from "crdkit";
import { startControlPlane } from "crdkit/testing";
import { expect, onTestFinished, test } from "vitest";
import { widgetCrd } from "../client/fixtures.js";
import { describeCluster } from "../support/cluster.js";
import { ConfigMap, observed, operatorOf, widget } from "./support.js";

const group = "owners.deploy.test";

describeCluster("where owner references are enforced", () => {
  test("children are still applied after the parent's API version has changed", async () => {
    const crd = widgetCrd(group);
    crd.spec.versions.push({ ...crd.spec.versions[0]!, name: "v2", storage: false });
    // The shared control plane lets every account block an owner's deletion.
    const plane = await startControlPlane({ crds: crd });
    onTestFinished(() => plane.stop());
    const client = new Client({ kubeConfig: plane.kubeConfig });
    onTestFinished(() => client.close());
    await client.create(widget(group), { metadata: { name: "a" }, spec: {} });
    const child = (): Promise<any> => client.get(ConfigMap, { name: "child" });

    async function run(version: string, data: object, permissions: object[] = []) {
      const Widget = widget(group, { apiVersion: `${group}/${version}` });
      const handler = Widget.reconcile({ id: "child", owns: [ConfigMap] }, async ({ apply }: any) => {
        await apply(new ConfigMap({ metadata: { name: "child" }, data }));
      });
      const options = { handlers: [handler], permissions };
      const kubeConfig = await plane.kubeConfigForOperator(operatorOf(options));
      const { operator, complaints } = observed({ ...options, kubeConfig });
      await operator.start();
      await expect.poll(async () => (await child())?.data).toEqual(data);
      await operator.stop();
      const [{ apiVersion }] = (await child()).metadata.ownerReferences;
      return [apiVersion, ...complaints.map(({ msg }) => msg)];
    }

    expect(await run("v1", { a: "1" })).toEqual([`${group}/v1`]);
    expect(await run("v2", { a: "2" })).toEqual([
      `${group}/v1`,
      expect.stringContaining("delete configmaps"),
    ]);
    expect(await run("v2", { a: "3" }, [{ kind: ConfigMap, verbs: ["delete"] }])).toEqual([`${group}/v2`]);
  });
});
