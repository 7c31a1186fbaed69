import { ConfigMap, Lease } from "crdkit/k8s";
import { expect, test, vi } from "vitest";
import { cluster, describeCluster } from "../support/cluster.js";
import { started } from "../webhooks/support.js";

const { client, kubeConfig } = cluster;

describeCluster("the pod's environment", () => {
  test("two sharded installations share a namespace, and each handles all of its own namespace", async () => {
    const home = await cluster.newNamespace();
    const names = ["a", "b", "c", "d", "e", "f"];
    for (const release of ["blue", "green"]) {
      const namespace = await cluster.newNamespace();
      for (const name of names) await client.create(ConfigMap, { metadata: { name, namespace } });
      vi.stubEnv("CRDKIT_NAMESPACES", namespace);
      vi.stubEnv("CRDKIT_LEASE_NAME", release);
      const seen = new Set<string>();
      await started({
        name: "environment.test",
        kubeConfig,
        namespaces: [home],
        coordination: { mode: "sharded", namespace: home },
        handlers: [ConfigMap.reconcile({ id: "look" }, ({ object }) => void seen.add(object.metadata.name))],
      });
      await expect.poll(() => [...seen].sort()).toEqual(names);
    }
    const leases = await client.list(Lease, { namespace: home });
    expect(leases.map(({ metadata }) => metadata.name.split("-")[0])).toEqual(["blue", "green"]);
  });
});
