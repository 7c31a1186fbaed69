import { isList, isRecord, setOwn } from "../../src/base/json.js";
import { fieldSchema } from "../../src/schema/nodes.js";
import type { Schema } from "../../src/schema/schema.js";
import { generate } from "./generate.js";
import type { Fields } from "./mutate.js";
import type { Random } from "./random.js";
import { nudge } from "./strings.js";

interface Site {
  readonly schema: Schema;
  readonly parent: Fields;
  readonly key: string;
}

function sitesIn(schema: Schema, parent: Fields): Site[] {
  return Object.entries(parent).flatMap(([key, value]) => {
    const node = (isList(parent) ? schema.items : fieldSchema(schema, key)) ?? {};
    return [{ schema: node, parent, key }, ...(isRecord(value) || isList(value) ? sitesIn(node, value) : [])];
  });
}

/** Every value that stands under each field name, in all the manifests. */
export function valuesByField(objects: readonly Fields[]): Map<string, unknown[]> {
  const values = new Map<string, unknown[]>();
  for (const { parent, key } of objects.flatMap((object) => sitesIn({}, object))) {
    if (!values.has(key)) values.set(key, []);
    values.get(key)!.push(parent[key]);
  }
  return values;
}

/**
 * Makes one edit of the kind that people make: they drop, repeat, mistype, or paste from another manifest. It
 * keeps to the schema's types, and knows nothing of what any field means.
 */
export function slip(schema: Schema, object: Fields, others: Map<string, unknown[]>, random: Random): void {
  const sites = sitesIn(schema, object).filter(
    ({ parent, key }) => parent !== object || !/^(apiVersion|kind)$/.test(key),
  );
  const { schema: node, parent, key } = random.pick(sites);
  const value = parent[key];
  const mistype = (text: string): string =>
    random.pick([
      ...[
        nudge(text, random),
        text.toUpperCase(),
        text.toLowerCase(),
        text.slice(1),
        text.slice(0, -1),
        text.repeat(12),
      ],
      ...[text + random.pick([..."-_.:/ %Bs"]), random.pick(["/", "../", "1", "-", "*."]) + text],
      ...[
        text.replace(/\W/, random.pick([..."_ ./"])),
        text.replace(/\d+/, random.pick(["0", "-1", "99", "1.5"])),
      ],
    ]);
  const pasted = (field: string, of: Schema = {}): unknown => {
    const fitting = (others.get(field) ?? []).filter(
      (one) => isList(one) === (of.type === "array") && isRecord(one) === (of.type === "object"),
    );
    return fitting.length > 0 && !of.enum ? random.pick(fitting) : generate(of, random, 4);
  };

  const edits: (() => unknown)[] = [() => undefined, () => pasted(key, node)];
  if (typeof value === "string") {
    const neighbours = sites.map((site) => site.parent[site.key]).filter((one) => typeof one === "string");
    edits.push(
      () => mistype(value),
      () => mistype(value),
      () => mistype(value),
      () => "",
      () => random.pick(neighbours),
    );
  } else if (typeof value === "number") {
    const other = () => random.pick([0, -1, -value, value + 1, value * 10, value * 1000, 644, 65536]);
    edits.push(other, other, other);
  } else if (typeof value === "boolean") edits.push(() => !value);
  else if (isList(value))
    edits.push(
      () => [],
      () => [...value, random.pick(value)],
      () => [value, pasted(key, node) ?? []].flat(),
    );
  else if (isRecord(value)) {
    const field = random.pick(Object.keys(node.properties ?? {}));
    const renamed = random.pick(Object.keys(value));
    const grown = () =>
      field
        ? { ...value, [field]: pasted(field, node.properties![field]) }
        : Object.fromEntries(
            Object.entries(value).map(([name, one]) => [name === renamed ? mistype(name) : name, one]),
          );
    edits.push(() => ({}), grown, grown, grown);
  }

  const next = structuredClone(random.pick(edits)());
  if (next !== undefined) setOwn(parent, key, next);
  else if (Array.isArray(parent)) parent.splice(Number(key), 1);
  else delete parent[key];
}
