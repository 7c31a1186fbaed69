import type { Descriptor } from "../schema/kind.js";
import { valuesSchema } from "../schema/nodes.js";
import type { Schema } from "../schema/schema.js";

/** The pattern that CRDs of Go projects have for a quantity, so that `diff` sees no change from one of those. */
export const quantityPattern =
  /^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$/;

/** In built-in kinds, every other field that takes a number or a string is a quantity. */
const notQuantities = new Set(["port", "targetPort", "maxSurge", "maxUnavailable", "minAvailable"]);

const text: Schema = { type: "string" };
const textMap: Schema = { type: "object", additionalProperties: text };
/** What a template's metadata is good for. The server would prune any field that is not declared. */
const templateMetadata: Schema = {
  type: "object",
  properties: {
    name: text,
    namespace: text,
    labels: textMap,
    annotations: textMap,
    finalizers: { type: "array", items: text },
  },
};

/** A kind's schema, such that any part of it can stand in a CRD. */
export function installableSchema({ schema, builtIn }: Descriptor): Schema {
  return builtIn ? fromBuiltIn(schema, "") : schema;
}

/** A whole object of a kind, as an embedded resource. A status that only a controller writes is left out. */
export function embeddable(descriptor: Descriptor): Schema {
  const { properties = {}, required = [], ...root } = installableSchema(descriptor);
  const { apiVersion, kind, metadata, status, ...fields } = properties;
  // The kind's own rules may be about its status.
  const keepsStatus = status && (!descriptor.statusSubresource || root.rules);
  return {
    ...root,
    type: "object",
    embedded: true,
    required: [
      ...new Set(["apiVersion", "kind", ...required.filter((name) => keepsStatus || name !== "status")]),
    ],
    properties: {
      apiVersion: { ...text, enum: [descriptor.apiVersion] },
      kind: { ...text, enum: [descriptor.kind] },
      metadata: metadata ?? { type: "object" },
      ...fields,
      ...(keepsStatus && { status }),
    },
  };
}

function fromBuiltIn(schema: Schema, name: string): Schema {
  const { properties, items } = schema;
  // Bytes are a list to Go, and may have a list type.
  if (schema.format === "byte") return { ...text, format: "byte" };
  if (properties?.ownerReferences && properties.uid) return templateMetadata;
  if (schema.intOrString)
    return notQuantities.has(name) ? schema : { ...schema, pattern: quantityPattern.source };
  const values = valuesSchema(schema);
  const fields = Object.entries(properties ?? {}).map(
    ([field, child]) => [field, fromBuiltIn(child, field)] as const,
  );
  return {
    ...schema,
    ...(properties && { properties: Object.fromEntries(fields) }),
    ...(values && { additionalProperties: fromBuiltIn(values, name) }),
    ...(items && { items: asItemOf(schema, fromBuiltIn(items, name)) }),
  };
}

/** In a CRD, the objects of a set are atomic, and a key that may be left out has a default: Go's zero value. */
export function asItemOf({ listType, listMapKeys = [] }: Schema, item: Schema): Schema {
  if (listType === "set") return item.type === "object" ? { ...item, mapType: "atomic" } : item;
  const properties = { ...item.properties };
  for (const key of listMapKeys.filter((name) => !item.required?.includes(name))) {
    properties[key] = { default: properties[key]?.type === "string" ? "" : 0, ...properties[key] };
  }
  return listMapKeys.length > 0 ? { ...item, properties } : item;
}
