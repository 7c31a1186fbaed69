import type { core } from "zod";
import { celName, declare } from "../../crd/cel/declared.js";
import { celLiteral, fieldPathOf } from "../../crd/tagged-union.js";
import type { CelRule, Schema } from "../../schema/schema.js";
import { mapAll, refuse, type Steps } from "../refusal.js";
import { withRules, type ConvertPart, type Field } from "./field.js";

export const cannotChange = "cannot be changed";

export function convertObject(
  { shape, catchall }: core.$ZodObjectDef,
  steps: Steps,
  convert: ConvertPart,
): Schema {
  const fields = mapAll(Object.entries(shape), ([name, part]) => [name, convert(part, name)] as const);
  const object = objectOf(fields, steps);
  const rest = catchall?._zod.def;
  if (!rest || rest.type === "never") return object;
  if (rest.type === "unknown" && !rest.checks)
    refuse(steps, "keeps unknown fields; ask for that with freeForm(z.object({ … }))");
  const values = contentOf(convert(catchall, "*"), [...steps, "*"]);
  if (values.preserveUnknown && !values.type) return { ...object, preserveUnknown: true };
  if (fields.length > 0)
    refuse(
      steps,
      "has both fields and a .catchall(), which a CRD cannot; move the map into a z.record() field",
    );
  return { type: "object", additionalProperties: values };
}

export function objectOf(fields: readonly (readonly [name: string, field: Field])[], steps: Steps): Schema {
  const isRequired = ({ schema, optional }: Field): boolean => !optional && schema.default === undefined;
  const required = fields.filter(([, field]) => isRequired(field)).map(([name]) => name);
  const object: Schema = {
    type: "object",
    ...(required.length > 0 && { required }),
    ...(fields.length > 0 && {
      properties: Object.fromEntries(fields.map(([name, { schema }]) => [name, schema])),
    }),
  };
  return withRules(
    object,
    fields.flatMap(([name, field]) => presenceRules(name, field, steps)),
  );
}

/** A field's own rule runs only while it has a value, so removing it and adding it again would get round that. */
function presenceRules(name: string, { schema, optional, immutable }: Field, steps: Steps): CelRule[] {
  const mayBeUnset = schema.nullable || (optional && schema.default === undefined);
  if (!immutable || !mayBeUnset) return [];
  const field = nameInRules(name, schema, steps);
  return [
    {
      rule: `has(self.${field}) == has(oldSelf.${field})`,
      message: cannotChange,
      fieldPath: fieldPathOf(name),
    },
  ];
}

/** For a field that crdkit has to write a rule about. */
export function nameInRules(name: string, schema: Schema, steps: Steps): string {
  const at = [...steps, name];
  if (!declare(schema, at))
    refuse(at, "needs a CEL rule here, and those cannot see anyJson(); use freeForm()");
  return (
    celName(name) ??
    refuse(
      at,
      "needs a CEL rule here, and those cannot name it; use letters, digits and _ . - /, with no digit first",
    )
  );
}

/** The schema of a list's items or a map's values, which are never absent. */
export function contentOf({ schema, optional }: Field, steps: Steps): Schema {
  if (optional || schema.default !== undefined) {
    refuse(steps, "is optional or has a default, but only an object's fields can be left out; remove that");
  }
  return schema;
}

export function convertRecord(def: core.$ZodRecordDef, steps: Steps, convert: ConvertPart): Schema {
  const { type, description, enum: names, ...limits } = convert(def.keyType, "*").schema;
  if (type !== "string" || def.mode === "loose") refuse(steps, "must be a z.record() whose keys are strings");
  if (names) {
    const optional = "partial" in def && def.partial === true;
    const field = (name: string): Field => {
      const value = convert(def.valueType, name);
      if (optional && value.schema.default !== undefined) {
        refuse(
          steps,
          "is a z.partialRecord() of values with a default, which the API server would set for every key and zod would not; use z.record(), or remove the default",
        );
      }
      return { ...value, ...(optional && { optional }) };
    };
    return objectOf(
      (names as string[]).map((name) => [name, field(name)]),
      steps,
    );
  }
  const values = contentOf(convert(def.valueType, "*"), [...steps, "*"]);
  return withRules({ type: "object", additionalProperties: values }, keyRules(limits, steps));
}

/** No keyword of a CRD is about keys. */
function keyRules({ minLength, maxLength, pattern, allOf = [], ...rest }: Schema, steps: Steps): CelRule[] {
  if (Object.keys(rest).length > 0)
    refuse(steps, "limits its keys by more than .min(), .max() and .regex(); write a rule() on the map");
  const each = (test: string, must: string): CelRule => ({
    rule: `self.all(key, ${test})`,
    message: `keys must ${must}`,
  });
  return [
    ...(minLength === undefined
      ? []
      : [each(`size(key) >= ${minLength}`, `have at least ${minLength} characters`)]),
    ...(maxLength === undefined
      ? []
      : [each(`size(key) <= ${maxLength}`, `have at most ${maxLength} characters`)]),
    ...(pattern === undefined ? [] : [each(`key.matches(${celLiteral(pattern)})`, `match ${pattern}`)]),
    ...allOf.flatMap((more) => keyRules(more, steps)),
  ];
}
