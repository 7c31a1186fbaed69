import type { CelRule, Schema } from "../schema/schema.js";
import { celName } from "./cel/declared.js";

export type TagValue = string | number | boolean;

/** An object in which the value of one field, the tag, says which of the others it has. */
export interface TaggedUnion {
  readonly tag: string;
  readonly variants: readonly Variant[];
}

export interface Variant {
  readonly value: TagValue;
  /** Whether each field that it may have is required. */
  readonly fields: ReadonlyMap<string, boolean>;
}

/** A value as CEL writes it. */
export function celLiteral(value: TagValue): string {
  const json = JSON.stringify(value);
  return typeof value === "string" && !/['"]/.test(value) ? `'${json.slice(1, -1)}'` : json;
}

/** A rule's `fieldPath` for a field that rules can name. */
export function fieldPathOf(field: string): string {
  return field.includes(".") ? `['${field}']` : `.${field}`;
}

const requires = (tag: string, field: string, value: TagValue): string =>
  `has(self.${celName(field)}) || self.${celName(tag)} != ${celLiteral(value)}`;

const absent = (field: string): string => `!has(self.${celName(field)})`;
const tagIs = (tag: string, value: TagValue): string => `self.${celName(tag)} == ${celLiteral(value)}`;
const allowsOnly = (tag: string, field: string, values: readonly TagValue[]): string =>
  [absent(field), ...values.map((value) => tagIs(tag, value))].join(" || ");

/** The rules that tie one field to the tag. Unlike `oneOf`, each gives the one exact cause. */
export function rulesForField({ tag, variants }: TaggedUnion, field: string): CelRule[] {
  const having = variants.filter(({ fields }) => fields.has(field)).map(({ value }) => value);
  const requiring = variants.filter(({ fields }) => fields.get(field)).map(({ value }) => value);
  const fieldPath = fieldPathOf(field);
  const rules = (requiring.length < variants.length ? requiring : []).map((value) => ({
    rule: requires(tag, field, value),
    message: `${field} is required when ${tag} is ${value}`,
    reason: "FieldValueRequired",
    fieldPath,
  }));
  if (having.length === variants.length) return rules;
  const message = `${field} is allowed only when ${tag} is ${having.join(" or ")}`;
  return [
    ...rules,
    { rule: allowsOnly(tag, field, having), message, reason: "FieldValueForbidden", fieldPath },
  ];
}

/** The union that an object's rules spell, if they spell one. It claims only what those rules enforce. */
export function taggedUnionOf({
  properties = {},
  required = [],
  rules = [],
}: Schema): TaggedUnion | undefined {
  const written = rules.map(({ rule }) => rule);
  for (const [tag, schema] of written.length > 0 ? Object.entries(properties) : []) {
    const values = (schema.enum ?? []).filter((value) => typeof value !== "object");
    if (values.length < 2 || (!required.includes(tag) && schema.default === undefined)) continue;

    const valuesWith = (field: string): readonly TagValue[] => {
      const candidates = written
        .filter((rule) => rule.startsWith(`${absent(field)} || `))
        .map((rule) => values.filter((value) => `${rule} `.includes(` ${tagIs(tag, value)} `)));
      return candidates.find((some) => written.includes(allowsOnly(tag, field, some))) ?? values;
    };
    const owners = Object.keys(properties).map((field) => [field, valuesWith(field)] as const);
    const variants = values.map((value) => {
      const own = owners.filter(([, having]) => having.includes(value)).map(([field]) => field);
      const isRequired = (field: string): boolean =>
        required.includes(field) || written.includes(requires(tag, field, value));
      return { value, fields: new Map(own.map((field) => [field, isRequired(field)])) };
    });
    if (new Set(variants.map(({ fields }) => JSON.stringify([...fields]))).size > 1) return { tag, variants };
  }
  return undefined;
}
