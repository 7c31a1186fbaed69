import { expect, test } from "vitest";
import { crdkit, project } from "../gen/support.js";
import { crd, folder, object, yaml } from "../read/support.js";
import { cluster, describeCluster } from "../support/cluster.js";

const group = "drift.example.com";
const { kubeConfig } = cluster;
const withFields = (kind: string, ...names: string[]) =>
  crd({
    group,
    kind,
    schema: object({ spec: object(Object.fromEntries(names.map((name) => [name, { type: "string" }]))) }),
  });

describeCluster("check --cluster", () => {
  test("follows the installed CRD from absent to equal, wider and narrower", async () => {
    const { gen, check } = project({ "bolts.yaml": yaml(withFields("Bolt", "size", "colour")) });
    const drift = () => check({ cluster: true, kubeConfig });
    await gen(["bolts.yaml"]);
    expect(await drift()).toMatchObject([
      { severity: "error", message: expect.stringContaining("does not serve") },
    ]);

    await cluster.installCrds(withFields("Bolt", "size", "colour"));
    await expect.poll(drift).toEqual([]);
    await cluster.installCrds(withFields("Bolt", "size", "colour", "weight"));
    expect(await drift()).toMatchObject([{ severity: "warning", path: "spec.weight" }]);
    await cluster.installCrds(withFields("Bolt", "size"));
    expect(await drift()).toMatchObject([
      { severity: "error", kind: "Bolt", path: "spec.colour", rule: "removed" },
    ]);
  });

  test("finds that code from the cluster is older than the cluster", async () => {
    const { gen, check } = project();
    await cluster.installCrds(withFields("Nut", "size"));
    await expect
      .poll(() => gen([], { fromCluster: [`nuts.${group}`], kubeConfig }))
      .toMatchObject({ kinds: [`${group}/v1/Nut`] });
    expect(await check()).toMatchObject([
      { severity: "warning", message: expect.stringContaining("--cluster") },
    ]);
    expect(await check({ cluster: true, kubeConfig })).toEqual([]);

    await cluster.installCrds(withFields("Nut", "size", "weight"));
    expect(await check({ cluster: true, kubeConfig })).toMatchObject([
      { severity: "error", message: expect.stringContaining(`--from-cluster nuts.${group}`) },
    ]);
  });

  test("compares code from a pipe through its generated class", async () => {
    // Inside the repository, where the class can import crdkit.
    const out = folder({}, ".scratch").path();
    await crdkit(["gen", "--crd", "-", "--out", out], yaml(withFields("Screw", "size", "colour")));
    await cluster.installCrds(withFields("Screw", "size"));
    await expect
      .poll(() => crdkit(["check", "--out", out, "--cluster", "--kubeconfig", kubeConfig]))
      .toMatchObject({ status: 1, stdout: expect.stringContaining("spec.colour") });
  });

  test("cannot run, and does not pass, without a cluster", async () => {
    const { gen, out, path } = project();
    await gen(["crds"]);
    const { status, stderr } = await crdkit([
      "check",
      "--out",
      out,
      "--cluster",
      "--kubeconfig",
      path("absent"),
    ]);
    expect({ status, stderr }).toEqual({
      status: 2,
      stderr: expect.stringMatching(/^error: cluster: .*absent.*\n$/),
    });
  });
});
