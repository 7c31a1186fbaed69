import type { ReferenceObject, SchemaObject } from "openapi-typescript";
import { summaryOf } from "../model/describe.js";
import type { Declaration, KindModel } from "../model/kind-model.js";
import type { Shape, Struct } from "../model/shapes.js";
import { printType, type ObjectType, type OpenApi } from "./print.js";

/** Each object has a type for reading and, where more is allowed, another for writing. */
export type Use = "read" | "write";

/** An exported type: an object that is spelled out here, or else its source. */
export interface Alias {
  readonly name: string;
  readonly type: ObjectType | string;
}

/** States the types of one kind in OpenAPI, for openapi-typescript to write. */
export class TypeWriter {
  constructor(private readonly model: KindModel) {}

  aliases(): Alias[] {
    const { declarations, status } = this.model;
    const aliases = declarations.flatMap((declaration) => this.declare(declaration));
    if (status?.shape.is === "map") {
      const map = { ...status.shape, nullable: false };
      aliases.push({ name: status.name, type: this.typeOf(map, "read") });
      aliases.push({ name: `${status.name}Input`, type: this.typeOf(map, "write") });
    }
    return aliases;
  }

  typeOf(shape: Shape, use: Use): string {
    return printType(this.openApi(shape, use));
  }

  private declare(declaration: Declaration): Alias[] {
    const { name, inputName, struct } = declaration;
    const spelledHere = this.model.spelling.get(struct) === declaration;
    const type = (use: Use): Alias["type"] => {
      if (!spelledHere) return this.nameOf(struct, use);
      const variants = struct.variants.map((variant) => named(this.nameOf(variant.struct, use)));
      return variants.length > 0 ? printType(union(...variants)) : this.objectType(struct, use);
    };

    const read = { name, type: type("read") };
    if (struct.hasInput) return [read, { name: inputName, type: type("write") }];
    return name === this.model.status?.name ? [read, { name: inputName, type: name }] : [read];
  }

  private nameOf(struct: Struct, use: Use): string {
    const { name, inputName } = this.model.spelling.get(struct)!;
    return use === "write" && struct.hasInput ? inputName : name;
  }

  private objectType({ fields, open }: Struct, use: Use): ObjectType {
    const members = fields.map(({ name, shape, doc, presence }) => ({
      name,
      // Inside `anyOf`, a field's keywords give it no comment.
      schema: union(this.openApi(shape, use)),
      required: use === "read" ? presence !== "optional" : presence === "required",
      doc: use === "read" ? doc : summaryOf(doc),
    }));
    return { members, open };
  }

  private openApi(shape: Shape, use: Use): OpenApi {
    const type = this.openApiOfValue(shape, use);
    return shape.nullable ? union(type, { type: "null" }) : type;
  }

  private openApiOfValue(shape: Shape, use: Use): OpenApi {
    const string = { type: "string" } as const;
    switch (shape.is) {
      case "string":
      case "number":
      case "boolean":
        return { type: shape.is };
      case "intOrString":
        return union({ type: "number" }, string);
      case "bytes":
        return use === "read" ? string : union(string, named("Uint8Array"));
      case "time":
        return use === "read" ? string : union(string, named("Date"));
      case "enum":
        return { enum: [...shape.values] } as SchemaObject;
      case "list":
        return { type: "array", items: this.openApi(shape.of, use) };
      case "map":
        return { type: "object", additionalProperties: this.openApi(shape.of, use) };
      case "freeForm":
        // An index signature would refuse values whose type is an interface or a class.
        return use === "read" ? { type: "object", additionalProperties: true } : named("object");
      case "metadata":
        return named("ObjectMeta");
      case "clusterMetadata":
        return named(use === "read" ? "ClusterMeta" : "ObjectMeta");
      case "object":
        return named(this.nameOf(shape.struct, use));
      case "unknown":
      case "never":
        return named(shape.is);
    }
  }
}

function named(name: string): ReferenceObject {
  return { $ref: `#/${name}` };
}

function union(...members: OpenApi[]): SchemaObject {
  const anyOf = members.flatMap((member) => ("anyOf" in member ? (member.anyOf as OpenApi[]) : member));
  return { anyOf } as SchemaObject;
}
