import type { CelInput, CelList, CelMap } from "@bufbuild/cel";
import { isList, isRecord, own } from "../../base/json.js";
import { parseDuration } from "../formats/time.js";
import { cel } from "../libraries.js";
import { fieldSchema, perNode, presentKeys } from "../nodes.js";
import type { Schema } from "../schema.js";
import { isInt64 } from "../structure/types.js";
import { fail } from "./errors.js";
import { duration, timestamp } from "./time.js";

type Fields = Readonly<Record<string, unknown>>;

/** The JSON behind each CEL map that stands for part of the object. */
export const sourceOfMap = new WeakMap<CelMap, { readonly schema: Schema; readonly fields: Fields }>();
/** The schema of each set list and map list, which compare and add by rules of their own. */
export const schemaOfList = new WeakMap<CelList, Schema>();

const text: Schema = { type: "string" };
const visibleMetadata: Schema = { type: "object", properties: { name: text, generateName: text } };

/** Rules see these fields of a resource whether or not its schema has them, and no more of its metadata. */
export const asResource = perNode((schema): Schema => ({
  ...schema,
  properties: {
    ...schema.properties,
    apiVersion: text,
    kind: text,
    metadata: visibleMetadata,
  },
}));

/** A JSON value as rules see it: its schema decides between int and double, or string and timestamp. */
export function toCelValue(schema: Schema, value: unknown): CelInput {
  // Ratcheting lets such a value stay in a stored object.
  if (!hasType(schema, value)) fail("it reads a value of the wrong type");
  if (typeof value === "string") return schema.type === "string" ? fromString(schema.format, value) : value;
  if (typeof value === "number")
    return schema.type !== "number" && Number.isInteger(value) ? BigInt(value) : value;
  if (isList(value)) return fromList(schema, value);
  if (!isRecord(value)) return value as boolean | null;
  const source = { schema: schema.embedded ? asResource(schema) : schema, fields: value };
  const map = cel().celMap(new LazyFields(source.schema, value));
  sourceOfMap.set(map, source);
  return map;
}

function hasType({ type, intOrString, nullable }: Schema, value: unknown): boolean {
  if (value === null) return nullable === true || (!type && !intOrString);
  if (intOrString) return typeof value === "string" || isInt64(value);
  if (type === "integer") return isInt64(value);
  return !type || type === (isList(value) ? "array" : typeof value);
}

function fromString(format: string | undefined, value: string): CelInput {
  switch (format) {
    case "duration":
      return duration(parseDuration(value) ?? fail("a duration cannot be read"));
    case "date":
      return timestamp(`${value}T00:00:00Z`);
    case "date-time":
      return timestamp(/T[\d:.,]+$/.test(value) ? `${value}Z` : value || "1970-01-01T00:00:00Z");
    case "byte":
      // The server validates these as standard base64, but decodes them for rules as URL-safe base64.
      return /[+/]/.test(value)
        ? fail('rules cannot read base64 that has "+" or "/"')
        : Buffer.from(value, "base64");
    default:
      return value;
  }
}

function fromList(schema: Schema, values: readonly unknown[]): CelList {
  let items: CelInput[];
  try {
    items = values.map((item) => toCelValue(schema.items ?? {}, item));
  } catch (cause) {
    throw new Error("The server fails only if the rule reads this item.", { cause });
  }
  const list = cel().celList(items);
  if (schema.listType === "set" || schema.listType === "map") schemaOfList.set(list, schema);
  return list;
}

const escapes: Readonly<Record<string, string>> = { underscores: "__", dot: ".", dash: "-", slash: "/" };

/** Rules write `a-b` as `a__dash__b`, and a reserved word such as `namespace` as `__namespace__`. */
function unescapeName(name: string): string {
  return name.replace(/__([a-z]+)__/g, (_, word: string) => own(escapes, word) ?? word);
}

/** Converts a field when a rule reads it, so that a rule on the root does not cost the whole object. */
class LazyFields extends Map<string, CelInput> {
  readonly #schema: Schema;
  readonly #fields: Fields;

  constructor(schema: Schema, fields: Fields) {
    super();
    this.#schema = schema;
    this.#fields = fields;
  }

  override get size(): number {
    return presentKeys(this.#fields).length;
  }

  override get(name: string): CelInput | undefined {
    const key = keyOf(this.#schema, this.#fields, name);
    return key === undefined ? undefined : toCelValue(fieldSchema(this.#schema, key)!, this.#fields[key]);
  }

  override keys(): MapIterator<string> {
    return presentKeys(this.#fields).values();
  }

  override entries(): MapIterator<[string, CelInput]> {
    return [...this.keys()].map((key): [string, CelInput] => [key, this.get(key) ?? null]).values();
  }
}

/** The key that a rule means by `name`, if it is set. A null counts as unset in an object, but not in a map. */
function keyOf(schema: Schema, fields: Fields, name: unknown): string | undefined {
  if (typeof name !== "string") return undefined;
  const key = schema.properties && !own(schema.properties, name) ? unescapeName(name) : name;
  const value = own(fields, key);
  if (value === "" && schema === visibleMetadata) return undefined;
  const isSet = value !== undefined && (value !== null || !schema.properties);
  return isSet && fieldSchema(schema, key) ? key : undefined;
}
