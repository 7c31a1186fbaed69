import { defineCrd } from "crdkit/crd";
import { expect, test } from "vitest";
import { z } from "zod";

const versions = { v1alpha1: { spec: z.object({}) }, v1: { spec: z.object({}), storage: true } };
const specOf = (conversion?: any): any =>
  defineCrd({ group: "example.com", kind: "Box", versions, conversion }).spec;

test("a CRD leaves its conversion to the operator, or declares just what the operator would write", () => {
  expect(specOf()).not.toHaveProperty("conversion");
  const service = { name: "hooks", namespace: "ops", path: "/convert", port: 9443 };
  expect(specOf({ service: "hooks", namespace: "ops" }).conversion).toEqual({
    strategy: "Webhook",
    webhook: { conversionReviewVersions: ["v1"], clientConfig: { service } },
  });
});

test.each([
  [{ service: "hooks" }, "namespace"],
  [{ service: "", namespace: "ops" }, "name"],
  [{ service: "hooks", namespace: "ops", port: 0 }, "port"],
  [{ name: "hooks", namespace: "ops" }, "name"],
])("the conversion %j is refused", (conversion, field) => {
  expect(() => specOf(conversion)).toThrow(new RegExp(`conversion.*${field}`));
});
