import type { GlobalContext, ReferenceObject, SchemaObject } from "openapi-typescript";
import { summaryOf } from "../model/describe.js";
import type { Declaration, KindModel } from "../model/kind-model.js";
import type { Shape, Struct } from "../model/shapes.js";
import type { Bulk } from "./bulk.js";
import { astToString, transformSchema } from "./tools.js";

/** Each object has a type for reading and, where more is allowed, another for writing. */
export type Use = "read" | "write";

type OpenApi = SchemaObject | ReferenceObject;

/** All other options stay off: shapes already say what is optional and what is free-form. */
const context = {
  immutable: true,
  injectFooter: [],
  discriminators: { objects: {}, refsHandled: [] },
} as Partial<GlobalContext> as GlobalContext;

/** Has openapi-typescript write the types of one kind. */
export class TypeWriter {
  constructor(
    private readonly model: KindModel,
    private readonly bulk: Bulk,
  ) {}

  declarations(): string[] {
    const { declarations, status } = this.model;
    const statements = declarations.flatMap((declaration) => this.declare(declaration));
    if (status?.shape.is === "map") {
      const map = { ...status.shape, nullable: false };
      statements.push(typeAlias(status.name, this.typeOf(map, "read")));
      statements.push(typeAlias(`${status.name}Input`, this.typeOf(map, "write")));
    }
    return statements;
  }

  typeOf(shape: Shape, use: Use): string {
    return print(this.openApi(shape, use));
  }

  private declare(declaration: Declaration): string[] {
    const { name, inputName, struct } = declaration;
    const spelledHere = this.model.spelling.get(struct) === declaration;
    const type = (use: Use): string =>
      spelledHere ? print(this.openApiOfStruct(struct, use)) : this.nameOf(struct, use);

    const read = typeAlias(name, type("read"));
    if (struct.hasInput) return [read, typeAlias(inputName, type("write"))];
    return name === this.model.status?.name ? [read, typeAlias(inputName, name)] : [read];
  }

  private nameOf(struct: Struct, use: Use): string {
    const { name, inputName } = this.model.spelling.get(struct)!;
    return use === "write" && struct.hasInput ? inputName : name;
  }

  private openApiOfStruct({ fields, open }: Struct, use: Use): OpenApi {
    const required = fields.filter(({ presence }) =>
      use === "read" ? presence !== "optional" : presence === "required",
    );
    // Inside `anyOf`, a field's keywords add nothing to its comment, which is then the title alone.
    const properties: Record<string, SchemaObject> = Object.fromEntries(
      fields.map(({ name, shape }) => [name, union(this.openApi(shape, use))]),
    );
    // JavaScript puts names such as "404" first, so the comments take their order from `properties`.
    const docOf = new Map(fields.map(({ name, doc }) => [name, use === "read" ? doc : summaryOf(doc)]));
    const docs = Object.keys(properties).map((name) => docOf.get(name)!);
    const first = docs.findIndex(Boolean);
    if (first >= 0) Object.values(properties)[first]!.title = this.bulk.docs(...docs.slice(first));
    return {
      type: "object",
      properties,
      required: required.map(({ name }) => name),
      additionalProperties: open,
    };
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

/** A map goes on one line, where prettier will keep it if it fits. */
function print(schema: OpenApi): string {
  return astToString(transformSchema(schema, { ctx: context, path: "#" }))
    .trim()
    .replace(/\{\n\s*(?=readonly \[)/g, "{ ");
}

function typeAlias(name: string, type: string): string {
  return `export type ${name} = ${type};`;
}
