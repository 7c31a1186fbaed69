import { execFile } from "node:child_process";
import { promisify } from "node:util";
import { Operator, type Permission } from "crdkit";
import { Lease, Secret, Service } from "crdkit/k8s";
import { expect, test, vi } from "vitest";
import { selfSignedCertificate } from "../../src/base/certificate.js";
import { inEnvironment } from "../../src/operator/environment.js";
import { freePorts } from "../../src/testing/ports.js";
import { applyManifest } from "../deploy/apply.js";
import { folder } from "../read/support.js";
import { cluster, describeCluster } from "../support/cluster.js";
import { programFrom } from "../support/programs.js";
import { install } from "./installed.js";
import { started, versionedKind } from "./support.js";

const { client } = cluster;
const host = "127.0.0.1";
const kubectl = await programFrom(["kubernetes-client"], "kubectl");
const mutating = "/apis/admissionregistration.k8s.io/v1/mutatingwebhookconfigurations";

async function setUp(group: string, permissions: Permission[] = []) {
  const name = `${group}.wiring.test`;
  const kind = versionedKind(name);
  const stamp = kind.Box.onMutate({ id: "stamp" }, () => ({ metadata: { labels: { stamped: "yes" } } }));
  const handlers = [stamp, ...kind.conversions];
  const crdPath = `/apis/apiextensions.k8s.io/v1/customresourcedefinitions/boxes.${name}`;

  /** Installs the operator with every name prefixed, as kustomize would. */
  async function release(prefix: string, namespace: string, more: Record<string, string> = {}) {
    const [port] = (await freePorts(1)) as [number];
    // It has the operator look every second.
    const webhooks = { port, host, certificateLifetime: "30s" };
    const env = {
      CRDKIT_WEBHOOK_SERVICE: `${prefix}-service`,
      CRDKIT_WEBHOOK_SECRET: `${prefix}-secret`,
      CRDKIT_MUTATING_WEBHOOK_CONFIGURATION: `${prefix}-${name}`,
      CRDKIT_LEASE_NAME: prefix,
      ...more,
    };
    const options = { name, handlers, webhooks, permissions, coordination: "leader" } as const;
    const definition = inEnvironment(new Operator(options)["~definition"], env);
    const kubeConfig = await install({ "~definition": definition } as Operator, namespace);
    async function start(overrides: object = {}) {
      for (const [variable, value] of Object.entries(env)) vi.stubEnv(variable, value);
      const running = await started({ ...options, kubeConfig, monitoring: { port: 0, host }, ...overrides });
      const monitoring = running.logs.about("serving health checks")[0]!.port;
      const ask = async (path: string) => {
        const reply = await fetch(`http://${host}:${monitoring}${path}`);
        return `${reply.status}\n${await reply.text()}`;
      };
      return { ...running, ask, health: () => ask("/healthz") };
    }
    const service = `/api/v1/namespaces/${namespace}/services/${prefix}-service`;
    return { start, port, service, configuration: `${mutating}/${prefix}-${name}` };
  }

  const metadata = { name: "a", namespace: "default" };
  return {
    ...kind,
    release,
    crdPath,
    conversion: async () => (await cluster.request("GET", crdPath)).spec.conversion,
    /** Waits for a write that takes a conversion each way and an admission. */
    works: () =>
      expect
        .poll(() =>
          client.create(kind.Alpha, { metadata, spec: { width: 1 } }, { dryRun: true }).catch(String),
        )
        .toMatchObject({ metadata: { labels: { stamped: "yes" } }, spec: { width: 1 } }),
  };
}

const inOrder = /^200\n[^!]*\[\+\] wiring/;
const longLived = (port: number) => ({ webhooks: { port, host } });

describeCluster("the webhooks' wiring", () => {
  test("a renamed installation works; each fault shows in health and the log, and passes by itself", async () => {
    const { crd, release, works } = await setUp("faults");
    await cluster.installCrds(crd);
    const namespace = await cluster.newNamespace();
    const { start, service, configuration } = await release("blue", namespace);
    const { health, ask, logs } = await start();
    await works();
    expect(await health()).toMatch(inOrder);
    expect(await client.get(Secret, { namespace, name: "blue-secret" })).toBeDefined();
    expect(await client.get(Lease, { namespace, name: "blue" })).toBeDefined();
    expect(logs.lines.filter(({ level }) => ["warn", "error"].includes(level))).toEqual([]);

    const edit = (path: string, value: unknown) => () =>
      cluster.request(
        "PATCH",
        configuration,
        [{ op: "replace", path, value }],
        "application/json-patch+json",
      );
    const ports = [{ port: 1, targetPort: 1 }];
    const faults: [string, () => Promise<unknown>, string][] = [
      [
        configuration,
        () => cluster.request("DELETE", configuration),
        "set CRDKIT_MUTATING_WEBHOOK_CONFIGURATION",
      ],
      [
        configuration,
        edit("/webhooks/0/clientConfig/service/name", "red"),
        `calls the Service ${namespace}/red`,
      ],
      [configuration, edit("/webhooks/0/clientConfig/service/path", "/old"), "Change it to /mutate/stamp."],
      [configuration, edit("/webhooks", []), "has no webhook that sends boxes"],
      [service, () => cluster.request("DELETE", service), "blue-service does not exist"],
      [
        service,
        () =>
          cluster.request("PATCH", service, {
            spec: { type: "ClusterIP", clusterIP: "None", externalName: null, ports },
          }),
        "Give the Service that port",
      ],
    ];
    for (const [path, breakIt, complaint] of faults) {
      const { metadata, status, ...saved } = await cluster.request("GET", path);
      await breakIt();
      await expect.poll(health).toContain(complaint);
      expect(await health()).toMatch(/^503/);
      expect(await ask("/readyz")).toMatch(/^200\n[^]*\[!\] wiring/);
      expect(await ask("/metrics")).toMatch(/^crdkit_webhook_wiring_faults [1-9]/m);
      expect(logs.about(complaint)[0]).toMatchObject({ level: "error" });
      await cluster.request("DELETE", path).catch(() => {});
      await applyManifest({ ...saved, metadata: { name: metadata.name, namespace: metadata.namespace } });
      await expect.poll(health).toMatch(inOrder);
    }
  });

  test("a right that the caBundle depends on fails health, and one that only the check needs does not", async () => {
    const { crd, release } = await setUp("rights");
    await cluster.installCrds(crd);
    const namespace = await cluster.newNamespace();
    const { start, port } = await release("blue", namespace);
    const account = { name: "narrow", namespace };
    const kubeConfig = await cluster.kubeConfigFor(account);
    const rbac = { apiVersion: "rbac.authorization.k8s.io/v1", metadata: account };
    await applyManifest({
      ...rbac,
      kind: "Role",
      rules: [{ apiGroups: [""], resources: ["secrets"], verbs: ["*"] }],
    });
    await applyManifest({
      ...rbac,
      kind: "RoleBinding",
      roleRef: { kind: "Role", name: "narrow", apiGroup: "rbac.authorization.k8s.io" },
      subjects: [{ kind: "ServiceAccount", ...account }],
    });
    const { health } = await start({ ...longLived(port), kubeConfig, coordination: "none" });
    expect(await health()).toMatch(
      /^503\n[^]*\[-\] wiring: cannot keep the caBundle in the Mutating.*lacks a right.*\n\[!\] wiring: cannot check the Service/,
    );
  });

  test("with certificates from a folder it writes nothing, and says what their issuer has left undone", async () => {
    const { crd, crdPath, release, works, conversion } = await setUp("files");
    await cluster.installCrds(crd);
    const namespace = await cluster.newNamespace();
    const issue = (name: string) => selfSignedCertificate("test", [name], Date.now() + 86_400_000);
    const files = folder();
    const mount = ({ cert, key }: { cert: string; key: string }) => [
      files.write("tls.crt", cert),
      files.write("tls.key", key),
    ];
    const CRDKIT_WEBHOOK_CERT_DIR = mount(issue("elsewhere"))[0]!.replace(/\/tls.crt$/, "");
    const { start, port, configuration } = await release("blue", namespace, { CRDKIT_WEBHOOK_CERT_DIR });
    const { health } = await start();
    await expect.poll(health).toMatch(/no caBundle that trusts.*is off, so objects.*is not for blue-service/);
    expect(await conversion()).toEqual({ strategy: "None" });

    const pair = issue(`blue-service.${namespace}.svc`);
    const caBundle = Buffer.from(pair.cert).toString("base64");
    mount(pair);
    const inject = [{ op: "add", path: "/webhooks/0/clientConfig/caBundle", value: caBundle }];
    await cluster.request("PATCH", configuration, inject, "application/json-patch+json");
    const service = { name: "blue-service", namespace, port, path: "/convert" };
    const webhook = { conversionReviewVersions: ["v1"], clientConfig: { service, caBundle } };
    await cluster.request("PATCH", crdPath, { spec: { conversion: { strategy: "Webhook", webhook } } });
    await expect.poll(health).toMatch(inOrder);
    await works();
  });

  test("a second installation leaves the conversion to the first, until the first one's Service is gone", async () => {
    const { crd, release, works, conversion } = await setUp("two", [
      { kind: Service, verbs: ["get"], namespaces: ["*"] },
    ]);
    await cluster.installCrds(crd);
    const blue = await release("blue", await cluster.newNamespace());
    const first = await blue.start(longLived(blue.port));
    await works();
    const before = await conversion();
    const green = await release("green", await cluster.newNamespace());
    const second = await green.start();
    expect(await second.health()).toMatch(/^200\n[^]*\[!\] wiring: .*another installation converts/);
    expect(await conversion()).toEqual(before);

    await first.operator.stop();
    for (const path of [blue.service, blue.configuration]) await cluster.request("DELETE", path);
    await expect
      .poll(conversion)
      .toMatchObject({ webhook: { clientConfig: { service: { name: "green-service" } } } });
    await works();
  });

  test("an operator that has moved, and may not read its old Service, takes the conversion along", async () => {
    const { crd, release, works } = await setUp("move");
    await cluster.installCrds(crd);
    const before = await release("blue", await cluster.newNamespace());
    await (await before.start(longLived(before.port))).operator.stop();
    const after = await release("blue", await cluster.newNamespace());
    const { health } = await after.start(longLived(after.port));
    await works();
    expect(await health()).toMatch(inOrder);
  });

  test("a renamed Service gets a certificate for its name, while an old replica shares the Secret", async () => {
    const { crd, release, works } = await setUp("rename");
    await cluster.installCrds(crd);
    const namespace = await cluster.newNamespace();
    const CRDKIT_WEBHOOK_SECRET = "shared";
    const blue = await release("blue", namespace, { CRDKIT_WEBHOOK_SECRET });
    await blue.start(longLived(blue.port));
    const green = await release("green", namespace, { CRDKIT_WEBHOOK_SECRET });
    for (const path of [blue.service, blue.configuration]) await cluster.request("DELETE", path);
    const { health } = await green.start(longLived(green.port));
    await works();
    expect(await health()).toMatch(inOrder);
  });

  test.skipIf(!kubectl).each([
    ["without a conversion", false],
    ["that declares the same conversion", true],
  ])("applying a CRD %s again neither conflicts nor undoes it", async (_, declares) => {
    const { crd, release, works, conversion } = await setUp(`again-${declares}`);
    const namespace = await cluster.newNamespace();
    const { start, port } = await release("blue", namespace);
    const service = { name: "blue-service", namespace, port, path: "/convert" };
    const webhook = { conversionReviewVersions: ["v1", "v1beta1"], clientConfig: { service } };
    const spec = { ...crd.spec, ...(declares && { conversion: { strategy: "Webhook", webhook } }) };
    const files = folder();
    const file = files.write("crd.json", JSON.stringify({ ...crd, spec }));
    const flags = ["--kubeconfig", cluster.kubeConfig, "--validate=false", "-f", file];
    const run = (command: string) => promisify(execFile)(kubectl!, [...command.split(" "), ...flags]);
    await run("apply --server-side");
    await start(longLived(port));
    const wired = await conversion();
    expect(wired.webhook.clientConfig.caBundle).toBeDefined();

    for (const command of ["apply --server-side", "apply --server-side --force-conflicts", "apply"]) {
      await run(command);
      expect(await conversion()).toEqual(wired);
    }
    // A replacement drops whatever the file lacks, and the operator puts it back.
    await run("replace");
    await expect.poll(conversion).toEqual(wired);
    await works();
  });

  test("installCrds keeps a conversion that is in use, whatever the CRD declares", async () => {
    const { crd, conversions, conversion } = await setUp("install");
    const clientConfig = { service: { name: "placeholder", namespace: "default" } };
    const declared = { strategy: "Webhook", webhook: { conversionReviewVersions: ["v1"], clientConfig } };
    const declaring = { ...crd, spec: { ...crd.spec, conversion: declared } };
    await cluster.installCrds(declaring);
    const { kubeConfig } = cluster;
    await started({
      name: "install.wiring.test",
      handlers: conversions,
      kubeConfig,
      webhooks: { loopback: true },
    });
    const wired = await conversion();
    for (const again of [declaring, crd]) {
      await cluster.installCrds(again);
      expect(await conversion()).toEqual(wired);
    }
  });
});
