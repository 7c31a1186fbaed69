import { execFileSync, spawn } from "node:child_process";
import { existsSync, readdirSync } from "node:fs";
import { dirname } from "node:path";
import { afterAll, beforeAll, expect, it, onTestFinished } from "vitest";
import { ControlPlaneUnavailableError } from "../../src/testing/control-plane/binaries.js";
import { startControlPlane, type ControlPlane } from "../../src/testing/control-plane/control-plane.js";
import { ConfigMap, kindOf, widgetCrd } from "../client/fixtures.js";
import { scratch } from "../client/loopback.js";
import { cluster, describeCluster } from "../support/cluster.js";

const processesIn = (directory: string) =>
  execFileSync("ps", ["-Aww", "-o", "args"], { encoding: "utf8" })
    .split("\n")
    .filter((command) => command.includes(directory));

describeCluster("a control plane of one's own", () => {
  const Widget = kindOf("own.test/v1", "Widget", "widgets");
  let plane: ControlPlane;
  let collects = true;

  beforeAll(async () => {
    const crds = [widgetCrd("own.test")];
    plane = await startControlPlane({ crds, garbageCollection: true }).catch((error) => {
      // envtest's programs do not include the collector.
      if (!(error instanceof ControlPlaneUnavailableError) || process.env.CI === "true") throw error;
      collects = false;
      return startControlPlane({ crds });
    });
  });
  afterAll(() => plane.stop());

  it("collects garbage if asked to", async ({ skip }) => {
    skip(!collects, "kube-controller-manager cannot be had");
    const { client } = plane;
    const { apiVersion, kind, metadata } = await client.create(Widget, { metadata: { name: "owner" } });
    const ownerReferences = [{ apiVersion, kind, name: "owner", uid: metadata.uid }];
    await client.create(ConfigMap, { metadata: { name: "child", ownerReferences } });
    await client.delete(Widget, metadata);
    await expect.poll(() => client.get(ConfigMap, { name: "child" })).toBeUndefined();
  });

  it("restarts its API server, keeping the data, and a watch carries on", async () => {
    const { client } = plane;
    await client.create(Widget, { metadata: { name: "before" } });
    const events = client.watch(Widget)[Symbol.asyncIterator]();
    expect((await events.next()).value.object.metadata.name).toBe("before");
    await plane.restartApiServer(() =>
      expect(client.list(Widget)).rejects.toMatchObject({ name: "ConnectionError" }),
    );
    await client.create(Widget, { metadata: { name: "after" } });
    expect((await events.next()).value).toMatchObject({
      type: "ADDED",
      object: { metadata: { name: "after" } },
    });
    await events.return!();
  });

  it("leaves no process or file once stopped", async () => {
    const directory = dirname(plane.kubeConfig);
    expect(processesIn(directory)).not.toEqual([]);
    await plane.stop();
    expect([processesIn(directory), existsSync(directory)]).toEqual([[], false]);
  });

  it("leaves no process or file after kill -9", async () => {
    const { directory } = scratch();
    const script =
      'import { startControlPlane } from "./src/testing/control-plane/control-plane.ts"; await startControlPlane();';
    const owner = spawn(process.execPath, ["--import", "tsx", "--input-type=module", "--eval", script], {
      env: { ...process.env, TMPDIR: directory },
      stdio: "inherit",
    });
    onTestFinished(() => void owner.kill("SIGKILL"));
    await expect.poll(() => processesIn(directory).join(), { interval: 200 }).toContain("--secure-port");
    owner.kill("SIGKILL");
    await expect.poll(() => processesIn(directory), { interval: 200 }).toEqual([]);
    expect(readdirSync(directory).filter((name) => name.startsWith("crdkit"))).toEqual([]);
  });
});

describeCluster("installCrds", () => {
  it("takes the CRDs out of files and folders, and they are served at once", async () => {
    const { directory, write } = scratch();
    write(
      "bundle.yaml",
      `---\n# empty\n---\nkind: Deployment\n---\n${JSON.stringify(widgetCrd("one.files.test"))}`,
    );
    write("list.json", { kind: "List", items: [widgetCrd("two.files.test")] });
    write("README.md", "{ not yaml");
    await cluster.installCrds(directory);
    for (const group of ["one", "two"]) {
      expect(await cluster.client.list(kindOf(`${group}.files.test/v1`, "Widget", "widgets"))).toEqual([]);
    }
  });

  it("reads YAML as kubectl does", async () => {
    const crd = widgetCrd("scalars.files.test");
    const schema =
      "&base { type: object }, x: { <<: *base, description: !!str 1, properties: { open: { type: boolean, default: yes } } }";
    const versions = `[{ name: v1, served: on, storage: true, schema: { openAPIV3Schema: { type: object, properties: { base: ${schema} } } } }]`;
    const text = JSON.stringify({ ...crd, spec: { ...crd.spec, versions: "?" } }).replace('"?"', versions);
    await cluster.installCrds(scratch().write("crd.yaml", text));
    const path = "/apis/scalars.files.test/v1/namespaces/default/widgets";
    const widget = { apiVersion: "scalars.files.test/v1", kind: "Widget", metadata: { name: "a" }, x: {} };
    expect(await cluster.client.request({ method: "POST", path, body: widget })).toMatchObject({
      x: { open: true },
    });
  });

  it("names a file that holds no CRD, and a CRD whose names are taken", async () => {
    const file = scratch().write("empty.yaml", "");
    await expect(cluster.installCrds(file)).rejects.toThrow(`${file} holds no CustomResourceDefinition`);
    const crd = widgetCrd("clash.files.test");
    await cluster.installCrds(crd);
    const spec = { ...crd.spec, names: { kind: "Widget", plural: "others" } };
    const clashing = { ...crd, metadata: { name: "others.clash.files.test" }, spec };
    await expect(cluster.installCrds(clashing)).rejects.toThrow("already in use");
  });
});
