import { fileURLToPath } from "node:url";
import { Resource } from "crdkit/generated-v1";
import { expect, test } from "vitest";
import { migrate, type MigrateOptions } from "../../cli/deploy/migrate.js";
import { apiError } from "../../src/client/errors.js";
import type { ExactRequest } from "../../src/client/request.js";
import { crdkit } from "../gen/support.js";
import { folder } from "../read/support.js";
import { cluster, describeCluster } from "../support/cluster.js";
import { integer, object } from "../support/kinds.js";
import { rawObject } from "../support/raw.js";
import { started, versionedKind } from "../webhooks/support.js";

const { client, kubeConfig } = cluster;
const source = (path: string) => JSON.stringify(fileURLToPath(new URL(`../../src/${path}`, import.meta.url)));
const command = (...args: string[]) =>
  crdkit(["migrate", "--kubeconfig", kubeConfig, "--settle", "0s", ...args]);
type Interceptor = (request: ExactRequest, send: (request: ExactRequest) => Promise<any>) => Promise<any>;

/** Boxes that were stored as v1alpha1, before the CRD went over to storing v1. */
async function setUp(id: string, { names = ["a", "b", "c"], status = false, converts = false } = {}) {
  const group = `${id}.migrate.test`;
  const kind = versionedKind(group);
  const name = `boxes.${group}`;
  const crdPath = `/apis/apiextensions.k8s.io/v1/customresourcedefinitions/${name}`;
  const alike = {
    openAPIV3Schema: object({ spec: object({ width: integer }), status: object({ seen: integer }) }),
  };
  const storing = (storage: string, only?: string) => ({
    ...kind.crd,
    spec: {
      ...kind.crd.spec,
      versions: kind.crd.spec.versions
        .filter(({ name }) => !only || name === only)
        .map((version) => ({
          ...version,
          storage: version.name === storage,
          ...(!converts && { schema: alike }),
          ...(status && { subresources: { status: {} } }),
        })),
    },
  });
  await cluster.installCrds(storing("v1alpha1"));
  const namespace = await cluster.newNamespace();
  const path = (version: string, name = "") =>
    `/apis/${group}/${version}/namespaces/${namespace}/boxes/${name}`;
  for (const name of names) {
    const box = {
      apiVersion: `${group}/v1alpha1`,
      kind: "Box",
      metadata: { name },
      spec: { width: 2n ** 63n - 1n },
    };
    await rawObject(path("v1alpha1", name)).create(box);
  }
  await cluster.installCrds(storing("v1"));
  const options: MigrateOptions = {
    dryRun: false,
    settle: 0,
    dropFields: false,
    updateManagedFields: false,
    converted: false,
    onProgress() {},
  };
  return {
    ...kind,
    group,
    name,
    crdPath,
    path,
    storing,
    stored: async () => (await cluster.request("GET", crdPath)).status.storedVersions,
    boxes: async (version = "v1") => (await rawObject(path(version)).get()).items,
    /** Migrates, with the test standing between it and the API server. */
    through: (intercept: Interceptor) =>
      migrate({ request: (request) => intercept(request, (sent) => client.request(sent)) }, name, options),
    /** The API server cannot decode an object of a version that the CRD lacks, so this proves what is stored. */
    async withoutOldVersions() {
      await cluster.installCrds(storing("v1", "v1"));
      await expect.poll(() => cluster.request("GET", path("v1alpha1")).catch(({ code }) => code)).toBe(404);
      return (await rawObject(path("v1")).get()).items;
    },
  };
}

const patches = ({ method, path }: ExactRequest, name: string) =>
  method === "PATCH" && path.endsWith(`/boxes/${name}`);
const both = ["v1alpha1", "v1"];
const withoutVersion = ({ metadata: { resourceVersion, ...metadata }, ...rest }: any) => ({
  metadata,
  ...rest,
});

describeCluster("crdkit migrate", () => {
  test("converts what is stored, so that the old version and its webhook can go", async () => {
    const { group, name, conversions, stored, boxes, withoutOldVersions } = await setUp("convert", {
      converts: true,
    });
    expect(await command(name)).toMatchObject({
      status: 1,
      stdout: expect.stringMatching(/no conversion webhook, and v1 lacks \.spec\.width,.*--drop-fields/),
    });
    const { operator } = await started({
      name: group,
      handlers: conversions,
      kubeConfig,
      webhooks: { loopback: true },
    });
    const before = await boxes();
    expect(await command(name, "--dry-run")).toMatchObject({
      status: 0,
      stdout: `${name}: would store 3 objects as v1, and remove v1alpha1 from storedVersions.\n`,
    });
    expect([await stored(), await boxes()]).toEqual([both, before]);

    expect(await command(`crd/${name}`)).toMatchObject({
      status: 0,
      stdout: `${name}: rewrote 3 of 3 objects as v1, and removed v1alpha1 from storedVersions.\n`,
      stderr: expect.stringMatching(/managedFields of 3 objects.*--update-managed-fields/),
    });
    expect((await command(name)).stdout).toContain("nothing to do");
    await operator.stop();
    const after = await withoutOldVersions();
    expect(after.map(withoutVersion)).toEqual(before.map(withoutVersion));
    expect(after[0].spec).toEqual({ size: { across: 2n ** 63n - 1n } });
  });

  test("on request it updates managedFields, without which server-side apply fails once a version is gone", async () => {
    const { group, name, path, boxes, withoutOldVersions } = await setUp("managed", { status: true });
    const body = { apiVersion: `${group}/v1`, kind: "Box", spec: { width: 1 } };
    const apply = () =>
      cluster.request("PATCH", `${path("v1", "a")}?fieldManager=new`, body, "application/apply-patch+yaml");
    await command(name);
    const before = await withoutOldVersions();
    await expect(apply()).rejects.toThrow("invalid group/version");

    expect(await command(name, "--update-managed-fields")).toEqual({
      status: 0,
      stdout: `${name}: rewrote 3 of 3 objects as v1.\n`,
      stderr: expect.not.stringContaining("managedFields"),
    });
    for (const box of before) box.metadata.managedFields[0].apiVersion = body.apiVersion;
    expect((await boxes()).map(withoutVersion)).toEqual(before.map(withoutVersion));
    // The field still has its owner.
    await expect(apply()).rejects.toMatchObject({ code: 409 });
  });

  test("with --drop-fields it accepts that fields are pruned", async () => {
    const { name, stored } = await setUp("drop", { converts: true, names: [] });
    expect((await command(name, "--drop-fields")).status).toBe(0);
    expect(await stored()).toEqual(["v1"]);
  });

  test("leaves status alone, and sets off no handler and no webhook", async () => {
    const { group, name, path, boxes, withoutOldVersions } = await setUp("quiet", { status: true });
    const descriptor = { apiVersion: `${group}/v1`, kind: "Box", plural: "boxes", namespaced: true };
    const Box: any = Resource({ ...descriptor, statusSubresource: true, schema: { preserveUnknown: true } });
    const runs: string[] = [];
    const note =
      (what: string) =>
      ({ object }: any) =>
        void runs.push(`${what} ${object.metadata.name}`);
    const handlers = [
      Box.reconcile({ id: "look" }, note("look")),
      Box.onMutate({ id: "fill" }, note("fill")),
    ];
    await rawObject(path("v1", "b")).setStatus({ seen: 2n ** 53n + 1n });
    await started({ name: group, handlers, kubeConfig, webhooks: { loopback: true } });
    await expect.poll(() => runs).toHaveLength(3);
    const before = await boxes();
    expect((await command(name)).stdout).toContain("of 3 objects as v1");
    expect((await boxes()).map(withoutVersion)).toEqual(before.map(withoutVersion));

    // Its watch brings this change after those of the migration.
    await cluster.request("PATCH", path("v1", "b"), { spec: { width: 1 } });
    await expect.poll(() => runs.slice(3)).toEqual(["fill b", "look b"]);
    expect(await withoutOldVersions()).toHaveLength(3);
  });

  test("does not trim while an object is refused, or after an interruption, and carries on when run again", async () => {
    const { group, name, Box, stored, through, withoutOldVersions } = await setUp("refused");
    const veto = Box.onValidate({ id: "veto" }, ({ object, deny }: any) => {
      if (object.metadata.name !== "a") deny("not this one");
    });
    const { operator } = await started({
      name: group,
      handlers: [veto],
      kubeConfig,
      webhooks: { loopback: true },
    });
    for (const flags of [["--dry-run"], []]) {
      expect(await command(name, ...flags)).toMatchObject({
        status: 1,
        stdout: expect.stringMatching(
          /\/b: .*not this one\n.*\/c: .*\n.*is not migrated: 2 objects could not be/,
        ),
      });
    }
    await operator.stop();
    const cut: Interceptor = (request, send) =>
      patches(request, "c") ? Promise.reject(new Error("cut")) : send(request);
    await expect(through(cut)).rejects.toThrow("cut");
    const unserved: Interceptor = (request, send) =>
      request.path.endsWith("/boxes/c") ? Promise.reject(apiError("c", 404, "")) : send(request);
    await expect.poll(() => through(unserved).catch(String)).toContain("c is listed, but not found");
    expect(await stored()).toEqual(both);
    await expect.poll(async () => (await command(name)).status).toBe(0);
    expect(await withoutOldVersions()).toHaveLength(3);
  });

  test("copes with objects that change or go meanwhile, and with continue tokens that keep expiring", async () => {
    const { path, through, withoutOldVersions } = await setUp("busy");
    const interference = new Map([
      ["a", () => cluster.request("PATCH", path("v1", "a"), { spec: { width: 7 } })],
      ["b", () => cluster.request("DELETE", path("v1", "b"))],
    ]);
    let expiries = 0;
    await through(async (request, send) => {
      if (request.query?.continue) {
        expiries++;
        throw apiError("list", 410, "expired");
      }
      if (request.query?.limit) return send({ ...request, query: { ...request.query, limit: 2 } });
      for (const [name, interfere] of interference) {
        if (patches(request, name) && interference.delete(name)) await interfere();
      }
      return send(request);
    });
    expect([expiries > 0, interference.size]).toEqual([true, 0]);
    expect(await withoutOldVersions()).toMatchObject([{ spec: { width: 7 } }, { metadata: { name: "c" } }]);
  });

  test("does not trim if the storage version changes meanwhile, even if it changes back", async () => {
    const { storing, stored, through } = await setUp("moved");
    const moves = ["v1beta1", "v1"];
    const migration = through(async (request, send) => {
      if (request.path.endsWith("/status"))
        for (const to of moves.splice(0)) await cluster.installCrds(storing(to));
      return send(request);
    });
    await expect(migration).rejects.toThrow("the CRD was changed meanwhile");
    expect(await stored()).toEqual([...both, "v1beta1"]);
  });

  test("waits for an API server that still stores the old version, and rewrites what such a server writes", async () => {
    const { name, group, path, storing, crdPath, through, withoutOldVersions } = await setUp("lagging");
    // The real server plays the one that lags: it goes back to v1alpha1, and the migration is shown the CRD of before.
    const crd = await cluster.request("GET", crdPath);
    const discover = async () =>
      (await cluster.request("GET", `/apis/${group}/v1`)).resources[0].storageVersionHash;
    const store = async (version: string) => {
      const hash = await discover();
      await cluster.installCrds(storing(version));
      await expect.poll(discover).not.toBe(hash);
    };
    await store("v1alpha1");
    let [discoveries, lists] = [0, 0];
    const migration = await through(async (request, send) => {
      if (request.path === `/apis/${group}/v1` && ++discoveries === 2) await store("v1");
      if (request.query?.limit && ++lists === 2) {
        await store("v1alpha1");
        await cluster.request("PATCH", path("v1", "a"), { spec: { width: 7 } });
        await store("v1");
      }
      const reply = await send(request);
      const { generation } = crd.metadata;
      return request.path.includes(name)
        ? { ...reply, spec: crd.spec, metadata: { ...reply.metadata, generation } }
        : reply;
    });
    expect([migration.rewritten, discoveries, lists]).toEqual([3, 2, 3]);
    expect(await withoutOldVersions()).toHaveLength(3);
  });

  test("takes an operator's file or a CRD's, and refuses what is neither", async () => {
    const { name, group, storing, stored } = await setUp("files", { names: [] });
    const files = folder();
    const operator = files.write(
      "operator.mts",
      `import { Operator } from ${source("operator/operator.ts")};
       import { Resource } from ${source("handlers/resource.ts")};
       const [Old, Box] = ["v1alpha1", "v1"].map((version) =>
         Resource({ apiVersion: "${group}/" + version, kind: "Box", plural: "boxes", namespaced: true, schema: {} }));
       const handlers = [Old.onConvert({ to: Box }, () => ({})), Box.onConvert({ to: Old }, () => ({}))];
       export default new Operator({ name: "${group}", handlers });`,
    );
    expect(await command(operator, "--drop-fields")).toMatchObject({
      status: 1,
      stdout: expect.stringContaining(`${name} is not migrated: the operator converts it`),
    });
    for (const bad of [["Boxes"], [""], ["missing.yaml"], ["--settle", "soon"]]) {
      expect(await command(name, ...bad)).toMatchObject({
        status: 2,
        stderr: expect.stringMatching(/^error: /),
      });
    }
    expect(await stored()).toEqual(both);
    expect(
      await command("absent.migrate.test", files.write("crd.json", JSON.stringify(storing("v1")))),
    ).toMatchObject({
      status: 1,
      stdout: expect.stringMatching(/there is no such CRD.*\n.*rewrote 0 of 0 objects/),
    });
    expect(await stored()).toEqual(["v1"]);
  });
});
