import type { Schema } from "../../schema/schema.js";
import type { Node } from "../structural.js";

/** A CRD that has passed `envelope`. */
export interface Envelope {
  readonly metadata?: { readonly name?: string; readonly annotations?: Readonly<Record<string, string>> };
  readonly spec: {
    readonly group: string;
    readonly names: Names;
    readonly versions: readonly Version[];
    readonly conversion?: Conversion;
    readonly preserveUnknownFields?: boolean;
  };
}

export interface Names {
  readonly kind: string;
  readonly plural: string;
  readonly singular?: string;
  readonly listKind?: string;
  readonly shortNames?: readonly string[];
  readonly categories?: readonly string[];
}

export interface Version {
  readonly name: string;
  readonly storage?: boolean;
  readonly deprecated?: boolean;
  readonly deprecationWarning?: string;
  readonly schema: { readonly openAPIV3Schema: Node };
  readonly subresources?: { readonly status?: object; readonly scale?: Readonly<Record<string, string>> };
  readonly additionalPrinterColumns?: readonly { readonly jsonPath: string }[];
  readonly selectableFields?: readonly { readonly jsonPath: string }[];
}

export interface Conversion {
  readonly strategy: "None" | "Webhook";
  readonly webhook?: {
    readonly conversionReviewVersions?: readonly string[];
    readonly clientConfig?: { readonly url?: string; readonly service?: { readonly path?: string } };
  };
}

const text: Schema = { type: "string" };
const filled: Schema = { type: "string", minLength: 1 };
const flag: Schema = { type: "boolean" };
const oneOf = (...words: string[]): Schema => ({ type: "string", enum: words });
const listOf = (items: Schema): Schema => ({ type: "array", items });
const object = (required: Record<string, Schema>, optional: Record<string, Schema> = {}): Schema => ({
  type: "object",
  required: Object.keys(required),
  properties: { ...required, ...optional },
});

const column = object(
  { name: filled, type: oneOf("integer", "number", "string", "boolean", "date"), jsonPath: text },
  {
    format: oneOf("", "int32", "int64", "float", "double", "byte", "date", "date-time", "password"),
    description: text,
    priority: { type: "integer", minimum: -(2 ** 31), maximum: 2 ** 31 - 1 },
  },
);

const scale = object({ specReplicasPath: text, statusReplicasPath: text }, { labelSelectorPath: text });

const version = object(
  { name: text, schema: object({ openAPIV3Schema: object({}) }) },
  {
    served: flag,
    storage: flag,
    deprecated: flag,
    deprecationWarning: filled,
    subresources: object({}, { status: object({}), scale }),
    additionalPrinterColumns: listOf(column),
    selectableFields: listOf(object({ jsonPath: text })),
  },
);

const service = object(
  { name: filled, namespace: filled },
  { path: text, port: { type: "integer", minimum: 1, maximum: 65535 } },
);
const clientConfig = object({}, { url: text, service, caBundle: { type: "string", format: "go:byte" } });
const webhook = object({}, { clientConfig, conversionReviewVersions: listOf(text) });
const conversion = object({ strategy: oneOf("None", "Webhook") }, { webhook });

const names = object(
  { kind: text, plural: text },
  { singular: text, listKind: text, shortNames: listOf(text), categories: listOf(text) },
);

/** All of a CRD but its metadata and the insides of its schemas. */
export const envelope = object({
  apiVersion: oneOf("apiextensions.k8s.io/v1"),
  kind: oneOf("CustomResourceDefinition"),
  spec: object(
    { group: text, names, scope: oneOf("Namespaced", "Cluster"), versions: listOf(version) },
    { conversion, preserveUnknownFields: flag },
  ),
});
