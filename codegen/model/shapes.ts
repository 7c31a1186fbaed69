import type { Json } from "../../src/base/json.js";
import type { KindDefinition } from "../../src/crd/crd.js";
import { taggedUnionOf, type TaggedUnion } from "../../src/crd/tagged-union.js";
import type { Schema } from "../../src/schema/schema.js";
import { isConditionList } from "../../src/schema/status/lists.js";
import { describeField } from "./describe.js";

/** A schema, reduced to what a TypeScript type can say. */
export type Shape = { readonly nullable?: boolean } & (
  | { readonly is: "string" | "number" | "boolean" | "intOrString" | "bytes" | "time" }
  | { readonly is: "unknown" | "never" | "freeForm" | "metadata" | "clusterMetadata" }
  | { readonly is: "enum"; readonly values: readonly Json[] }
  | { readonly is: "list" | "map"; readonly of: Shape }
  | { readonly is: "object"; readonly struct: Struct }
);

/** An object with named fields. Equal ones, their documentation included, are the same value. */
export interface Struct {
  readonly id: number;
  readonly fields: readonly Field[];
  /** Whether it keeps other fields too. */
  readonly open: boolean;
  /** Whether more can be written to it than is read from it. */
  readonly hasInput: boolean;
  /** If there are any, it is one of these, and `fields` are those of them all. */
  readonly variants: readonly Variant[];
}

export interface Variant {
  /** The value of the tag, to name it by. */
  readonly label: string;
  readonly struct: Struct;
}

export interface Field {
  readonly name: string;
  readonly shape: Shape;
  readonly doc: string;
  /** `filled`: always there to read, but the server or crdkit supplies it when it is not written. */
  readonly presence: "required" | "optional" | "filled";
}

function hasInput(shape: Shape): boolean {
  if (shape.is === "list" || shape.is === "map") return hasInput(shape.of);
  if (shape.is === "object") return shape.struct.hasInput;
  return shape.is === "bytes" || shape.is === "time" || shape.is === "freeForm";
}

/** The shape of a kind's whole object. If it has a status that results can write, that is an object too. */
export function shapeOfKind(definition: KindDefinition): Struct {
  return new Shaper(definition.builtIn === true, definition.taggedUnions === true).root(definition);
}

type Place = "anywhere" | "status" | "condition";

const identityFields = ["apiVersion", "kind", "metadata"];
const stampedFields = ["lastTransitionTime", "observedGeneration"];

class Shaper {
  private readonly structs = new Map<string, Struct>();
  /** Numbers stand for comments in the keys of `structs`, which they would make many times longer. */
  private readonly docIds = new Map<string, number>();

  constructor(
    private readonly builtIn: boolean,
    private readonly taggedUnions: boolean,
  ) {}

  root({ apiVersion, kind, namespaced, schema }: KindDefinition): Struct {
    const anyObject: Schema = { type: "object", preserveUnknown: true };
    const open = isOpen(schema);
    const properties: Record<string, Schema> = {
      ...(open && { spec: anyObject, status: anyObject }),
      ...schema.properties,
    };
    const fields = this.fields({ ...schema, properties }, "anywhere", (name, field) =>
      name === "status" ? this.status(field) : this.shape(field, "anywhere"),
    );
    return this.struct(
      [
        { name: "apiVersion", shape: { is: "enum", values: [apiVersion] }, doc: "", presence: "filled" },
        { name: "kind", shape: { is: "enum", values: [kind] }, doc: "", presence: "filled" },
        {
          name: "metadata",
          shape: { is: namespaced ? "metadata" : "clusterMetadata" },
          doc: "",
          presence: "required",
        },
        ...fields.filter(({ name }) => !identityFields.includes(name)),
      ],
      open,
    );
  }

  private status(schema: Schema): Shape {
    // Results write a status field by field, so it is no union, whatever its rules say.
    const shape = this.shape({ ...schema, rules: [] }, "status");
    const freeForm = shape.is === "freeForm" || shape.is === "unknown";
    return freeForm ? { is: "object", struct: this.struct([], true) } : shape;
  }

  private shape(schema: Schema, place: Place): Shape {
    const values = schema.enum?.filter((value) => value !== null);
    // The server refuses null for an enum, even a nullable one that lists it.
    if (values?.length && values.every(isLiteral)) return { is: "enum", values };
    const shape = this.shapeOfType(schema, place);
    return schema.nullable && shape.is !== "unknown" ? { ...shape, nullable: true } : shape;
  }

  private shapeOfType(schema: Schema, place: Place): Shape {
    if (schema.intOrString) return { is: "intOrString" };
    switch (schema.type) {
      case "string":
        return { is: schema.format === "byte" ? "bytes" : schema.format === "date-time" ? "time" : "string" };
      case "integer":
      case "number":
        return { is: "number" };
      case "boolean":
        return { is: "boolean" };
      case "array":
        return { is: "list", of: this.shape(schema.items ?? {}, place) };
      case "object":
        return this.object(schema, place);
      default:
        return schema.properties ? this.object(schema, place) : { is: "unknown" };
    }
  }

  private object(schema: Schema, place: Place): Shape {
    const { additionalProperties: values, properties = {} } = schema;
    if (this.builtIn && properties.ownerReferences && properties.uid) return { is: "metadata" };
    let fields = this.fields(schema, place);
    if (fields.length === 0) {
      if (typeof values === "object") return { is: "map", of: this.shape(values, place) };
      if (isOpen(schema) || this.builtIn) return { is: "freeForm" };
    }
    if (schema.embedded) fields = withIdentity(fields);
    if (fields.length === 0) return { is: "map", of: { is: "never" } };
    const union = this.taggedUnions ? taggedUnionOf(schema) : undefined;
    const variants = union ? this.variants(union, fields, schema) : [];
    return { is: "object", struct: this.struct(fields, isOpen(schema), variants) };
  }

  private variants({ tag, variants }: TaggedUnion, fields: readonly Field[], schema: Schema): Variant[] {
    return variants.map(({ value, fields: required }) => {
      const narrowed = (field: Field): Field => {
        if (field.name !== tag)
          return required.get(field.name) && field.presence === "optional"
            ? { ...field, presence: "required" }
            : field;
        const isDefault = schema.properties?.[tag]?.default === value;
        return {
          ...field,
          shape: { is: "enum", values: [value] },
          presence: isDefault ? "filled" : "required",
        };
      };
      const own = fields.filter(({ name }) => required.has(name)).map(narrowed);
      return { label: String(value), struct: this.struct(own, isOpen(schema)) };
    });
  }

  private fields(schema: Schema, place: Place, shapeOf?: (name: string, field: Schema) => Shape): Field[] {
    // Sorted, so that a CRD gives the same code from a file as from a cluster.
    const properties = Object.entries(schema.properties ?? {}).sort(([a], [b]) => (a < b ? -1 : 1));
    return properties.map(([name, field]) => {
      const inner = place === "anywhere" ? place : isConditionList(name, field) ? "condition" : "status";
      const required = schema.required?.includes(name) === true;
      const stamped = place === "condition" && stampedFields.includes(name);
      const filled = field.default !== undefined || (required && stamped);
      return {
        name,
        shape: shapeOf?.(name, field) ?? this.shape(field, inner),
        doc: describeField(field),
        presence: filled ? "filled" : required ? "required" : "optional",
      };
    });
  }

  private struct(fields: readonly Field[], open: boolean, variants: readonly Variant[] = []): Struct {
    const parts = fields.map(({ name, shape, doc, presence }) => [
      name,
      keyOf(shape),
      this.idOf(doc),
      presence,
    ]);
    const key = JSON.stringify([open, parts, variants.map(({ struct }) => struct.id)]);
    let struct = this.structs.get(key);
    if (!struct) {
      const differs = fields.some(({ shape, presence }) => presence === "filled" || hasInput(shape));
      this.structs.set(key, (struct = { id: this.structs.size, fields, open, hasInput: differs, variants }));
    }
    return struct;
  }

  private idOf(doc: string): number {
    if (!this.docIds.has(doc)) this.docIds.set(doc, this.docIds.size);
    return this.docIds.get(doc)!;
  }
}

/** An embedded resource keeps its apiVersion, kind and metadata, whatever its schema says of them. */
function withIdentity(fields: readonly Field[]): Field[] {
  const declared = (name: string): Field | undefined => fields.find((field) => field.name === name);
  const text = (name: string): Field =>
    declared(name) ?? { name, shape: { is: "string" }, doc: "", presence: "required" };
  return [
    text("apiVersion"),
    text("kind"),
    { name: "metadata", doc: "", presence: "optional", ...declared("metadata"), shape: { is: "metadata" } },
    ...fields.filter(({ name }) => !identityFields.includes(name)),
  ];
}

function isOpen(schema: Schema): boolean {
  return Boolean(schema.preserveUnknown || schema.additionalProperties);
}

function isLiteral(value: Json): boolean {
  return typeof value !== "object";
}

function keyOf(shape: Shape): unknown {
  if (shape.is === "list" || shape.is === "map") return [shape.is, shape.nullable, keyOf(shape.of)];
  return shape.is === "object" ? [shape.struct.id, shape.nullable] : shape;
}
