import { defineCrd } from "crdkit/crd";
import { expect, test } from "vitest";
import { z } from "zod";
import { conversionPath } from "../../src/webhooks/definition.js";
import { conversionSpec } from "../../src/webhooks/manifests.js";

const versions = { v1alpha1: { spec: z.object({}) }, v1: { spec: z.object({}), storage: true } };
const specOf = (conversion?: any): any =>
  defineCrd({ group: "example.com", kind: "Box", versions, conversion }).spec;

test("a CRD leaves its conversion to the operator, or declares just what the operator would write", () => {
  expect(specOf()).not.toHaveProperty("conversion");
  expect(specOf({ service: "hooks", namespace: "ops" }).conversion).toEqual(
    conversionSpec({ service: { name: "hooks", namespace: "ops", path: conversionPath, port: 9443 } }),
  );
});

test.each([
  [{ service: "hooks" }, "namespace"],
  [{ service: "", namespace: "ops" }, "name"],
  [{ service: "hooks", namespace: "ops", port: 0 }, "port"],
  [{ name: "hooks", namespace: "ops" }, "name"],
])("the conversion %j is refused", (conversion, field) => {
  expect(() => specOf(conversion)).toThrow(new RegExp(`conversion.*${field}`));
});
