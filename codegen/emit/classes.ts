import type { ClassDeclarationStructure, MethodDeclarationStructure, OptionalKind } from "ts-morph";
import type { KindDefinition } from "../../src/crd/crd.js";
import { ConditionsBuilder } from "../../src/schema/status/builder.js";
import { asProse } from "../model/describe.js";
import type { KindModel } from "../model/kind-model.js";
import type { Field, Shape } from "../model/shapes.js";
import type { Bulk } from "./bulk.js";
import { Project, StructureKind } from "./tools.js";
import type { TypeWriter } from "./types.js";

interface Parts {
  readonly definition: KindDefinition;
  readonly model: KindModel;
  readonly types: TypeWriter;
  readonly bulk: Bulk;
}

const project = new Project({ useInMemoryFileSystem: true, skipLoadingLibFiles: true });

/** Has ts-morph write the status builder and the resource class, from one structure: each edit would parse. */
export function writeClasses(parts: Parts): string {
  const { className, exportName, status } = parts.model;
  const file = project.createSourceFile("classes.ts", {
    statements: [
      ...(status ? [builderClass(parts, status)] : []),
      resourceClass(parts),
      ...(className === exportName ? [] : [`export { ${className} as ${exportName} };`]),
    ],
  });
  const source = file.getFullText();
  project.removeSourceFile(file);
  return source;
}

function resourceClass({ definition, model, bulk }: Parts): ClassDeclarationStructure {
  const { root, status, builderName } = model;
  const types = [`object: ${root.name}`, `input: ${root.inputName}`];
  if (status) types.push(`status: ${status.name}Input`, `builder: ${builderName}`);

  const { apiVersion, kind, schema, deprecated } = definition;
  const doc = [asProse(schema.description ?? `${kind} of ${apiVersion}.`)];
  if (deprecated !== undefined) doc.push(`@deprecated ${asProse(deprecated)}`.trim());
  return {
    kind: StructureKind.Class,
    name: model.className,
    isExported: model.className === model.exportName,
    docs: [bulk.docs(doc.join("\n"))],
    extends: `Resource<{ ${types.join("; ")} }>(descriptor${status ? `, ${builderName}` : ""})`,
  };
}

function builderClass(parts: Parts, status: { name: string; shape: Shape }): ClassDeclarationStructure {
  const { model, types, bulk } = parts;
  const fields = status.shape.is === "object" ? status.shape.struct.fields : [];
  const condition = conditionOf(fields);
  const statusTypes = `${status.name}, ${status.name}Input`;
  return {
    kind: StructureKind.Class,
    name: model.builderName,
    isExported: true,
    docs: [bulk.docs(`Changes to a status, as \`${model.exportName}.status()\` starts them.`)],
    extends: condition
      ? `ConditionsBuilder<${statusTypes}, ${types.typeOf(condition, "write")}>`
      : `StatusBuilder<${statusTypes}>`,
    methods: fields.filter(canBeMethod).map((field) => setter(field, `${status.name}Input`, parts)),
  };
}

function setter(
  field: Field,
  status: string,
  { types, bulk }: Parts,
): OptionalKind<MethodDeclarationStructure> {
  const name = JSON.stringify(field.name);
  const method = { name: field.name, returnType: "this", docs: field.doc ? [bulk.docs(field.doc)] : [] };
  if (!hasKeys(field.shape)) {
    const type = `${types.typeOf({ ...field.shape, nullable: true }, "write")} | undefined`;
    return {
      ...method,
      parameters: [{ name: "value", type }],
      statements: `return this.set(${name}, value);`,
    };
  }
  return {
    ...method,
    typeParameters: [{ name: "Value", isConst: true, constraint: `FieldValue<${status}, ${name}>` }],
    parameters: [{ name: "value", type: `Exact<Value, ${status}, ${name}>` }],
    statements: `return this.set<${name}, Value>(${name}, value);`,
  };
}

/** Whether a value could have a key too many. */
function hasKeys(shape: Shape): boolean {
  if (shape.is === "list" || shape.is === "map") return hasKeys(shape.of);
  return shape.is === "object" || shape.is === "metadata";
}

function conditionOf(fields: readonly Field[]): Shape | undefined {
  const list = fields.find(({ name }) => name === "conditions")?.shape;
  if (list?.is !== "list" || list.of.is !== "object") return undefined;
  return list.of.struct.fields.some(({ name }) => name === "type")
    ? { ...list.of, nullable: false }
    : undefined;
}

/** `await` would call a method named `then`, and `JSON.stringify` one named `toJSON`. */
function canBeMethod({ name }: Field): boolean {
  const isTaken = name in ConditionsBuilder.prototype || name === "then" || name === "toJSON";
  return /^[A-Za-z_$][\w$]*$/.test(name) && !isTaken;
}
