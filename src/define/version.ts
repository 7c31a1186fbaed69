import type { z } from "zod";
import { isRecord, own } from "../base/json.js";
import { checkOptions } from "../base/options.js";
import { fieldSchema } from "../schema/nodes.js";
import type { Schema } from "../schema/schema.js";
import { closestName } from "../schema/suggest.js";
import { ruleOptionNames } from "./constraints.js";
import type { Column, VersionRole, VersionSchemas, VersionSettings } from "./options.js";
import { mapAll, refuse } from "./refusal.js";
import { toOpenApi } from "./to-openapi.js";
import { convert } from "./zod/convert.js";
import { withRules, type Field } from "./zod/field.js";
import { objectOf } from "./zod/objects.js";

/** A version, whatever its paths. */
export type AnyVersion = VersionSchemas &
  VersionRole &
  VersionSettings<{ fields: Record<string, z.ZodType<never>> }>;

const time: Schema = { type: "string", format: "date-time" };
const metadataFields: Readonly<Record<string, Schema>> = {
  "metadata.name": { type: "string" },
  "metadata.namespace": { type: "string" },
  "metadata.generation": { type: "integer" },
  "metadata.creationTimestamp": time,
  "metadata.deletionTimestamp": time,
};

/** The schema of a whole object. */
export function rootSchema({
  description,
  metadata,
  spec,
  fields = {},
  status,
  rules = [],
}: AnyVersion): Schema {
  const taken = ["apiVersion", "kind", "metadata", "spec", "status"].find((name) =>
    Object.hasOwn(fields, name),
  );
  if (taken) refuse(["fields", taken], "is not a field of your own; remove it");
  for (const entry of rules) checkOptions("A rule of defineCrd", entry, { rule: true, ...ruleOptionNames });
  if (metadata) checkOptions("The metadata of defineCrd", metadata, { name: true, generateName: true });

  const parts = Object.entries({ ...(spec && { spec }), ...fields, ...(status && { status }) });
  const converted = mapAll(parts, ([name, part]): [string, Field] => {
    const field = convert(part, [name]);
    return [name, name === "status" ? { ...field, optional: true } : field];
  });
  const names = mapAll(
    Object.entries(metadata ?? {}),
    ([name, part]) => [name, convert(part, ["metadata", name]).schema] as const,
  );
  const limits: Field = { schema: { type: "object", properties: Object.fromEntries(names) }, optional: true };
  const root = objectOf(metadata ? [["metadata", limits], ...converted] : converted, []);
  return withRules({ ...root, ...(description && { description }) }, rules);
}

/** An entry of a CRD's `spec.versions`. What is undefined in it is left out later. */
export function versionEntry(name: string, version: AnyVersion, schema: Schema): object {
  const {
    served = true,
    storage = false,
    deprecated,
    status,
    scale,
    columns = {},
    selectableFields = [],
  } = version;
  const printed = mapAll(Object.entries(columns), ([heading, column]) =>
    columnEntry(heading, column, schema),
  );
  const selectable = selectableFields.map((path) => ({ jsonPath: `.${path}` }));
  return {
    name,
    served,
    storage,
    deprecated: deprecated ? true : undefined,
    deprecationWarning: (typeof deprecated === "string" && deprecated) || undefined,
    subresources: (status ?? scale) && { status: status && {}, scale: scale && scaleEntry(scale, schema) },
    additionalPrinterColumns: printed.length > 0 ? printed : undefined,
    selectableFields: selectable.length > 0 ? selectable : undefined,
    schema: { openAPIV3Schema: toOpenApi(schema) },
  };
}

/** `gen` checks no types, and the server would take a path that leads nowhere. Inside free-form data, any passes. */
function schemaAt(root: Schema, path: string, option: readonly string[]): Schema {
  return (
    own(metadataFields, path) ??
    String(path)
      .split(".")
      .reduce((schema, step) => {
        const field =
          fieldSchema(schema, step) ?? (schema.preserveUnknown ? { preserveUnknown: true } : undefined);
        if (field) return field;
        const guess = closestName(step, Object.keys(schema.properties ?? {}));
        return refuse(
          option,
          `names ${path}, which is not in the schema; ${guess ? `did you mean ${guess}?` : "write a path such as spec.size"}`,
        );
      }, root)
  );
}

function columnEntry(name: string, given: Column, root: Schema): object {
  const column: Record<string, unknown> = isRecord(given) ? given : { path: given };
  const known = {
    path: true,
    condition: true,
    field: true,
    jsonPath: true,
    description: true,
    priority: true,
    type: true,
    format: true,
  } as const;
  checkOptions(`The column ${name}`, column, known);
  const {
    path,
    condition,
    field = "status",
    jsonPath,
    ...rest
  } = column as Partial<Record<keyof typeof known, string>>;
  const option = ["columns", name];
  if ([path, condition, jsonPath].filter(Boolean).length !== 1)
    refuse(option, "must have one of path, condition and jsonPath");
  if (jsonPath) return { name, type: "string", jsonPath, ...rest };
  if (path) return { name, type: columnType(schemaAt(root, path, option)), jsonPath: `.${path}`, ...rest };

  const item = schemaAt(root, "status.conditions", option).items ?? { preserveUnknown: true };
  if (fieldSchema(item, "type")?.enum?.includes(condition!) === false) {
    refuse(option, `names the condition ${condition}, which status.conditions does not allow; add it there`);
  }
  const filter = `.status.conditions[?(@.type==${JSON.stringify(condition)})].${field}`;
  return { name, type: columnType(schemaAt(item, field, option)), jsonPath: filter, ...rest };
}

function columnType({ type, format }: Schema): string {
  if (format === "date-time") return "date";
  return type === "integer" || type === "number" || type === "boolean" ? type : "string";
}

function scaleEntry(scale: NonNullable<AnyVersion["scale"]>, root: Schema): object {
  checkOptions("The scale of defineCrd", scale, {
    specReplicasPath: true,
    statusReplicasPath: true,
    labelSelectorPath: true,
  });
  const given = Object.entries<string>(scale).filter(([, path]) => path !== undefined);
  const entries = mapAll(given, ([option, path]) => {
    const wanted = option === "labelSelectorPath" ? "string" : "integer";
    const { type = wanted } = schemaAt(root, path, ["scale", option]);
    if (type !== wanted)
      refuse(["scale", option], `names ${path}, whose type is ${type}; it must be ${wanted}`);
    return [option, `.${path}`] as const;
  });
  return Object.fromEntries(entries);
}
