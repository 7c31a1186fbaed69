import { own } from "../../base/json.js";
import { valuesSchema } from "../../schema/nodes.js";
import type { Schema } from "../../schema/schema.js";
import { dyn, typeOf, type Type } from "./types.js";

/** What the API server knows about a value before it has seen one. */
export interface Declared {
  readonly type: Type;
  /** Property names, `[]` for a list's items and `*` for a map's values, from the root. */
  readonly steps: readonly string[];
  /** The most items, entries or bytes. */
  readonly maxSize: number;
  /** The keyword that sets `maxSize`, and whether the schema has it. */
  readonly limit?: { readonly keyword: LimitKeyword; readonly isSet: boolean };
  /** The length of its shortest JSON. */
  readonly minBytes: number;
  /** By the name that a rule uses, or `@items`, `@values` and `@keys`. */
  readonly parts?: ReadonlyMap<string, Declared>;
}

export type LimitKeyword = "maxItems" | "maxProperties" | "maxLength";

/** Whatever has no limit of its own is assumed to fill a whole request. */
export const requestBytes = 3 * 1024 * 1024;
const contentBytes = requestBytes - 2;

const reservedWords = new Set(
  "as break const continue else false for function if import in let loop namespace null package return true var void while".split(
    " ",
  ),
);
const escapes: Readonly<Record<string, string>> = {
  __: "underscores",
  ".": "dot",
  "-": "dash",
  "/": "slash",
};

/** How a rule writes a field's name. Undefined if it cannot. */
export function celName(field: string): string | undefined {
  if (reservedWords.has(field)) return `__${field}__`;
  if (!/^(?!\d)[\w./-]+$/.test(field)) return undefined;
  return field.replace(/__|[./-]/g, (text) => `__${escapes[text]}__`);
}

const scalars: Readonly<Record<string, readonly [type: string, minBytes: number, maxSize: number]>> = {
  boolean: ["bool", 4, 0],
  integer: ["int", 1, 0],
  number: ["double", 1, 0],
  "string duration": ["duration", 3, 32],
  "string date": ["timestamp", 12, 12],
  "string date-time": ["timestamp", 21, 32],
};

/** Undefined if rules cannot see the value, since it has no type. Empty `steps` mean the whole object. */
export function declare(schema: Schema, steps: readonly string[]): Declared | undefined {
  if (schema.intOrString) return { ...text({ ...schema, enum: [] }, steps), type: dyn, minBytes: 1 };
  const scalar = own(scalars, schema.type === "string" ? `string ${schema.format}` : `${schema.type}`);
  if (scalar) return { type: typeOf(scalar[0]), steps, minBytes: scalar[1], maxSize: scalar[2] };
  if (schema.type === "string") return text(schema, steps);
  if (schema.type === "array") return list(schema, steps);
  if (schema.type !== "object") return undefined;
  if (valuesSchema(schema)) return map(schema, steps);
  return object(steps.length === 0 || schema.embedded ? withIdentity(schema) : schema, steps);
}

function sized(
  schema: Schema,
  keyword: LimitKeyword,
  otherwise: number,
  unit = 1,
): Pick<Declared, "maxSize" | "limit"> {
  const limit = schema[keyword];
  const maxSize = limit === undefined ? Math.floor(otherwise) : Math.max(0, limit) * unit;
  return { maxSize, limit: { keyword, isSet: limit !== undefined } };
}

function text(schema: Schema, steps: readonly string[]): Declared {
  const base = { steps, minBytes: 2 };
  if (schema.format === "byte")
    return { ...base, type: typeOf("bytes"), ...sized(schema, "maxLength", contentBytes) };
  const type = typeOf("string");
  // A character may take four bytes.
  if (schema.maxLength !== undefined || !schema.enum?.length) {
    return { ...base, type, ...sized(schema, "maxLength", contentBytes, 4) };
  }
  const lengths = schema.enum.map((value) => (typeof value === "string" ? Buffer.byteLength(value) : 0));
  return { ...base, type, maxSize: lengths.reduce((a, b) => Math.max(a, b)) };
}

function list(schema: Schema, steps: readonly string[]): Declared | undefined {
  const item = schema.items && declare(schema.items, [...steps, "[]"]);
  if (!item) return undefined;
  const size = sized(schema, "maxItems", contentBytes / (item.minBytes + 1));
  return { type: typeOf("list", item.type), steps, minBytes: 2, ...size, parts: entries(item) };
}

function map(schema: Schema, steps: readonly string[]): Declared | undefined {
  const value = declare(valuesSchema(schema)!, [...steps, "*"]);
  if (!value) return undefined;
  // No keyword limits a key's length, so the server counts none.
  const key = { type: typeOf("string"), steps, minBytes: 2, maxSize: 0 };
  const size = sized(schema, "maxProperties", contentBytes / (value.minBytes + 6));
  const parts = entries(value).set("@keys", key);
  return { type: typeOf("map", key.type, value.type), steps, minBytes: 2, ...size, parts };
}

const entries = (entry: Declared): Map<string, Declared> =>
  new Map(["@items", "@values"].map((step) => [step, entry]));

function object(schema: Schema, steps: readonly string[]): Declared {
  const parts = new Map<string, Declared>();
  const fields = new Map<string, Type>();
  let minBytes = 2;
  for (const [field, child] of Object.entries(schema.properties ?? {})) {
    const part = declare(child, [...steps, field]);
    if (!part) continue;
    if (schema.required?.includes(field) && child.default === undefined) {
      minBytes += Buffer.byteLength(field) + part.minBytes + 4;
    }
    const name = celName(field);
    if (name === undefined) continue;
    parts.set(name, part);
    fields.set(name, part.type);
    if (reservedWords.has(field)) fields.set(field, part.type);
  }
  return { type: { name: "object", parameters: [], fields }, steps, minBytes, maxSize: 0, parts };
}

/** Rules see a resource's `apiVersion`, `kind` and names, and more of its metadata only if it declares all those. */
function withIdentity(schema: Schema): Schema {
  const { apiVersion, kind, metadata } = schema.properties ?? {};
  const { name, generateName } = metadata?.properties ?? {};
  if ([apiVersion, kind, name, generateName].every((field) => field?.type === "string")) return schema;
  const string: Schema = { type: "string" };
  const atMost = (most: number, field?: Schema): Schema => ({
    ...string,
    maxLength: Math.min(most, field?.maxLength ?? most),
  });
  const names = { name: atMost(253, name), generateName: atMost(252, generateName) };
  const identity = {
    apiVersion: string,
    kind: string,
    metadata: { type: "object", properties: names },
  } as const;
  return { ...schema, properties: { ...schema.properties, ...identity } };
}
