import type { z } from "zod";
import { checkOptions } from "../base/options.js";
import { checkedFormat } from "../schema/formats/index.js";
import type { Schema } from "../schema/schema.js";
import type { ItemOf } from "../schema/status/result.js";
import { asItemOf } from "./embeddable.js";
import { mark } from "./mark.js";
import { refuse, type Steps } from "./refusal.js";
import { withRules, withSize } from "./zod/field.js";
import { cannotChange } from "./zod/objects.js";
import { withFormat } from "./zod/strings.js";

/** What goes with a CEL rule, as in `x-kubernetes-validations`. */
export interface RuleOptions {
  /** What the API server says when the rule is broken. Default: the rule itself. */
  readonly message?: string;
  /** CEL that gives the message. */
  readonly messageExpression?: string;
  readonly reason?:
    "FieldValueInvalid" | "FieldValueForbidden" | "FieldValueRequired" | "FieldValueDuplicate";
  /** The field to blame, from the value that the rule is on, such as `.replicas`. */
  readonly fieldPath?: string;
  /** Run it when there is no old value too. `oldSelf` is then an optional. */
  readonly optionalOldSelf?: boolean;
}

/** The formats that the API server checks, and three that only inform. */
export type Format =
  | (
      | "byte"
      | "date"
      | "date-time"
      | "duration"
      | "uri"
      | "email"
      | "hostname"
      | "ipv4"
      | "ipv6"
      | "cidr"
      | "mac"
    )
  | (
      | "uuid"
      | "uuid3"
      | "uuid4"
      | "uuid5"
      | "bsonobjectid"
      | "isbn"
      | "creditcard"
      | "ssn"
      | "hexcolor"
      | "rgbcolor"
    )
  | ("password" | "int32" | "int64");

type Maybe<T> = z.ZodType<T | null | undefined>;
/** The fields that every item has, and that are scalars. */
type KeyOf<Item> = {
  [Key in keyof Item]-?: [Item[Key]] extends [string | number | boolean] ? Key : never;
}[keyof Item];
type Whole<Union> = Pick<Union, keyof Union>;

export const ruleOptionNames = {
  message: true,
  messageExpression: true,
  reason: true,
  fieldPath: true,
  optionalOldSelf: true,
} as const;

/** Adds a CEL rule. `self` is the value; a rule that mentions `oldSelf` judges changes to it. */
export function rule<T extends z.ZodType>(
  schema: T,
  expression: string,
  message: string | RuleOptions = {},
): T {
  const options = typeof message === "string" ? { message } : message;
  checkOptions("rule", options, ruleOptionNames);
  return mark(schema, { apply: (inner) => withRules(inner, [{ rule: expression, ...options }]) });
}

/** The field cannot be changed, set or unset for as long as the object that holds it is there. */
export function immutable<T extends z.ZodType>(schema: T): T {
  const unchanged = { rule: "self == oldSelf", message: cannotChange };
  return mark(schema, { apply: (inner) => withRules(inner, [unchanged]), immutable: true });
}

/** A list whose items are told apart by these fields. Server-side apply merges it item by item. */
export function listMap<T extends Maybe<readonly object[]>>(
  list: T,
  ...keys: [KeyOf<Whole<ItemOf<z.output<T>>>> & string, ...(KeyOf<Whole<ItemOf<z.output<T>>>> & string)[]]
): T {
  return mark(list, { apply: (inner) => ({ ...inner, listType: "map", listMapKeys: keys }) });
}

/** A list in which no item repeats. Server-side apply merges it item by item. */
export function listSet<T extends Maybe<readonly unknown[]>>(list: T): T {
  const set: Schema = { listType: "set" };
  return mark(list, {
    apply: (inner) => ({ ...inner, ...set, ...(inner.items && { items: asItemOf(set, inner.items) }) }),
  });
}

/** Server-side apply replaces this object, map or list as a whole. Lists are like that anyway. */
export function atomic<T extends Maybe<object>>(schema: T): T {
  return mark(schema, {
    apply: (inner) => ({ ...inner, [inner.type === "array" ? "listType" : "mapType"]: "atomic" }),
  });
}

/** Limits how many keys a `z.record()` or an object has. */
export function keyCount<T extends Maybe<object>>(
  schema: T,
  limits: { readonly min?: number; readonly max?: number },
): T {
  checkOptions("keyCount", limits, { min: true, max: true });
  const apply = (inner: Schema, steps: Steps): Schema => {
    if (inner.type !== "object")
      refuse(steps, "has a keyCount(), which is for maps and objects; use .min() and .max()");
    return withSize(inner, "Properties", limits.min, limits.max);
  };
  return mark(schema, { apply });
}

/** Gives a value one of Kubernetes' own formats, with the API server's meaning of it. */
export function format<T extends Maybe<string | number>>(schema: T, name: Format): T {
  const apply = (inner: Schema, steps: Steps): Schema => {
    // `gen` checks no types, and the server ignores a format that it does not know.
    if (!checkedFormat(name) && !["password", "int32", "int64"].includes(name)) {
      const fix = "use one such as uri, hostname or cidr, or a .regex()";
      refuse(steps, `has the format ${name}, which the API server does not check; ${fix}`);
    }
    const type = name.startsWith("int") ? "integer" : "string";
    if (inner.type !== type)
      refuse(steps, `has the format ${name}, which is only for the type ${type}; remove it`);
    return withFormat(inner, name, steps);
  };
  return mark(schema, { apply });
}
