import { fileURLToPath } from "node:url";
import { loadAll } from "js-yaml";
import { expect, onTestFinished, test, vi } from "vitest";
import { crdkit } from "../gen/support.js";
import { folder } from "../read/support.js";
import { cluster, describeCluster } from "../support/cluster.js";

const source = (path: string) => JSON.stringify(fileURLToPath(new URL(`../../src/${path}`, import.meta.url)));

function operatorFile(options: object, prelude = "") {
  return folder().write(
    "operator.mts",
    `import { Operator } from ${source("operator/operator.ts")};
     import { Resource } from ${source("handlers/resource.ts")};
     const ConfigMap = Resource({ apiVersion: "v1", kind: "ConfigMap", plural: "configmaps", namespaced: true, schema: {} });
     ${prelude}
     const handlers = [ConfigMap.onDelete({ id: "bye" }, () => {})];
     export default new Operator({ name: "cli.deploy.test", handlers, ...${JSON.stringify(options)} });`,
  );
}

describeCluster("the command", () => {
  test("manifests prints only YAML on stdout", async () => {
    const file = operatorFile({}, `process.stdout.write("loading: [\\n");`);
    const { status, stdout, stderr } = await crdkit(["manifests", file, "-n", "ops"]);
    expect(stderr).toContain("loading");
    expect([status, stderr]).toEqual([0, expect.stringContaining("the Deployment's image is a placeholder")]);
    expect(loadAll(stdout).at(-1)).toMatchObject({ kind: "Deployment", metadata: { namespace: "ops" } });
  });

  test("release names each object", async () => {
    const namespace = await cluster.newNamespace();
    const metadata = { name: "a", finalizers: ["cli.deploy.test/finalizer"] };
    await cluster.request("POST", `/api/v1/namespaces/${namespace}/configmaps`, { metadata });
    const file = operatorFile({ namespaces: [namespace] });
    expect(await crdkit(["release", file, "--dry-run", "--kubeconfig", cluster.kubeConfig])).toMatchObject({
      status: 0,
      stdout: `would release ConfigMap ${namespace}/a (finalizer)\n1 object to release.\n`,
    });
  });

  test.each([
    [["--preempt"], "--preempt needs `coordination"],
    [["-n", "ops"], "--namespace: is only for --preempt"],
    [["--preempt", "-n", "a/b"], "is not the name of a namespace"],
  ])("run refuses %j", async (flags, message) => {
    const file = operatorFile({ kubeConfig: cluster.kubeConfig });
    expect(await crdkit(["run", file, ...flags])).toMatchObject({
      status: 2,
      stderr: expect.stringContaining(message),
    });
  });

  test("run refuses an operator that chooses another cluster than --kubeconfig, as dev does", async () => {
    vi.stubEnv("KUBECONFIG", "/no-cluster");
    onTestFinished(() => void vi.unstubAllEnvs());
    const file = operatorFile({ kubeConfig: "/no-cluster" });
    expect(await crdkit(["run", file, "--kubeconfig", cluster.kubeConfig])).toMatchObject({
      status: 2,
      stderr: expect.stringContaining("chooses a cluster other than https://127.0.0.1:"),
    });
  });
});
