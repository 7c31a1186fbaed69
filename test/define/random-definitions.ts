import * as crd from "crdkit/crd";
import * as k8s from "crdkit/crd/k8s";
import { z } from "zod";
import type { Random } from "../conformance/random.js";

/** A definition as its source, so that a failure can be pasted, and values for it, most of which are valid. */
export interface Sample {
  readonly source: string;
  readonly value: () => unknown;
}

export const build = (source: string): z.ZodType =>
  new Function("z", "k8s", ...Object.keys(crd), `return ${source}`)(z, k8s, ...Object.values(crd));

const words = ["", "a", "ab", "abc", "Abc", "a/b", "a.b", "b-1", "é", "😀", "😀😀😀", "a\nb", "on", "12"];
const numbers = [0, 1, -1, 2, 3, 6, 10, -3, 0.5, -0.5, 1.5, 2.5, 2 ** 31, -(2 ** 31) - 1];
const times = [
  "2030-01-31T12:00:00Z",
  "2030-01-31T12:00:00.125Z",
  "2030-01-31T12:00:00+01:00",
  "2030-02-30T12:00:00Z",
  "2030-01-31t12:00:00z",
  "2030-01-31T12:00Z",
  "2030-01-31T24:00:00Z",
  "2030-01-31",
];
const uuids = [
  "3f2b8c1e-5a4d-4e6f-9b7a-0c1d2e3f4a5b",
  "3f2b8c1e-5a4d-0e6f-0b7a-0c1d2e3f4a5b",
  "3f2b8c1e5a4d4e6f9b7a0c1d2e3f4a5b",
];
const addresses = [
  "192.0.2.1",
  "192.0.2.01",
  "192.0.2.0/24",
  "2001:db8::1",
  "::ffff:192.0.2.1",
  "fe80::1%a",
  "1::2::3",
];
const secret = { name: "a", key: "b" };

const leaves: readonly (readonly [source: string, values: readonly unknown[]])[] = [
  ["z.boolean()", [true, false]],
  ['z.enum(["a", "on", "12"])', ["a", "on", "12", "b"]],
  ["z.literal([1, 2])", [1, 2, 3, 1.5]],
  ["z.literal(true)", [true, false]],
  ['z.union([z.literal("a"), z.enum(["ab", "abc"])])', words.slice(0, 5)],
  ['z.union([z.int().min(1), z.literal(["a.b", "on"])])', [0, 1, 1.5, "a.b", "a/b", "on"]],
  ["z.union([z.string().max(2), z.int().max(2)])", [2, 3, "ab", "abc", 0.5]],
  ["z.union([z.string(), z.null()])", ["a", null]],
  ['z.templateLiteral(["b-", z.int()])', ["b-1", "b-", "b-1.5"]],
  ["intOrString()", [1, "a", 0.5]],
  ["quantity()", [1, "500m", "2Gi", "1GB", 0.5]],
  ["duration()", ["90s", "1h30m", "1.5h", "1d", "3 days", ""]],
  ...[
    "timestamp()",
    "z.iso.datetime()",
    "z.iso.datetime({ offset: true })",
    "z.iso.datetime({ precision: 3 })",
    "z.iso.datetime({ local: true })",
    "z.iso.date()",
  ].map((source) => [source, times] as const),
  ...["z.uuid()", "z.guid()", 'format(z.string(), "uuid")'].map((source) => [source, uuids] as const),
  ...["z.ipv4()", "z.ipv6()", "z.cidrv4()", 'format(z.string(), "cidr")'].map(
    (source) => [source, addresses] as const,
  ),
  ["z.email()", ["a@example.com", "A <a@example.com>", "a@b"]],
  ...["z.base64()", 'format(z.string(), "byte")', "z.hex()"].map(
    (source) => [source, ["", "YQ==", "YQ", "ab12"]] as const,
  ),
  ['format(z.string(), "uri")', ["https://example.com/a", "/a", "a b"]],
  ["anyJson()", [1, "a", [{ a: 1 }], { a: null }]],
  ["freeForm()", [{}, { a: [1], b: null }, "a"]],
  ["freeForm(z.object({ a: z.int().default(1) }))", [{}, { b: { c: 1 } }, { a: "a" }]],
  ["anyResource()", [{ apiVersion: "v1", kind: "A", data: 1 }, { kind: "A" }]],
  [
    "k8s.ResourceRequirements",
    [{}, { limits: { cpu: 1, memory: "1Gi" } }, { limits: { memory: "1GB" } }, { limit: {} }],
  ],
  ["k8s.ContainerPort", [{ containerPort: 80 }, { containerPort: 80, protocol: "ICMP" }, {}]],
  [
    "k8s.EnvVar",
    [
      { name: "a", valueFrom: { secretKeyRef: secret } },
      { name: "a", value: 1 },
    ],
  ],
];

const unfit = [
  "z.any()",
  "z.date()",
  "z.url()",
  "z.bigint()",
  "z.tuple([z.string()])",
  "z.looseObject({})",
  "z.string().trim()",
  "z.coerce.number()",
  "z.string().refine(Boolean)",
  "z.string().transform(Number)",
  "z.string().regex(/(?!a)/)",
  "z.number().multipleOf(0.5)",
  "z.union([z.string(), z.boolean()])",
  'z.string().catch("a")',
];
const stringChecks = [
  ".min(1)",
  ".min(2)",
  ".max(2)",
  ".max(3)",
  ".length(1)",
  ".regex(/^[a-z]+$/)",
  ".regex(/^a/i)",
  ".regex(/^b$/m)",
  ".regex(/a\\/b|\\u00e9/)",
  ".regex(/^\\p{L}+$/u)",
  '.startsWith("a.")',
  '.endsWith("b")',
  '.includes("/")',
  ".lowercase()",
];
const numberChecks = [
  ".min(1)",
  ".gt(0)",
  ".max(6)",
  ".lt(6)",
  ".min(0.5)",
  ".gt(-0.5)",
  ".gt(0.5)",
  ".max(-0.5)",
  ".lt(1.5)",
  ".max(2.5)",
  ".min(-0.5)",
  ".multipleOf(2)",
  ".multipleOf(3)",
  ".int()",
  ".nonnegative()",
];
const fieldNames = ["a", "b", "namespace", "c-d", "e.f"];

export function randomDefinition(random: Random, depth = 3): Sample {
  const inner =
    depth === 0 || random.chance(0.25) ? leaf(random) : random.pick(containers)(random, depth - 1);
  const wrong = () => random.pick<unknown>(["a", 1, true, {}]);
  const sample = { ...inner, value: () => (random.chance(0.02) ? wrong() : inner.value()) };
  if (random.chance(0.9)) return sample;
  return { source: `${sample.source}.nullable()`, value: () => (random.chance(0.3) ? null : sample.value()) };
}

const some = <T>(random: Random, most: number, make: () => T) =>
  Array.from({ length: random.below(most + 1) }, make);

function leaf(random: Random): Sample {
  const checked = (base: string, checks: string[]) =>
    base + some(random, 2, () => random.pick(checks)).join("");
  const [source, values] = random.pick<() => readonly [string, readonly unknown[]]>([
    () => random.pick(leaves),
    () => random.pick(leaves),
    () => [checked("z.string()", stringChecks), words],
    () => [checked(random.pick(["z.number()", "z.int()", "z.int32()", "z.uint32()"]), numberChecks), numbers],
    () =>
      random.chance(0.2)
        ? [random.pick(unfit), words]
        : [`rule(${checked("z.string()", stringChecks)}, "self != 'ab'")`, words],
  ])();
  // Random values would seldom make a valid whole.
  const valid = values.filter((value) => build(source).safeParse(value).success);
  return {
    source,
    value: () => structuredClone(random.pick(valid.length > 0 && random.chance(0.75) ? valid : values)),
  };
}

function field(random: Random, depth: number): Sample {
  const { source, value } = randomDefinition(random, depth);
  const fallback = JSON.stringify(value());
  const presence = random.pick([
    "",
    "",
    ".optional()",
    ".optional()",
    `.default(${fallback})`,
    `.prefault(${fallback})`,
  ]);
  const wrapped = random.chance(0.05) ? `immutable(${source}${presence})` : source + presence;
  return { source: wrapped, value: () => (random.chance(presence ? 0.5 : 0.03) ? undefined : value()) };
}

function object(
  random: Random,
  depth: number,
  fixed: Record<string, Sample> = {},
  names = fieldNames,
): Sample {
  const fields = {
    ...Object.fromEntries(some(random, 3, () => [random.pick(names), field(random, depth)])),
    ...fixed,
  };
  const entries = Object.entries<Sample>(fields);
  return {
    source: `z.object({ ${entries.map(([name, { source }]) => `"${name}": ${source}`).join(", ")} })`,
    value: () => ({
      ...(random.chance(0.03) && { [random.pick(fieldNames)]: 1 }),
      ...Object.fromEntries(entries.map(([name, { value }]) => [name, value()])),
    }),
  };
}

function list(random: Random, item: Sample, wrap = (source: string) => source): Sample {
  const limit = random.pick(["", ".max(2)", ".min(1).max(9)", ".max(9)"]);
  return { source: wrap(`z.array(${item.source})${limit}`), value: () => some(random, 3, item.value) };
}

const containers: ((random: Random, depth: number) => Sample)[] = [
  object,
  object,
  (random, depth) => list(random, randomDefinition(random, depth)),
  (random, depth) => list(random, randomDefinition(random, depth), (source) => `listSet(${source})`),
  (random, depth) => {
    const key = {
      source: random.pick(["z.string()", 'z.string().default("a")']),
      value: () => random.pick([...words, undefined]),
    };
    return list(random, object(random, depth, { key }), (source) => `listMap(${source}, "key")`);
  },
  (random, depth) => {
    const { source, value } = randomDefinition(random, depth);
    const keys = random.pick([
      "z.string()",
      "z.string()",
      "z.string().max(2)",
      "z.string().regex(/^\\w+$/)",
      'z.enum(["a", "ab"])',
    ]);
    const map = `z.${random.pick(["record", "partialRecord"])}(${keys}, ${source})`;
    return {
      source: random.chance(0.5) ? `keyCount(${map}, { max: 2 })` : map,
      value: () =>
        Object.fromEntries(some(random, 3, () => [random.pick(["a", "ab", "a", "ab", "a/b"]), value()])),
    };
  },
  (random, depth) => {
    const shared = random.chance(0.5) ? { shared: field(random, 0) } : {};
    const variants = ["x", "y", "it's"].slice(random.below(2)).map((name, i) => {
      const source = `z.literal("${name}")${i === 0 && random.chance(0.3) ? `.default("${name}")` : ""}`;
      const type = { source, value: () => (random.chance(0.85) ? name : random.pick(["x", "y", undefined])) };
      const count = { source: "z.int()", value: () => random.below(4) };
      const own = fieldNames.slice(2 * i, 2 * i + 2);
      if (random.chance(0.7)) return object(random, depth, { type, ...shared }, own);
      const ruled = object(random, depth, { type, ...shared, count }, own);
      return { ...ruled, source: `rule(${ruled.source}, "self.count != ${i}")` };
    });
    return {
      source: `z.discriminatedUnion("type", [${variants.map(({ source }) => source).join(", ")}])`,
      value: () => random.pick(variants).value(),
    };
  },
];
