import { Resource, StatusBuilder } from "crdkit/generated-v1";
import { fromOpenApi } from "../../src/schema/from-openapi.js";

export const text = { type: "string" };
export const integer = { type: "integer" };
export const object = (properties: object, more?: object) => ({ type: "object", properties, ...more });

export const conditions = {
  type: "array",
  "x-kubernetes-list-type": "map",
  "x-kubernetes-list-map-keys": ["type"],
  items: object(
    {
      type: text,
      status: text,
      reason: text,
      message: text,
      observedGeneration: integer,
      lastTransitionTime: { type: "string", format: "date-time" },
    },
    { required: ["type", "status"] },
  ),
};

class Builder extends StatusBuilder<any, any> {
  setCondition(condition: object) {
    return this.set("conditions", [condition]);
  }
}

/** A class as the generator would emit it, less the types, with its CRD as `crd`. */
export function testKind(
  group: string,
  {
    kind = "Widget",
    spec = object({ size: integer, colour: text, ref: text, names: { type: "array", items: text } }),
    status = object({ a: text, b: text, c: text, count: integer, conditions }),
    statusSubresource = true,
    namespaced = true,
  } = {},
): any {
  const plural = `${kind.toLowerCase()}s`;
  const openAPIV3Schema = object({ spec, status });
  const descriptor = { apiVersion: `${group}/v1`, kind, plural, namespaced, statusSubresource };
  const version = { name: "v1", served: true, storage: true, schema: { openAPIV3Schema } };
  return class extends Resource<any>({ ...descriptor, schema: fromOpenApi(openAPIV3Schema) }, Builder) {
    static crd = {
      apiVersion: "apiextensions.k8s.io/v1",
      kind: "CustomResourceDefinition",
      metadata: { name: `${plural}.${group}` },
      spec: {
        group,
        scope: namespaced ? "Namespaced" : "Cluster",
        names: { kind, plural },
        versions: [{ ...version, subresources: statusSubresource ? { status: {} } : undefined }],
      },
    };
  };
}
