import { defineCrd, embed } from "crdkit/crd";
import * as parts from "crdkit/crd/k8s";
import * as kinds from "crdkit/k8s";
import { beforeAll, expect, test } from "vitest";
import { z } from "zod";
import { crdRefusal } from "../conformance/installable.js";
import { cluster, describeCluster } from "../support/cluster.js";
import { database } from "./support.js";

const group = "defined.example.com";
const databases = `/apis/${group}/v1/namespaces/default/databases`;
const create = (name: string, spec: object) =>
  cluster.request("POST", databases, {
    apiVersion: `${group}/v1`,
    kind: "Database",
    metadata: { name },
    spec,
  });

describeCluster("a defined CRD on the API server", () => {
  beforeAll(() => cluster.installCrds(database(group)));

  test.each([
    [{ type: "s3" }, "spec.backup.bucket: Required value: bucket is required when type is s3"],
    [
      { type: "s3", bucket: "a", claim: "b" },
      "spec.backup.claim: Forbidden: claim is allowed only when type is volume",
    ],
  ])("gives the one cause why %j is not of the union", async (backup, cause) => {
    const { message } = await create("a", { engine: "mysql", backup }).catch((error) => error);
    expect(message.split("422 Invalid: ")[1]).toBe(cause);
  });

  test("lets no immutable field be changed, unset or set", async () => {
    await create("with", { engine: "mysql", zone: "a" });
    await create("without", { engine: "mysql" });
    const changes = [
      ["with", { engine: "postgres" }],
      ["with", { zone: "b" }],
      ["with", { zone: null }],
      ["without", { zone: "a" }],
    ] as const;
    for (const [name, spec] of changes) {
      await expect(cluster.request("PATCH", `${databases}/${name}`, { spec })).rejects.toThrow(
        /spec\.(zone|engine).*cannot be changed/,
      );
    }
  });

  test("can be scaled, and takes a first status without conditions", async () => {
    await create("scaled", { engine: "postgres" });
    await cluster.request("PATCH", `${databases}/scaled/scale`, { spec: { replicas: 3 } });
    const stored = await cluster.request("PATCH", `${databases}/scaled/status`, {
      status: { endpoint: "a" },
    });
    expect(stored).toMatchObject({ spec: { replicas: 3 }, status: { endpoint: "a" } });
  });

  test("can have all of crdkit/crd/k8s as it is", async () => {
    const crd = defineCrd({ group, kind: "Everything", version: "v1", spec: z.object({ ...parts }) });
    expect(await crdRefusal(cluster.client, crd)).toBeUndefined();
  });

  const some = ["Service", "Secret", "NetworkPolicy", "HorizontalPodAutoscaler"];
  test.each(process.env.ALL_KINDS ? Object.keys(kinds) : some)("can embed a whole %s", async (name) => {
    const crd = defineCrd({
      group,
      kind: "Holder",
      version: "v1",
      spec: z.object({ it: embed((kinds as any)[name]) }),
    });
    expect(await crdRefusal(cluster.client, crd)).toBeUndefined();
  });
});
