import type { GlobalContext, ReferenceObject, SchemaObject } from "openapi-typescript";
import type { TypeLiteralNode, TypeNode } from "typescript";
import { astToString, transformSchemaObject } from "./tools.js";

export type OpenApi = SchemaObject | ReferenceObject;

/** One property of an object type. */
export interface Member {
  readonly name: string;
  readonly schema: SchemaObject;
  readonly required: boolean;
  readonly doc: string;
}

export interface ObjectType {
  readonly members: readonly Member[];
  /** Whether it takes other properties too. */
  readonly open: boolean;
}

/** All other options stay off: shapes already say what is optional and what is free-form. */
const context = {
  immutable: true,
  injectFooter: [],
  discriminators: { objects: {}, refsHandled: [] },
} as Partial<GlobalContext> as GlobalContext;

/** The source of the type that openapi-typescript makes of a schema. */
export function printType(schema: OpenApi): string {
  return print([typeNode(schema)]);
}

/** The source of some members, in order, without braces or comments. Their names may repeat. */
export function printMembers(members: readonly Member[]): string {
  const literals = members.map((member) => typeNode(objectSchema({ members: [member], open: false })));
  return print(literals.map((literal) => (literal as TypeLiteralNode).members[0]!));
}

export function objectSchema({ members, open }: ObjectType): SchemaObject {
  return {
    type: "object",
    properties: Object.fromEntries(members.map(({ name, schema }) => [name, schema])),
    required: members.filter(({ required }) => required).map(({ name }) => name),
    additionalProperties: open,
  };
}

function typeNode(schema: OpenApi): TypeNode {
  return transformSchemaObject(schema, { ctx: context, path: "" });
}

/** A map goes on one line, where prettier will keep it if it fits. */
function print(nodes: Parameters<typeof astToString>[0]): string {
  return astToString(nodes)
    .trim()
    .replace(/\{\n\s*(?=readonly \[)/g, "{ ");
}
