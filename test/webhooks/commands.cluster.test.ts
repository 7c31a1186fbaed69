import { readFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { fileURLToPath } from "node:url";
import { Client, Operator } from "crdkit";
import { ConfigMap } from "crdkit/k8s";
import { loadAll } from "js-yaml";
import { expect, onTestFinished, test } from "vitest";
import { manifests } from "../../cli/deploy/manifests.js";
import { toYaml } from "../../cli/yaml.js";
import { webAppOperator } from "../../examples/web-app/operator.js";
import { WebApp } from "../../generated/web.example.com/v1/WebApp.js";
import { WebApp as WebAppV1alpha1 } from "../../generated/web.example.com/v1alpha1/WebApp.js";
import { startTethered } from "../../src/testing/tether.js";
import { applyManifest } from "../deploy/apply.js";
import { folder } from "../read/support.js";
import { cluster, describeCluster } from "../support/cluster.js";

const example = (name: string) => fileURLToPath(new URL(`../../examples/web-app/${name}`, import.meta.url));

async function dryRun(operator: Operator) {
  const namespace = await cluster.newNamespace();
  const printed = loadAll(toYaml(manifests(operator, { namespace }))) as object[];
  const accepted = await Promise.all(printed.map((manifest) => applyManifest(manifest, "&dryRun=All")));
  return { namespace, ...Object.fromEntries(accepted.map((object) => [object.kind, object])) };
}

describeCluster("commands, for an operator with webhooks", () => {
  test("`manifests` emits a Service that leads to the pods, and a configuration that leads to it", async () => {
    const { namespace, Service, Deployment, ValidatingWebhookConfiguration } = await dryRun(
      webAppOperator({ name: "manifests.webhooks.test" }),
    );
    const { metadata, spec } = Deployment.spec.template;
    const [{ port, targetPort }] = Service.spec.ports;
    expect(Service.spec.selector).toEqual(metadata.labels);
    expect(spec.containers[0].ports).toContainEqual(expect.objectContaining({ containerPort: targetPort }));
    expect(ValidatingWebhookConfiguration.webhooks).toMatchObject([
      {
        name: "rules.webapps.web.example.com",
        clientConfig: { service: { name: Service.metadata.name, namespace, port } },
      },
      { name: "scale.rules.webapps.web.example.com", rules: [{ resources: ["webapps/scale"] }] },
    ]);
  });

  test("`manifests` spares built-in kinds in the operator's own namespace and kube-system, unless they are listed", async () => {
    const labels = { a: "b", c: ["d", "e"], f: true, g: false, h: [] };
    const handlers = [
      ConfigMap.onMutate({ id: "all", labels }, () => {}),
      ConfigMap.where({ namespaces: ["kube-system"] }).onMutate({ id: "listed" }, () => {}),
      WebApp.onMutate({ id: "custom" }, () => {}),
    ];
    const { namespace, MutatingWebhookConfiguration } = await dryRun(
      new Operator({ name: "spared.webhooks.test", handlers }),
    );
    expect(
      MutatingWebhookConfiguration.webhooks.map((hook: any) => hook.namespaceSelector.matchExpressions),
    ).toMatchObject([
      [{ operator: "NotIn", values: [namespace, "kube-system"] }],
      [{ operator: "In", values: ["kube-system"] }],
      undefined,
    ]);
  });

  test("`dev` registers the webhooks of an unchanged operator, even with --rbac", async () => {
    const project = folder();
    const file = project.write(
      "operator.mts",
      `export { default } from ${JSON.stringify(example("operator.ts"))};`,
    );
    project.write("package.json", "{}");
    const crd = project.write("crd.yaml", readFileSync(example("crd.yaml"), "utf8"));
    const log = project.write("log", "");
    const flags = ["--crd", crd, "--out", join(dirname(file), "generated"), "--rbac"];
    const dev = startTethered(
      [process.execPath, "--import", "tsx", "cli/main.ts", "dev", file, ...flags],
      log,
    );
    onTestFinished(dev.stop);
    const printed = () => readFileSync(log, "utf8");
    await expect.poll(printed, { timeout: 110_000 }).toContain("has started");
    const kubeConfig = /KUBECONFIG=(.*)/.exec(printed())![1];

    const client = new Client({ kubeConfig });
    const create = (image: string) =>
      client.create(WebAppV1alpha1, { metadata: { name: "a" }, spec: { image } }, { dryRun: true });
    await expect(create("a")).rejects.toThrow("must have a digest");
    expect((await create("a:1")).spec.image).toBe("a:1");
  });
});
