import { loadAll } from "js-yaml";
import { expect, test } from "vitest";
import { manifests } from "../../cli/deploy/manifests.js";
import { toYaml } from "../../cli/yaml.js";
import { cluster, describeCluster } from "../support/cluster.js";
import { applyManifest } from "./apply.js";
import { nothing, operatorOf, widget } from "./support.js";

const handlers = [widget("example.com").onCreate({ id: "c" }, nothing)];
const dryRun = (manifest: object) => applyManifest(manifest, "&dryRun=All");

describeCluster("generated manifests", () => {
  test.each([
    ["none", "signer.example.com"],
    ["leader", "3scale.net"],
    ["sharded", `${"long-".repeat(9)}name.${"x".repeat(45)}.com`],
  ])("pass a strict dry run with coordination %s and the name %s", async (coordination, name) => {
    const namespace = await cluster.newNamespace();
    const printed = toYaml(manifests(operatorOf({ name, handlers, coordination }), { namespace }));
    const accepted = await Promise.all((loadAll(printed) as object[]).map(dryRun));
    const coordinated = ["Role", "RoleBinding", "Deployment", "PodDisruptionBudget"];
    expect(accepted.map(({ kind }) => kind)).toEqual([
      ...["ServiceAccount", "ClusterRole", "ClusterRoleBinding"],
      ...(coordination === "none" ? ["Deployment"] : coordinated),
    ]);
  });

  test("make a pod that the restricted Pod Security level admits", async () => {
    const namespace = await cluster.newNamespace();
    const labels = { "pod-security.kubernetes.io/enforce": "restricted" };
    await cluster.request("PATCH", `/api/v1/namespaces/${namespace}`, { metadata: { labels } });
    const { spec } = (manifests(operatorOf({ handlers }), { namespace }).at(-1) as any).spec.template;
    const pod = { apiVersion: "v1", kind: "Pod", metadata: { name: "a", namespace }, spec };

    const lax = { ...pod, spec: { ...spec, securityContext: {} } };
    await expect.poll(() => dryRun(lax).catch(String)).toContain("violates PodSecurity");
    await expect(dryRun(pod)).resolves.toMatchObject({ kind: "Pod" });
  });
});
