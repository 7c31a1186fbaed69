import { isList, isRecord, setOwn } from "../../src/base/json.js";
import { fieldSchema } from "../../src/schema/nodes.js";
import type { Schema } from "../../src/schema/schema.js";
import { anyValues, generate, literalsIn } from "./generate.js";
import type { Random } from "./random.js";
import { formatStrings, nudge, oddStrings } from "./strings.js";

export type Fields = Record<string, any>;

/** A place in a value that can be changed. */
interface Site {
  readonly schema: Schema;
  readonly parent: Fields;
  readonly key: string;
  /** The strings in the rules around it. */
  readonly literals: readonly string[];
}

function sitesIn(site: Site): Site[] {
  const { schema, parent, key } = site;
  const value = parent[key];
  const literals = [...site.literals, ...literalsIn(schema)];
  const children = (isRecord(value) || isList(value) ? Object.keys(value) : []).flatMap((child) => {
    const node = (isList(value) ? schema.items : fieldSchema(schema, child)) ?? {};
    return sitesIn({ schema: node, parent: value, key: child, literals });
  });
  return [{ ...site, literals }, ...children];
}

/** Changes one place under one of the object's `keys`, with no regard to whether it stays valid. */
export function mutate(schema: Schema, object: Fields, keys: readonly string[], random: Random): void {
  const sites = keys.flatMap((key) =>
    sitesIn({ schema: fieldSchema(schema, key) ?? {}, parent: object, key, literals: literalsIn(schema) }),
  );
  if (sites.length === 0) return;
  const constrained = sites.filter(({ schema }) =>
    Object.keys(schema).some((key) => !/^(type|description)$/.test(key)),
  );
  const site = random.pick(constrained.length > 0 && random.chance(0.6) ? constrained : sites);
  const next = structuredClone(random.pick(replacements(site, random))());
  if (next !== undefined) setOwn(site.parent, site.key, next);
  else if (Array.isArray(site.parent)) site.parent.splice(Number(site.key), 1);
  else delete site.parent[site.key];
}

function replacements({ schema, parent, key, literals }: Site, random: Random): (() => unknown)[] {
  const value = parent[key];
  const fresh = () => generate(schema, random);
  const general = [fresh, fresh, () => undefined, () => null, () => random.pick(anyValues)];
  const around = (...limits: (number | undefined)[]) =>
    (random.pick(limits.filter((limit) => limit !== undefined)) ?? 1) + random.pick([-1, 0, 1]);
  const size = (min?: number, max?: number) => Math.max(0, Math.min(around(min, max), 5000));

  if (typeof value === "string") {
    return [
      ...general,
      () => nudge(value, random),
      () => random.pick(formatStrings[schema.format ?? ""] ?? oddStrings),
      () => random.pick(oddStrings),
      () => random.pick([...literals, ""]),
      () => random.pick(["a", "😀"]).repeat(size(schema.minLength, schema.maxLength)),
    ];
  }
  if (typeof value === "number") {
    const edge = () => around(schema.minimum, schema.maximum);
    return [
      ...general,
      edge,
      edge,
      () => value + 0.5,
      () => random.pick([0, -1, 2 ** 31, 2 ** 53, 2 ** 63, 1e21, String(value)]),
    ];
  }
  if (isList(value)) {
    const item = () => generate(schema.items ?? {}, random, 4);
    return [
      ...general,
      () => [...value, item()],
      () => [...value, ...structuredClone(value.slice(0, 1))],
      () => value.toReversed(),
      () => Array.from({ length: Math.min(size(schema.minItems, schema.maxItems), 70) }, item),
    ];
  }
  if (isRecord(value)) {
    const withField = () => {
      const name = random.pick(Object.keys(schema.properties ?? {})) ?? random.pick(oddStrings);
      return { ...value, [name]: generate(fieldSchema(schema, name) ?? {}, random) };
    };
    return [
      ...general,
      withField,
      withField,
      withField,
      withField,
      () => ({ ...value, extra: random.pick(anyValues) }),
    ];
  }
  return general;
}

/** Changes what a client may set in the metadata, but not the name. */
export function mutateMetadata({ metadata }: Fields, random: Random): void {
  const text = () => (random.chance(0.5) ? "example.com/tier" : random.pick(oddStrings));
  const owner = () => ({
    apiVersion: random.pick(["v1", "apps/v1", "a/b/c", "apps/"]),
    kind: "Pod",
    name: "owner",
    uid: random.pick(["1", "2", ""]),
    controller: random.chance(0.5),
  });
  const changes = [
    () => ({ labels: { [text()]: random.pick(["web", null, 1, text()]) } }),
    () => ({ annotations: { [text()]: random.pick([text(), null, true]) } }),
    () => ({ finalizers: [text()] }),
    () => ({ ownerReferences: [owner(), owner()].slice(random.below(2)) }),
    () => ({ generateName: text() }),
    () => ({ [random.pick(["label", "labels", "finalizers"])]: structuredClone(random.pick(anyValues)) }),
  ];
  Object.assign(metadata, random.pick(changes)());
}
