import { describe, expect, test } from "vitest";
import { manifests } from "../../cli/deploy/manifests.js";
import { versionedKind } from "../webhooks/support.js";
import { ConfigMap, nothing, operatorOf } from "./support.js";
import { environmentOf, kubectlProgram, objectsIn, ofKind, rightsIn, workspace } from "./tools.js";

const { Box, conversions, crd } = versionedKind("example.com");
const options = {
  name: "shop",
  coordination: "leader",
  handlers: [Box.onCreate({ id: "c" }, nothing), Box.onValidate({ id: "v" }, nothing), ...conversions],
};
const guardsConfigMaps = { handlers: [...options.handlers, ConfigMap.onMutate({ id: "m" }, nothing)] };

async function build(more: object, overlay: object) {
  const { writeBase, write, kubectl } = workspace();
  writeBase(operatorOf({ ...options, ...more }), [crd], { namespace: "a" });
  write("overlay/kustomization.yaml", JSON.stringify({ resources: ["../base"], ...overlay }));
  return objectsIn(await kubectl("kustomize", "overlay"));
}

function essence(objects: any[]) {
  const others = objects.filter(({ kind }) => !/Role|Definition/.test(kind));
  return { rights: rightsIn(objects), ...Object.fromEntries(others.map((it) => [it.kind, it])) };
}

describe.skipIf(!kubectlProgram)("the kustomize base", () => {
  test("builds to the plain manifests", async () => {
    const plain = manifests(operatorOf({ ...options, ...guardsConfigMaps }), { namespace: "a" });
    expect(essence(await build(guardsConfigMaps, {}))).toEqual(essence(plain));
  });

  test("of an operator that is named after its CRD keeps the rights on that CRD under a prefix", async () => {
    const objects = await build({ name: crd.metadata.name }, { namePrefix: "eu-" });
    const configuration = ofKind(objects, "ValidatingWebhookConfiguration").metadata.name;
    expect(environmentOf(objects).CRDKIT_VALIDATING_WEBHOOK_CONFIGURATION).toBe(configuration);
    expect(ofKind(objects, "ClusterRole").rules.filter((rule: any) => rule.resourceNames)).toMatchObject([
      { resources: ["validatingwebhookconfigurations"], resourceNames: [configuration] },
      { resources: ["customresourcedefinitions"], resourceNames: [crd.metadata.name] },
    ]);
  });

  test.each([
    ["in all namespaces", {}, {}],
    ["with a webhook that spares its own namespace", guardsConfigMaps, {}],
    ["with Roles elsewhere", { namespaces: ["a", "b"] }, { transformers: ["../base/keep-role-namespaces"] }],
  ])("of an operator %s follows an overlay's names, namespace and image", async (_, more, transformers) => {
    const objects = await build(more, {
      ...{ namePrefix: "eu-", nameSuffix: "-2", namespace: "ops", ...transformers },
      images: [{ name: "shop", newName: "example.com/app", newTag: "2" }],
    });
    const plain = manifests(operatorOf({ ...options, ...more }), {
      namespace: "ops",
      image: "example.com/app:2",
    });
    const renamed = JSON.stringify(plain, (key, value) =>
      /^shop(-webhooks)?$/.test(value) && typeof value === "string" && !key.includes("/")
        ? `eu-${value}-2`
        : value,
    );
    expect(essence(objects)).toEqual(essence(JSON.parse(renamed)));
    expect(ofKind(objects, "CustomResourceDefinition").spec.conversion.webhook.clientConfig).toEqual({
      service: { name: "eu-shop-webhooks-2", namespace: "ops", path: "/convert", port: 9443 },
    });
  });
});
