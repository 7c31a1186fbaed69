import { canonicalJson, isRecord, own } from "../base/json.js";
import type { Schema } from "./schema.js";

/** Remembers one result for each schema node. Nodes are immutable and often shared, so this is safe and pays. */
export function perNode<T>(compute: (schema: Schema) => T): (schema: Schema) => T {
  const results = new WeakMap<Schema, T>();
  return (schema) => {
    let result = results.get(schema);
    if (result === undefined) results.set(schema, (result = compute(schema)));
    return result;
  };
}

/** The schema of a map's values, if the node is a map that has one. */
export function valuesSchema(schema: Schema): Schema | undefined {
  return typeof schema.additionalProperties === "object" ? schema.additionalProperties : undefined;
}

/** The schema of one key of an object or a map. */
export function fieldSchema(schema: Schema, key: string): Schema | undefined {
  return own(schema.properties, key) ?? valuesSchema(schema);
}

/** Whether null is a value of this field. Elsewhere it asks for removal, which a required field does not allow. */
export function storesNull(schema: Schema | undefined, key: string): boolean {
  const field = own(schema?.properties, key);
  return field?.nullable === true && field.default === undefined && schema?.required?.includes(key) === true;
}

/** The nodes directly below, each with its step: a property name, `[]` for items, `*` for map values. */
export function childNodes(schema: Schema): [step: string, node: Schema][] {
  const children = Object.entries(schema.properties ?? {});
  const values = valuesSchema(schema);
  if (values) children.push(["*", values]);
  if (schema.items) children.push(["[]", schema.items]);
  return children;
}

/** Makes a cached test of whether a node, or any below it, passes `test`. Walks use it to skip whole branches. */
export function anywhere(test: (schema: Schema) => boolean): (schema: Schema) => boolean {
  const found: (schema: Schema) => boolean = perNode(
    (schema) => test(schema) || childNodes(schema).some(([, child]) => found(child)),
  );
  return found;
}

/** What tells an item from the others in its list: its keys in a map list, else its whole value. */
export function itemIdentity(list: Schema, item: unknown): string {
  if (list.listType !== "map" || !isRecord(item)) return canonicalJson(item);
  return canonicalJson(list.listMapKeys?.map((key) => own(item, key)));
}

/** The keys that JSON would keep. */
export function presentKeys(object: Readonly<Record<string, unknown>>): string[] {
  return Object.keys(object).filter((key) => object[key] !== undefined);
}
