import { isList, isRecord, jsonEqual, own, valueAt } from "../base/json.js";
import { fromOpenApi } from "../schema/from-openapi.js";
import type { Schema } from "../schema/schema.js";
import { ignoreNotFound } from "./errors.js";
import { groupVersionPath } from "./paths.js";
import type { Transport } from "./transport.js";

type Node = Readonly<Record<string, unknown>>;

interface TypeName {
  readonly apiVersion: string;
  readonly kind: string;
}

export interface PublishedKind {
  readonly schema: Schema;
  /** False if a CRD defines it. */
  readonly builtIn: boolean;
}

/**
 * A kind's schema as the cluster publishes it, or undefined if it publishes none. Every authenticated user may
 * read it. It follows a change to a CRD after a short delay, and leaves out the CRD's limits on `metadata`.
 */
export async function fetchSchema(transport: Transport, type: TypeName): Promise<Schema | undefined> {
  return (await fetchOpenApi(transport, type.apiVersion)).kind(type.kind)?.schema;
}

/** The OpenAPI v3 document of one group and version. It is empty if the cluster has none. */
export async function fetchOpenApi(transport: Transport, apiVersion: string): Promise<OpenApiDocument> {
  const path = `/openapi/v3${groupVersionPath(apiVersion)}`;
  const document = await transport.request({ method: "GET", path }).catch(ignoreNotFound);
  const components = valueAt(document, ["components", "schemas"]);
  return new OpenApiDocument(apiVersion, isRecord(components) ? components : {});
}

const freeFormObject: Schema = { type: "object", preserveUnknown: true };

/** Go writes the zero value of every field that is always serialised as its default. It means "none". */
const zeroValues = [{}, "", 0, false];

/** Turns a document's named schemas into `Schema` nodes, each of which is made once and then shared. */
export class OpenApiDocument {
  private readonly resolved = new Map<string, Schema>();

  constructor(
    private readonly apiVersion: string,
    private readonly components: Node,
  ) {}

  kind(kind: string): PublishedKind | undefined {
    const name = Object.keys(this.components).find((name) => this.describes(name, kind));
    const root = name === undefined ? undefined : this.components[name];
    if (name === undefined || !isRecord(root)) return undefined;

    // A CRD's schema is named after its group, and a built-in one after its Go package.
    const [group = "", version] = this.apiVersion.split("/");
    const builtIn = name !== [...group.split(".").reverse(), version, kind].join(".");
    const schema = this.convert(root, builtIn);
    if (!own(schema.properties, "metadata")) return { builtIn, schema };
    return {
      builtIn,
      schema: { ...schema, properties: { ...schema.properties, metadata: { type: "object" } } },
    };
  }

  private describes(name: string, kind: string): boolean {
    const types = valueAt(this.components, [name, "x-kubernetes-group-version-kind"]);
    const matches = (type: unknown): boolean =>
      isRecord(type) &&
      type.kind === kind &&
      [type.group, type.version].filter(Boolean).join("/") === this.apiVersion;
    return isList(types) && types.some(matches);
  }

  private convert(node: Node, builtIn: boolean): Schema {
    const { properties, items, additionalProperties, ...keywords }: Record<string, unknown> = node;
    const reference = node.$ref ?? valueAt(node, ["allOf", 0, "$ref"]);
    if (builtIn && zeroValues.some((zero) => jsonEqual(zero, node.default))) keywords.default = undefined;

    if (typeof reference === "string") {
      // All that a CRD's schema refers to is object metadata, which the server adds and a CRD does not spell out.
      if (!builtIn) return { type: "object" };
      const target = this.named(reference.slice(reference.lastIndexOf("/") + 1));
      const overrides = fromOpenApi({ ...keywords, allOf: undefined });
      return Object.keys(overrides).length > 0 ? { ...target, ...overrides } : target;
    }

    // The server spells out what `embedded` already says.
    if (node["x-kubernetes-embedded-resource"] === true && isList(node.required)) {
      keywords.required = node.required.filter((name) => name !== "apiVersion" && name !== "kind");
    }

    const child = (value: unknown): Schema => this.convert(isRecord(value) ? value : {}, builtIn);
    const fields =
      isRecord(properties) &&
      Object.entries(properties).map(([name, value]) => [name, child(value)] as const);
    return {
      ...fromOpenApi(keywords),
      ...(fields && { properties: Object.fromEntries(fields) }),
      ...(isRecord(items) && { items: child(items) }),
      ...(isRecord(additionalProperties) && { additionalProperties: child(additionalProperties) }),
      ...(typeof additionalProperties === "boolean" && { additionalProperties }),
    };
  }

  private named(name: string): Schema {
    let schema = this.resolved.get(name);
    if (!schema) {
      // Where a type contains itself, the inner one is left free-form, because a Schema has no cycles.
      this.resolved.set(name, freeFormObject);
      const node = own(this.components, name);
      schema = withGoEncoding(this.convert(isRecord(node) ? node : {}, true));
      this.resolved.set(name, schema);
    }
    return schema;
  }
}

/** Go types that encode themselves, said as a CRD would say them. Time and MicroTime need nothing. */
function withGoEncoding(schema: Schema): Schema {
  const { type, description, oneOf, properties, additionalProperties } = schema;
  const documented = description === undefined ? {} : { description };
  // Quantity and IntOrString
  if (type === undefined && oneOf) return { ...documented, intOrString: true };
  // RawExtension, FieldsV1 and JSON
  const opaque = (type ?? "object") === "object" && !properties && additionalProperties === undefined;
  return opaque ? { ...schema, preserveUnknown: true } : schema;
}
