import { execFile } from "node:child_process";
import { dirname, join } from "node:path";
import { Operator } from "crdkit";
import { Deployment, Secret, Service } from "crdkit/k8s";
import { crashTest } from "crdkit/testing";
import { beforeAll, expect, onTestFinished, test } from "vitest";
import { WebApp } from "../../generated/web.example.com/v1/WebApp.js";
import { WebApp as WebAppV1alpha1 } from "../../generated/web.example.com/v1alpha1/WebApp.js";
import { Transport } from "../../src/client/transport.js";
import { freePorts } from "../../src/testing/ports.js";
import { Random } from "../conformance/random.js";
import { expectPlanToHold } from "../inspect/agreement.js";
import { cluster, describeCluster } from "../support/cluster.js";
import { recordLogs } from "../support/logs.js";
import { programFrom } from "../support/programs.js";
import { install } from "../webhooks/installed.js";
import { webAppCrd, webAppScenario } from "./web-app-scenario.js";

const { client, kubeConfig } = cluster;
const kubectl = await programFrom(["kubernetes-client"], "kubectl");

async function setUp() {
  const scenario = webAppScenario(client, await cluster.newNamespace(), kubeConfig);
  const logs = recordLogs();
  async function start(options = {}) {
    const operator = scenario.operator({ kubeConfig, logger: logs.logger, ...options });
    onTestFinished(() => operator.stop());
    await operator.start();
  }
  return { ...scenario, start, logs };
}

/** What kubectl prints, on either stream. It does not block, since the webhooks run in this process. */
function kubectlCreate(manifest: object): Promise<string> {
  const flags = ["--kubeconfig", kubeConfig, "--cache-dir", join(dirname(kubeConfig), "kubectl-cache")];
  return new Promise((resolve) => {
    const child = execFile(
      kubectl!,
      [...flags, "create", "--validate=false", "-f", "-"],
      (_, stdout, stderr) => resolve(stderr + stdout),
    );
    child.stdin!.end(JSON.stringify(manifest));
  });
}

describeCluster("the web-app example", () => {
  beforeAll(() => cluster.installCrds(webAppCrd));

  test("a child's status change reaches its parent, with no timer and no annotation", async () => {
    const s = await setUp();
    await s.start();
    await s.create();
    for (const ready of [1, 2, 0]) await s.podsBecomeReady(ready);
    const { metadata, status } = (await client.get(WebApp, s.ref))!;
    expect(status?.conditions).toMatchObject([
      {
        type: "Ready",
        status: "False",
        message: expect.stringMatching(/^deploy: waiting for the Deployment: .*0.*2/),
      },
    ]);
    expect(metadata.annotations).toBeUndefined();
  });

  test("it says that the Secret is missing, and carries on when it appears", async () => {
    const s = await setUp();
    await s.start();
    await s.createApp();
    await expect
      .poll(async () => (await client.get(WebApp, s.ref))?.status?.conditions)
      .toMatchObject([{ reason: "Waiting", message: "deploy: waiting for Secret shop" }]);
    await s.reaches({ replicas: undefined });
    await s.createSecret();
    await s.reaches({ reason: "Waiting", replicas: 2 });
  });

  test.for((process.env.PLAN_SEEDS ?? "1").split(","))(
    "plans hold through random edits, seed %s",
    async (seed) => {
      const s = await setUp();
      const random = new Random(seed);
      // Without its webhooks, which would outlive each short run and refuse the edits.
      const { name, handlers, namespaces } = s.operator({})["~definition"];
      const make = () => new Operator({ name, handlers, namespaces, kubeConfig, logger: s.logs.logger });
      const edits = [
        () => client.patch(WebApp, s.ref, { spec: { replicas: 2 + random.below(3) } }),
        () => client.patch(WebApp, s.ref, { spec: { container: { image: `shop:${random.below(100)}` } } }),
        () =>
          client.apply(
            Secret,
            { metadata: s.ref, stringData: { GREETING: `${random.below(100)}` } },
            { force: true },
          ),
        () => client.delete(random.pick([Secret, Service, Deployment]), s.ref),
      ];
      await s.createSecret();
      await s.createApp();
      for (let round = 0; round < 6; round++) {
        await expectPlanToHold(make, s.ref.namespace);
        await random.pick(edits)();
      }
    },
  );

  test("a child that is changed or deleted is put back", async () => {
    const s = await setUp();
    await s.start();
    await s.create();
    await client.patch(Deployment, s.ref, { spec: { replicas: 9 } });
    await client.delete(Service, s.ref);
    await s.reaches({ replicas: 2, owned: [true, true] });
  });

  test.skipIf(!kubectl)("kubectl shows a denial with its fields, and a warning", async () => {
    const s = await setUp();
    await s.start();
    const create = (name: string, image: string, replicas: number) =>
      kubectlCreate(new WebApp({ metadata: { ...s.ref, name }, spec: { replicas, container: { image } } }));
    expect(await create("my.shop", "shop:latest", 2)).toMatchInlineSnapshot(`
      "The WebApp "my.shop" is invalid: 
      * metadata.name: must also suit a Service: a letter first, no dots, at most 63 characters
      * spec.container.image: must have a digest, or a tag other than latest
      "
    `);
    expect(await create("shop", "shop:1.0", 1)).toMatchInlineSnapshot(`
      "Warning: with one replica, the app is down whenever its node is
      webapp.web.example.com/shop created
      "
    `);
  });

  test("its validator also sees a write to /scale, in either version", async () => {
    const s = await setUp();
    await s.start();
    await s.createApp();
    const warnings: string[] = [];
    const transport = new Transport({ kubeConfig, observer: { warning: (text) => warnings.push(text) } });
    onTestFinished(() => transport.close());
    for (const version of ["v1", "v1alpha1"]) {
      const path = `/apis/web.example.com/${version}/namespaces/${s.ref.namespace}/webapps/shop/scale`;
      await transport.request({
        method: "PATCH",
        path,
        query: { dryRun: "All" },
        body: { spec: { replicas: 1 } },
      });
    }
    expect(warnings).toEqual(Array(2).fill(expect.stringContaining("with one replica")));
  });

  test("an object written as v1alpha1 is read as v1, and back, without loss", async () => {
    const s = await setUp();
    await s.start();
    const spec = { replicas: 2, image: "shop:1.0", port: 3000, secretName: "shop" };
    await s.createSecret();
    await client.create(WebAppV1alpha1, { metadata: { ...s.ref, labels: { tier: "gold" } }, spec });
    await expect
      .poll(async () => (await client.get(WebApp, s.ref))?.status?.conditions?.[0]?.message)
      .toContain("waiting for the Deployment");

    const current = (await client.get(WebApp, s.ref))!;
    expect(current.spec).toEqual({
      replicas: 2,
      container: { image: "shop:1.0", port: 3000, envFromSecret: "shop" },
    });
    expect(await client.get(WebAppV1alpha1, s.ref)).toEqual({
      ...current,
      apiVersion: WebAppV1alpha1.apiVersion,
      spec,
    });
  });

  test("it survives a crash at any write", async () => {
    const scenario = ({ client, namespace }) => webAppScenario(client, namespace, kubeConfig);
    const { crashes } = await crashTest({
      kubeConfig,
      operator: (run) => scenario(run).operator({}),
      steps: {
        create: (run) => scenario(run).create(),
        "pods become ready": (run) => scenario(run).podsBecomeReady(2),
        "change the Secret": (run) => scenario(run).changeSecret(),
      },
      // The Secret's digest is keyed by its uid. The last step waits for it to change.
      ignore: ["spec.template.metadata.annotations"],
    });
    expect(crashes.length).toBeGreaterThanOrEqual(12);
  });

  // Last, because its webhook configuration stays.
  test("it rolls when the Secret changes, installed as in production: generated RBAC, a Lease, its own certificate", async () => {
    const s = await setUp();
    const [port] = await freePorts(1);
    const options = { coordination: "leader" as const, webhooks: { port: port!, host: "127.0.0.1" } };
    await s.start({ ...options, kubeConfig: await install(s.operator(options), s.ref.namespace) });
    const old = { metadata: s.ref, spec: { image: "shop" } };
    await expect
      .poll(() => client.create(WebAppV1alpha1, old, { dryRun: true }).catch(String))
      .toContain("must have a digest");
    await s.run();
    // Registering the conversion changes the CRD, which may expire a watch that has only just begun.
    const lines = s.logs.lines.filter(({ error }) => !String(error).includes("410 Expired"));
    expect(lines.filter(({ level }) => level === "warn" || level === "error")).toEqual([]);
  });
});
