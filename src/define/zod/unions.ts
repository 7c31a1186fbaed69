import type { core } from "zod";
import { jsonEqual } from "../../base/json.js";
import { celLiteral, rulesForField, type TagValue, type Variant } from "../../crd/tagged-union.js";
import type { CelRule, Schema } from "../../schema/schema.js";
import { mapAll, refuse, type Steps } from "../refusal.js";
import { withRules, type ConvertPart } from "./field.js";
import { contentOf, nameInRules } from "./objects.js";
import { escapePattern } from "./strings.js";

export function enumOf(listed: readonly unknown[], steps: Steps): Schema {
  const values = [...new Set(listed)] as TagValue[];
  const types = [...new Set(values.map((value) => (Number.isSafeInteger(value) ? "integer" : typeof value)))]
    .sort()
    .join();
  if (types === "string" || types === "integer" || types === "boolean") return { type: types, enum: values };
  if (types === "integer,string") return { intOrString: true, enum: values };
  return refuse(steps, "must list strings, integers or booleans; use .optional() in place of null");
}

/** Without a tag, a CRD has only two unions: an enum, and int-or-string. */
export function convertUnion({ options }: core.$ZodUnionDef, steps: Steps, convert: ConvertPart): Schema {
  const others = options.filter((option) => option._zod.def.type !== "null");
  const schemas = mapAll(others, (option) => {
    const field = convert(option);
    // The rule against setting and unsetting it would be lost.
    if (field.immutable) refuse(steps, "has immutable() inside a union; put it around the union");
    return contentOf(field, steps);
  }).map(({ description, ...schema }) => schema);
  const nullable = others.length < options.length || schemas.some((schema) => schema.nullable);
  const union = schemas.length === 1 ? schemas[0]! : merge(schemas, steps);
  return nullable ? { ...union, nullable } : union;
}

function merge(schemas: readonly Schema[], steps: Steps): Schema {
  const isPlain = schemas.every(({ rules }) => !rules);
  if (isPlain && schemas.every((schema) => schema.enum))
    return enumOf(
      schemas.flatMap((schema) => schema.enum!),
      steps,
    );
  const integers = schemas.filter((schema) => schema.type === "integer" && !schema.enum);
  const strings = schemas.filter((schema) => schema.type === "string" && !schema.format);
  const words =
    strings.every((schema) => schema.enum) && (strings.flatMap((schema) => schema.enum) as string[]);
  if (
    !isPlain ||
    integers.length !== 1 ||
    strings.length !== schemas.length - 1 ||
    !(words || strings.length === 1)
  ) {
    const fix =
      "use z.discriminatedUnion() for objects, and otherwise only literals, or one integer with one string";
    refuse(steps, `is a union that a CRD cannot express; ${fix}`);
  }
  // Each keyword applies only to values of its own type.
  const text: Schema = words ? { pattern: `^(${words.map(escapePattern).join("|")})$` } : strings[0]!;
  const allOf = [...(integers[0]!.allOf ?? []), ...(text.allOf ?? [])];
  const { type, format, ...keywords } = { ...integers[0], ...text };
  return { ...keywords, ...(allOf.length > 0 && { allOf }), intOrString: true };
}

interface Option {
  readonly values: readonly TagValue[];
  readonly properties: Readonly<Record<string, Schema>>;
  readonly required: readonly string[];
  readonly rules: readonly CelRule[];
  readonly description: string | undefined;
}

/** A CRD declares the fields of all variants in one object. Rules then say which go with which tag. */
export function convertTaggedUnion(
  def: core.$ZodDiscriminatedUnionDef,
  steps: Steps,
  convert: ConvertPart,
): Schema {
  const tag = def.discriminator;
  const options = mapAll(def.options, (option) => readOption(convert(option).schema, tag, steps));
  const values = options.flatMap((option) => option.values);
  if (new Set(values).size < values.length)
    refuse([...steps, tag], "has the same value in two variants; give each its own");
  const variants = options.flatMap(({ values, properties, required }) => {
    const fields = new Map(Object.keys(properties).map((name) => [name, required.includes(name)]));
    return values.map((value): Variant => ({ value, fields }));
  });

  const names = [...new Set(options.flatMap(({ properties }) => Object.keys(properties)))];
  const fields = mapAll(names, (name) => {
    const schema =
      name === tag ? tagSchema(options, tag, [...steps, tag]) : sharedSchema(options, name, [...steps, name]);
    const rules = name === tag ? [] : rulesForField({ tag, variants }, name);
    if (name === tag || rules.length > 0) nameInRules(name, schema, steps);
    if (schema.nullable && rules.some(({ reason }) => reason === "FieldValueRequired")) {
      refuse(
        [...steps, name],
        "is both nullable and required in a variant, but to rules null is unset; use .optional()",
      );
    }
    return { name, schema, rules };
  });

  const required = names.filter((name) => options.every((option) => option.required.includes(name)));
  const properties = Object.fromEntries(fields.map(({ name, schema }) => [name, schema]));
  const tagField = nameInRules(tag, properties[tag]!, steps);
  return withRules({ type: "object", ...(required.length > 0 && { required }), properties }, [
    ...fields.flatMap(({ rules }) => rules),
    ...options.flatMap(({ values, rules }) => rules.map((rule) => onlyFor(rule, tagField, values))),
  ]);
}

function readOption(schema: Schema, tag: string, steps: Steps): Option {
  const { type, description, properties = {}, required = [], rules = [], ...rest } = schema;
  const tagged = properties[tag];
  if (!tagged?.enum || (!required.includes(tag) && tagged.default === undefined)) {
    refuse([...steps, tag], "must be a z.literal() or a z.enum() in each variant, and not optional");
  }
  if (Object.keys(rest).length > 0) {
    refuse(
      steps,
      "has a variant that is more than a z.object() with rules; put the rest on the union, or on a field",
    );
  }
  return { values: tagged.enum as TagValue[], properties, required, rules, description };
}

function tagSchema(options: readonly Option[], tag: string, steps: Steps): Schema {
  const all = options.map(({ properties }) => properties[tag]!);
  const defaults = all.flatMap((schema) => (schema.default === undefined ? [] : [schema.default]));
  if (defaults.length > 1) refuse(steps, "has a default in several variants; keep one");
  if (!all.every(({ rules }) => jsonEqual(rules, all[0]!.rules)))
    refuse(steps, "must have the same rules in each variant");
  const lines = options.flatMap(({ values, description }, i) => {
    const text = description ?? all[i]!.description;
    return text ? [`${values.join(", ")}: ${text}`] : [];
  });
  const union = {
    ...enumOf(
      options.flatMap(({ values }) => values),
      steps,
    ),
    ...(lines.length > 0 && { description: lines.join("\n") }),
    ...(defaults.length > 0 && { default: defaults[0]! }),
  };
  return withRules(union, all[0]!.rules ?? []);
}

function sharedSchema(options: readonly Option[], name: string, steps: Steps): Schema {
  const all = options.flatMap(({ properties }) =>
    Object.hasOwn(properties, name) ? [properties[name]!] : [],
  );
  const [first] = all as [Schema];
  if (!all.every((schema) => jsonEqual({ ...schema, description: "" }, { ...first, description: "" }))) {
    refuse(
      steps,
      "differs between variants, but a CRD has one schema for it; make them equal, or give them different names",
    );
  }
  if (first.default !== undefined && all.length < options.length) {
    refuse(
      steps,
      "has a default, which the API server would set in every variant; make it optional, or move it into an object of the variant's own",
    );
  }
  const description = [...new Set(all.flatMap((schema) => schema.description ?? []))].join("\n");
  return description ? { ...first, description } : first;
}

/** A variant's own rule. One that compares with the old value does not apply when the variant changes. */
function onlyFor(rule: CelRule, tag: string, values: readonly TagValue[]): CelRule {
  const subjects = /\boldSelf\b/.test(rule.rule) && !rule.optionalOldSelf ? ["self", "oldSelf"] : ["self"];
  const guards = subjects.map((subject) =>
    values.map((value) => `${subject}.${tag} != ${celLiteral(value)}`).join(" && "),
  );
  return { ...rule, rule: `${guards.join(" || ")} || (${rule.rule})` };
}
