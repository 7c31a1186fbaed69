import { Resource, StatusBuilder } from "crdkit/generated-v1";
import { beforeAll, expect, test } from "vitest";
import { cluster, describeCluster } from "../support/cluster.js";
import { testKind } from "../support/kinds.js";
import { stage } from "./stage.js";

const Widget = testKind("two-versions.test.example.com");
const V1 = testKind("two-versions.test.example.com", { kind: "Volume" });
V1.crd.spec.versions.push({ ...V1.crd.spec.versions[0], name: "v2", storage: false });
const V2: any = class extends Resource<any>(
  { ...V1["~descriptor"], apiVersion: "two-versions.test.example.com/v2" },
  StatusBuilder as any,
) {};

describeCluster("two versions", () => {
  beforeAll(async () => {
    await cluster.installCrds(V1.crd);
    await cluster.installCrds(Widget.crd);
  });

  test("a child that is applied in one API version is not pruned in another", async () => {
    const s = await stage(Widget);
    await s.start([
      Widget.reconcile(
        { id: "volumes", owns: [V1.optional(), V2.optional()], prune: true },
        async ({ object, apply }) => {
          for (const name of object.spec.names) await apply(new V2({ metadata: { name }, spec: {} }));
        },
      ),
    ]);
    const deleted = () => s.proxy.find({ verb: "delete" }).map(({ name }) => name);
    await s.create({ names: ["stays", "goes"] });
    await s.settle();
    expect(deleted()).toEqual([]);
    await s.patch({ spec: { names: ["stays"] } });
    await s.settle();
    expect(new Set(deleted())).toEqual(new Set(["goes"]));
  });
});
