import { isList, isRecord } from "../../src/base/json.js";
import type { KindDefinition } from "../../src/crd/crd.js";
import type { Schema } from "../../src/schema/schema.js";
import { pascalCase } from "../model/names.js";
import type { Bulk, Constant } from "./bulk.js";

const lineWidth = 110;

/** One distinct schema. `value` holds Nodes where the schema has subschemas. */
class Node {
  uses = 0;
  constant: string | undefined;

  constructor(
    readonly id: number,
    readonly value: Readonly<Record<string, unknown>>,
    /** The field where it was first seen. */
    readonly field: string,
  ) {}

  toJSON(): number[] {
    return [this.id];
  }
}

/** The statements that declare `descriptor`: schema data without descriptions, each repeated part once. */
export function writeDescriptor(definition: KindDefinition, bulk: Bulk): string[] {
  const { deprecated, taggedUnions, schema, ...descriptor } = definition;
  const nodes = new Map<string, Node>();
  const root = intern(schema, "", nodes);

  const shared: Constant[] = [];
  const counts = new Map<string, number>();
  for (const node of nodes.values()) {
    if (node.uses < 2) continue;
    const source = layOut(node.value, "", 40);
    if (source.length < 60) continue;
    const stem = pascalCase(node.field).replace(/^\d+/, "") || "Shared";
    const name = `${stem.charAt(0).toLowerCase()}${stem.slice(1)}Schema`;
    counts.set(name, (counts.get(name) ?? 0) + 1);
    node.constant = counts.get(name) === 1 ? name : `${name}${counts.get(name)}`;
    shared.push({ name: node.constant, type: "Schema", source });
  }
  const { apiVersion, kind, plural, namespaced, ...rest } = descriptor;
  const value = { apiVersion, kind, plural, namespaced, ...Object.fromEntries(sorted(rest)), schema: root };
  const source = layOut(value, "", lineWidth);
  return [...bulk.constants(shared), bulk.constant({ name: "descriptor", type: "Descriptor", source })];
}

/** Children come before their parents in `nodes`, which is the order that constants need. */
function intern(schema: Schema, field: string, nodes: Map<string, Node>): Node {
  const children: Node[] = [];
  const child = (subschema: Schema, name = field): Node => {
    children.push(intern(subschema, name, nodes));
    return children.at(-1)!;
  };
  const { description, ...keywords } = schema;
  const value: Record<string, unknown> = keywords;
  if (schema.properties) {
    const properties = sorted(schema.properties).map(([name, one]) => [name, child(one, name)]);
    value.properties = Object.fromEntries(properties);
  }
  for (const keyword of ["additionalProperties", "items", "not"] as const) {
    const subschema = schema[keyword];
    if (typeof subschema === "object") value[keyword] = child(subschema);
  }
  for (const keyword of ["allOf", "anyOf", "oneOf"] as const) {
    if (schema[keyword]) value[keyword] = schema[keyword].map((subschema) => child(subschema));
  }

  const key = JSON.stringify(value);
  let node = nodes.get(key);
  if (!node) {
    nodes.set(key, (node = new Node(nodes.size, value, field)));
    for (const one of children) one.uses++;
  }
  return node;
}

/** Source for a value: on one line if it fits after `used` columns, and otherwise a member a line. */
function layOut(value: unknown, indent: string, used: number): string {
  if (value instanceof Node) return value.constant ?? layOut(value.value, indent, used);
  if (!isList(value) && !isRecord(value)) return typeof value === "number" ? number(value) : text(value);

  const inner = `${indent}  `;
  const members = isList(value)
    ? value.map((item) => layOut(item, inner, inner.length))
    : Object.entries(value)
        .filter(([, member]) => member !== undefined)
        .map(([key, member]) => property(key, member, inner));
  const [open, close, padding] = isList(value) ? ["[", "]", ""] : ["{", "}", " "];
  if (members.length === 0) return open + close;

  const width = members.reduce((sum, member) => sum + member.length + 2, used + 3);
  if (width <= lineWidth && !members.some((member) => member.includes("\n"))) {
    return open + padding + members.join(", ") + padding + close;
  }
  return `${open}\n${inner}${members.join(`,\n${inner}`)},\n${indent}${close}`;
}

function property(key: string, value: unknown, indent: string): string {
  // The compiler would expect `constructor` and its like to hold what they do in every object.
  const hint = value instanceof Node && key in Object.prototype ? ' satisfies Descriptor["schema"]' : "";
  return `${keyOf(key)}: ${layOut(value, indent, indent.length + key.length + 2)}${hint}`;
}

/** Only a computed `__proto__` makes a property of that name. */
function keyOf(key: string): string {
  if (key === "__proto__") return '["__proto__"]';
  return /^[A-Za-z_$][\w$]*$/.test(key) ? key : text(key);
}

/** A bound such as 2^63 - 1 is already rounded; with an exponent it does not claim to be exact. */
function number(value: number): string {
  return Math.abs(value) > Number.MAX_SAFE_INTEGER ? value.toExponential() : String(value);
}

function text(value: unknown): string {
  return JSON.stringify(value).replace(
    /[\u2028\u2029\p{Bidi_Control}]/gu,
    (character) => `\\u${character.charCodeAt(0).toString(16).padStart(4, "0")}`,
  );
}

function sorted<T>(record: Readonly<Record<string, T>>): [string, T][] {
  return Object.entries(record).sort(([a], [b]) => (a < b ? -1 : 1));
}
