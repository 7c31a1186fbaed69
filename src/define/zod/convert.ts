import { globalRegistry, util, type core } from "zod";
import { isRecord, jsonEqual, own } from "../../base/json.js";
import { withDefaults } from "../../schema/defaults.js";
import type { Schema } from "../../schema/schema.js";
import { duplicateItems } from "../../schema/structure/duplicates.js";
import { NotJsonError, toWire } from "../../schema/wire.js";
import { descriptorOf } from "../../schema/zod.js";
import { embeddable } from "../embeddable.js";
import { refuse, type Steps } from "../refusal.js";
import { withSize, type ConvertPart, type Field, type Mark } from "./field.js";
import { withBound, withExactBounds, withFactor, withNumberFormat } from "./numbers.js";
import { contentOf, convertObject, convertRecord } from "./objects.js";
import { toRe2, withStringFormat } from "./strings.js";
import { convertTaggedUnion, convertUnion, enumOf } from "./unions.js";

type Definition = core.$ZodTypes["_zod"]["def"];
type Check = core.$ZodChecks["_zod"]["def"] | core.$ZodCustomDef | Mark;

const freeForm = "ask for free-form data by name, with freeForm() or anyJson()";
const alternatives: Readonly<Record<string, string>> = {
  any: freeForm,
  unknown: freeForm,
  date: "use timestamp()",
  bigint: "use z.int()",
  map: "use z.record()",
  set: "use listSet(z.array(…))",
  tuple: "use a z.object(), or a z.array() with .length()",
  intersection: "use .extend()",
  catch: "use .default(), since the API server refuses a wrong value",
  custom: "use one of zod's types, with a rule()",
};
const changesValue =
  "changes the value, which the API server never does; do that in the operator, or in an onMutate webhook";
/** Zod builds a recursive schema anew at each level if it comes from a function. */
const deepest = 200;

/** What a zod schema means in a CRD. It reads zod's own definitions, and throws a Refusal where a CRD would differ. */
export function convert(zod: core.$ZodType, steps: Steps, ancestors: readonly core.$ZodType[] = []): Field {
  if (!isRecord(zod) || !("_zod" in zod)) refuse(steps, "must be a schema of zod 4, such as z.string()");
  if (ancestors.includes(zod) || ancestors.length > deepest) {
    refuse(
      steps.slice(0, 12),
      "contains itself, which a CRD cannot; spell out a few levels, or end in freeForm()",
    );
  }
  const def = zod._zod.def as Definition;
  const part: ConvertPart = (inner, step) =>
    convert(inner, step === undefined ? steps : [...steps, step], [...ancestors, zod]);
  // A schema such as `z.email()` is its own first check.
  const checks = [
    ...("check" in def ? [def] : []),
    ...(def.checks ?? []).map((check) => check._zod.def),
  ] as Check[];
  const marks = checks.filter((check) => check.check === "crdkit");

  const field = marks.some(({ isWhole }) => isWhole) ? { schema: {} } : convertType(zod, steps, part);
  const schema = withExactBounds(checks.reduce((so, check) => withCheck(so, check, steps), field.schema));
  if (schema.nullable && schema.enum)
    refuse(steps, "is a nullable enum, whose null the API server refuses; use .optional()");
  const description = globalRegistry.get(zod)?.description;
  return {
    ...field,
    ...(marks.some(({ immutable }) => immutable) && { immutable: true }),
    schema: description ? { ...schema, description } : schema,
  };
}

function convertType(zod: core.$ZodType, steps: Steps, part: ConvertPart): Field {
  const def = zod._zod.def as Definition;
  switch (def.type) {
    case "optional":
    case "nonoptional":
      return { ...part(def.innerType), optional: def.type === "optional" };
    case "nullable": {
      const field = part(def.innerType);
      return { ...field, schema: { ...field.schema, nullable: true } };
    }
    case "default":
    case "prefault": {
      const field = part(def.innerType);
      return { ...field, schema: withDefault(field.schema, def, steps) };
    }
    case "readonly":
      return part(def.innerType);
    case "lazy":
      return part((zod as core.$ZodLazy)._zod.innerType);
    default:
      return { schema: convertValue(zod, steps, part) };
  }
}

function convertValue(zod: core.$ZodType, steps: Steps, part: ConvertPart): Schema {
  const def = zod._zod.def as Definition;
  if ("coerce" in def && def.coerce) refuse(steps, changesValue);
  switch (def.type) {
    case "string":
    case "number":
    case "boolean":
      return { type: def.type };
    case "template_literal":
      return { type: "string", pattern: toRe2(zod._zod.pattern!, steps) };
    case "enum":
      return enumOf(util.getEnumValues(def.entries), steps);
    case "literal":
      return enumOf(def.values, steps);
    case "array":
      return { type: "array", items: contentOf(part(def.element, "[]"), [...steps, "[]"]) };
    case "object":
      return convertObject(def, steps, part);
    case "record":
      return convertRecord(def, steps, part);
    case "union":
      return "discriminator" in def
        ? convertTaggedUnion(def as core.$ZodDiscriminatedUnionDef, steps, part)
        : convertUnion(def, steps, part);
    case "pipe":
    case "transform": {
      const kind = descriptorOf(zod);
      return kind ? embeddable(kind) : refuse(steps, changesValue);
    }
    default:
      return refuse(
        steps,
        `is a z.${def.type}(), which a CRD cannot express; ${own(alternatives, def.type) ?? "use a type that JSON has"}`,
      );
  }
}

function withCheck(schema: Schema, check: Check, steps: Steps): Schema {
  const size = schema.type === "array" ? "Items" : "Length";
  switch (check.check) {
    case "crdkit":
      return check.apply(schema, steps);
    case "min_length":
      return withSize(schema, size, check.minimum);
    case "max_length":
      return withSize(schema, size, undefined, check.maximum);
    case "length_equals":
      return withSize(schema, size, check.length, check.length);
    case "greater_than":
      return withBound(schema, "minimum", check.value, check.inclusive, steps);
    case "less_than":
      return withBound(schema, "maximum", check.value, check.inclusive, steps);
    case "multiple_of":
      return withFactor(schema, check.value, steps);
    case "number_format":
      return withNumberFormat(schema, check.format, steps);
    case "string_format":
      return withStringFormat(schema, check, steps);
    case "overwrite":
      return refuse(steps, changesValue);
    default:
      // `z.describe()` and `z.meta()` are checks that check nothing.
      if (["describe", "meta"].includes(check.check)) return schema;
      return refuse(
        steps,
        "has a .refine() or another check in JavaScript, which the API server cannot run; write it in CEL with rule()",
      );
  }
}

function withDefault(schema: Schema, def: core.$ZodDefaultDef | core.$ZodPrefaultDef, steps: Steps): Schema {
  let value;
  try {
    value = toWire(def.defaultValue);
  } catch (error) {
    if (!(error instanceof NotJsonError)) throw error;
    refuse(steps, `has a default that is not JSON: ${error.message}`);
  }
  if (value === null)
    refuse(steps, "has null as its default, which to the API server is none; use .optional()");
  if (!jsonEqual(value, toWire(def.defaultValue))) {
    refuse(
      steps,
      "has a default that is new each time, but a CRD holds one value; set it in an onMutate webhook",
    );
  }
  const filled = withDefaults(schema, value);
  if (def.type === "default" && !jsonEqual(filled, value)) {
    refuse(
      steps,
      "has a .default() that leaves out defaults inside it, which the API server would fill in and zod would not; use .prefault()",
    );
  }
  // The server would install this, and then refuse every object that gets it.
  if (duplicateItems(schema, filled, []).length > 0)
    refuse(steps, "has a default that repeats an item; keep one of them");
  return { ...schema, default: value };
}
