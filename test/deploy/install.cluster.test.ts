import { describe, expect, test, vi } from "vitest";
import { manifests } from "../../cli/deploy/manifests.js";
import { freePorts } from "../../src/testing/ports.js";
import { cluster, describeCluster } from "../support/cluster.js";
import { versionedKind } from "../webhooks/support.js";
import { applyManifest } from "./apply.js";
import { nothing, observed, operatorOf, widget } from "./support.js";
import { environmentOf, helmProgram, kubectlProgram, workspace } from "./tools.js";

const { client } = cluster;
const deployments = (namespace: string) => `/apis/apps/v1/namespaces/${namespace}/deployments`;

/** An operator with a finalizer, a mutation and conversions, and what a test does with its installation. */
async function setUp(name: string) {
  const { Alpha, Box, conversions, crd } = versionedKind(name);
  const namespace = await cluster.newNamespace();
  const [port] = await freePorts(1);
  const stamp = Box.onMutate({ id: "stamp" }, () => ({ metadata: { labels: { stamped: "yes" } } }));
  const options = {
    name,
    coordination: "leader",
    handlers: [Box.onDelete({ id: "clean" }, nothing), stamp, ...conversions],
    webhooks: { port, host: "127.0.0.1" },
  };
  const liveCrd = () =>
    cluster.request("GET", `/apis/apiextensions.k8s.io/v1/customresourcedefinitions/boxes.${name}`);
  const box = () => client.get(Box, { name: "a", namespace }) as Promise<any>;

  /** There are no pods here, so the operator runs in this process, with the Deployment's account and environment. */
  async function runAndCreateBox() {
    const [deployment] = (await cluster.request("GET", deployments(namespace))).items;
    const env = environmentOf([{ ...deployment, kind: "Deployment" }]);
    const toLoopback = { type: "ExternalName", externalName: "127.0.0.1" };
    const service = `/api/v1/namespaces/${namespace}/services/${env.CRDKIT_WEBHOOK_SERVICE}`;
    await cluster.request("PATCH", service, { spec: toLoopback });
    for (const [key, value] of Object.entries(env)) if (!key.includes("MONITORING")) vi.stubEnv(key, value);
    const account = { name: deployment.spec.template.spec.serviceAccountName, namespace };
    const running = observed({ ...options, kubeConfig: await cluster.kubeConfigFor(account) });
    await running.operator.start();

    const old = { metadata: { name: "a", namespace }, spec: { width: 3 } };
    await expect
      .poll(() => client.create(Alpha, old, { dryRun: true }))
      .toMatchObject({ metadata: { labels: { stamped: "yes" } } });
    await client.create(Alpha, old);
    await expect
      .poll(box)
      .toMatchObject({ metadata: { finalizers: [expect.any(String)] }, spec: { size: { across: 3 } } });
    expect(running.complaints.filter(({ msg }) => msg.includes("RBAC"))).toEqual([]);
    return running.operator;
  }

  /** `apply` installs a CRD that has changed. */
  async function upgradeCrd(apply: (crd: object) => Promise<unknown>) {
    const { conversion } = (await liveCrd()).spec;
    expect(conversion.webhook.clientConfig.caBundle).toBeTruthy();
    await apply({ ...crd, spec: { ...crd.spec, names: { ...crd.spec.names, categories: ["upgraded"] } } });
    const { spec } = await liveCrd();
    expect([spec.names.categories, spec.conversion]).toEqual([["upgraded"], conversion]);
  }

  async function expectOnlyDataLeft() {
    expect((await cluster.request("GET", deployments(namespace))).items).toEqual([]);
    expect((await liveCrd()).metadata.deletionTimestamp).toBeUndefined();
    const { metadata, spec } = await box();
    expect([metadata.deletionTimestamp, spec]).toEqual([undefined, { size: { across: 3 } }]);
  }

  const steps = { runAndCreateBox, upgradeCrd, expectOnlyDataLeft };
  const operators = {
    operator: operatorOf(options),
    withoutConversions: operatorOf({ ...options, handlers: [stamp] }),
  };
  return { ...workspace(cluster.kubeConfig), ...steps, ...operators, namespace, crd };
}

describeCluster("installing", () => {
  test.skipIf(!helmProgram)(
    "with Helm: a release works, upgrades its CRD, and leaves the data behind",
    async () => {
      const s = await setUp("helm.deploy.test");
      const install = (crd: object, operator = s.operator) => {
        s.writeChart(operator, [crd]);
        return s.helm(
          "upgrade",
          "--install",
          "eu",
          "chart",
          "-n",
          s.namespace,
          "--set",
          `watchNamespaces={${s.namespace}}`,
        );
      };
      await install(s.crd);
      const operator = await s.runAndCreateBox();
      await s.upgradeCrd(install);
      await operator.stop();
      await s.helm("uninstall", "eu", "-n", s.namespace);
      await s.expectOnlyDataLeft();

      expect(await install(s.crd)).toContain("STATUS: deployed");

      // The last steps of "Retiring a version". The caBundle is not Helm's to remove.
      const retired = { ...s.crd, spec: { ...s.crd.spec, versions: s.crd.spec.versions.slice(-1) } };
      await install(retired);
      const path = `/apis/apiextensions.k8s.io/v1/customresourcedefinitions/${s.crd.metadata.name}`;
      await cluster.request("PATCH", path, { spec: { conversion: null } });
      await install(retired, s.withoutConversions);
      await s.helm("uninstall", "eu", "-n", s.namespace);
    },
  );

  test.skipIf(!kubectlProgram)("with kustomize: so does a renamed overlay", async () => {
    const s = await setUp("kustomize.deploy.test");
    s.write(
      "kustomization.yaml",
      JSON.stringify({ resources: ["base"], namePrefix: "eu-", namespace: s.namespace }),
    );
    const install = (crd: object) => {
      s.writeBase(s.operator, [crd]);
      return s.kubectl("apply", "--server-side", "-k", ".");
    };
    await install(s.crd);
    const operator = await s.runAndCreateBox();
    await s.upgradeCrd(install);
    await operator.stop();
    await s.kubectl("delete", "-k", ".", "-l", "app.kubernetes.io/name=kustomize-deploy-test");
    await s.expectOnlyDataLeft();
  });

  describe.skipIf(!helmProgram)("a second release", () => {
    const handlers = [widget("example.com").onCreate({ id: "c" }, nothing)];
    async function releases(options: object) {
      const { writeChart, helm, values } = workspace(cluster.kubeConfig);
      const [a, b] = [await cluster.newNamespace(), await cluster.newNamespace()];
      writeChart(operatorOf({ handlers, ...options }));
      const install = (name: string, namespace: string, given = {}) =>
        helm("upgrade", "--install", name, "chart", "-n", namespace, ...values(given));
      const change = (changes: object) => writeChart(operatorOf({ handlers, ...options, ...changes }));
      return { a, b, install, change };
    }

    test("can share a namespace, but neither its objects nor its Lease", async () => {
      const { a, b, install } = await releases({ name: "two.deploy.test", coordination: "leader" });
      await install("one", a, { watchNamespaces: [a] });
      await expect(install("one", b)).rejects.toThrow("already handles objects");
      await expect(install("two", a, { watchNamespaces: [b] })).rejects.toThrow("under the same Lease");
      await install("two", a, { watchNamespaces: [b], leaseName: "two" });
      await expect(install("two", a, { watchNamespaces: [b], leaseName: "other" })).rejects.toThrow(
        "both lead",
      );
    });

    test("cannot roll out beside pods of its own that coordinate in another way", async () => {
      const { a, b, install, change } = await releases({ name: "modes.deploy.test", coordination: "leader" });
      await install("one", a);
      for (const coordination of ["sharded", { mode: "leader", namespace: b }]) {
        change({ coordination });
        await expect(install("one", a)).rejects.toThrow("both lead");
      }
      // The strategy is then Recreate, which ends the old pods first.
      change({ coordination: "none" });
      await install("one", a);
      change({ coordination: "leader" });
      await expect(install("one", a)).rejects.toThrow("both lead");
      await install("one", a, { replicaCount: 0 });
      await install("one", a, { replicaCount: 2 });
    });

    test("is refused beside plain manifests that take no Lease, unless told not to check", async () => {
      const options = { name: "plain.deploy.test" };
      const { a, install } = await releases(options);
      await applyManifest(manifests(operatorOf({ handlers, ...options }), { namespace: a }).at(-1));
      await expect(install("one", a)).rejects.toThrow(
        `the Deployment ${a}/plain-deploy-test already handles`,
      );
      await install("one", a, { checkOtherInstalls: false });
    });
  });
});
