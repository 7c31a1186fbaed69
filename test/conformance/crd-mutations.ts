import { isRecord } from "../../src/base/json.js";
import type { Fields } from "./mutate.js";
import type { Random } from "./random.js";
import { alteredRule, randomRule } from "./random-rules.js";

const rules = "x-kubernetes-validations";
const intOrString = [{ type: "integer" }, { type: "string" }];
const sizes = [0, 1, 10, 1000, 100_000, 10_000_000, -1, 1.5];

/** Values to try for each keyword of a schema. `names` are fields that the node or its items have. */
function schemaValues(names: string[]): Record<string, unknown[]> {
  const [name = "a", other = "b"] = names;
  const branches = [
    { required: [name] },
    { properties: { [name]: { minLength: 1 } } },
    { properties: { missing: {} } },
    { properties: { metadata: {} } },
    { items: { maxLength: 3 } },
    { type: "string" },
    { description: "Text." },
    { nullable: false },
    { default: 1 },
    { additionalProperties: false },
    { additionalProperties: true },
    { anyOf: intOrString },
    { [rules]: [{ rule: "true" }] },
    { pattern: "(?=a)" },
  ];
  const lists = [...branches.map((branch) => [branch]), intOrString, intOrString.toReversed(), []];
  return {
    type: ["object", "array", "string", "integer", "number", "boolean", "", "null", ["string"]],
    format: ["date-time", "date", "duration", "byte", "int32", "uuid", "invented", 1],
    default: ["", "a", 0, 1.5, -1, true, {}, [], [{}], ["a"], { [name]: "a" }, { unknown: 1 }, null],
    enum: [["a"], [1], [], [null], "a"],
    required: [[name], [other, "missing"], [], name],
    pattern: ["^a", "(", "(?!a)", "\\1", "[[:alpha:]]", "a{1001}", "(?<n>a)", ""],
    properties: [{}, { a: { type: "string" } }, { a: {} }, { kind: { type: "integer" } }],
    additionalProperties: [true, false, {}, { type: "string" }, { type: "string", default: 1 }],
    items: [{ type: "string" }, {}, [{ type: "string" }], { type: "object", nullable: true }],
    description: ["Text.", 1],
    title: ["Text"],
    id: ["a", ""],
    $schema: ["a"],
    $ref: ["#/a"],
    definitions: [{}, { a: { type: "string" } }],
    not: branches,
    ...Object.fromEntries(["allOf", "anyOf", "oneOf"].map((keyword) => [keyword, lists])),
    ...Object.fromEntries(
      [
        "maxItems",
        "maxLength",
        "maxProperties",
        "minItems",
        "minLength",
        "minProperties",
        "minimum",
        "maximum",
        "multipleOf",
      ].map((keyword) => [keyword, sizes]),
    ),
    ...Object.fromEntries(
      [
        "nullable",
        "uniqueItems",
        "exclusiveMinimum",
        "x-kubernetes-int-or-string",
        "x-kubernetes-preserve-unknown-fields",
        "x-kubernetes-embedded-resource",
      ].map((keyword) => [keyword, [true, true, false, "true"]]),
    ),
    "x-kubernetes-list-type": ["atomic", "set", "map", "bag"],
    "x-kubernetes-list-map-keys": [[name], [name, other], [name, name], ["missing"], []],
    "x-kubernetes-map-type": ["atomic", "granular", "map"],
  };
}

const ruleValues: Record<string, unknown[]> = {
  message: ["", " ", "two\nlines", "ends in a line break\n"],
  messageExpression: ["'a'", "1", "' ' + string(self)", "'%s'.format([self])", "'a' + self", " "],
  reason: ["FieldValueForbidden", "Other", ""],
  fieldPath: [".name", ".spec", "['name']", ".missing", "name", ".a[0]"],
  optionalOldSelf: [true, false],
};

const service = { name: "a", namespace: "b" };
const hooks = [
  { service },
  { service: { ...service, path: "/a/b/", port: 8443 } },
  { service: { ...service, path: "a" } },
  { service: { ...service, path: "/A" } },
  { service: { ...service, port: 0 } },
  { service: { name: "a" } },
  { service, caBundle: "!" },
  { service, url: "https://a.example" },
  ...["https://a.example/b", "http://a.example", "https://a.example?b", "https://u@a.example", "a"].map(
    (url) => ({ url }),
  ),
  {},
];
const names = ["a", "A", "a-b", "1a", "a.b", "", "a".repeat(60), "a".repeat(64), 1];
const jsonPaths = [".spec.replicas", ".status.replicas", ".metadata.name", ".spec", ".kind", "spec.a", ""];

/** Values to try at paths outside the schema. `@` is the version. */
const outerValues: Record<string, unknown[]> = {
  "metadata.name": ["other.example.com"],
  "metadata.labels": [{ a: "b" }, { a: "b c" }, { "a b": "c" }, { a: 1 }],
  "metadata.namespace": ["a"],
  "metadata.annotations": ["unapproved", "yes", "https://a.example/1"].map((note) => ({
    "api-approved.kubernetes.io": note,
  })),
  "spec.scope": ["Cluster", "Namespaced", "namespaced"],
  "spec.preserveUnknownFields": [true, false],
  ...Object.fromEntries(["kind", "listKind", "singular"].map((field) => [`spec.names.${field}`, names])),
  ...Object.fromEntries(
    ["shortNames", "categories"].map((field) => [`spec.names.${field}`, names.map((name) => [name])]),
  ),
  "spec.conversion": [
    {},
    { strategy: "None" },
    { strategy: "None", webhook: { conversionReviewVersions: ["v1"] } },
    { strategy: "Webhook" },
    ...hooks.map((clientConfig) => ({
      strategy: "Webhook",
      webhook: { clientConfig, conversionReviewVersions: ["v1"] },
    })),
    ...[[], ["v2"], ["v1", "v1"], ["v2", "v1beta1"]].map((conversionReviewVersions) => ({
      strategy: "Webhook",
      webhook: { clientConfig: { service }, conversionReviewVersions },
    })),
  ],
  "@.name": names,
  "@.served": [false, "yes"],
  "@.storage": [false],
  "@.deprecated": [true],
  "@.deprecationWarning": ["Use v2.", "", "a\tb", "é".repeat(129)],
  "@.schema": [{}],
  "@.subresources": [
    { status: {} },
    { status: true },
    ...jsonPaths.flatMap((path) => [
      { scale: { specReplicasPath: path, statusReplicasPath: ".status.replicas" } },
      {
        scale: {
          specReplicasPath: ".spec.replicas",
          statusReplicasPath: ".status.a",
          labelSelectorPath: path,
        },
      },
    ]),
  ],
  "@.additionalPrinterColumns": [
    ...jsonPaths.map((jsonPath) => ({ jsonPath })),
    ...[{ type: "array" }, { format: "uuid" }, { format: "byte" }, { name: "" }, { priority: "1" }],
  ].map((change) => [{ name: "A", type: "string", jsonPath: ".a", ...change }]),
  "@.selectableFields": jsonPaths.flatMap((jsonPath) => [[{ jsonPath }], [{ jsonPath }, { jsonPath }]]),
};

export function nodesOf(node: unknown): Fields[] {
  if (!isRecord(node)) return [];
  const children = [...Object.values(node.properties ?? {}), node.items, node.additionalProperties];
  return [node, ...children.flatMap(nodesOf)];
}

/** Changes one thing in a CRD, with no regard to whether it stays installable. Says what. */
export function mutateCrd(crd: Fields, random: Random): string {
  const version = random.pick<Fields>(crd.spec.versions ?? [{}]);
  const nodes = nodesOf(version.schema?.openAPIV3Schema);
  const ruled = nodes.filter((node) => node[rules]?.length);
  const pickNode = () => random.pick(random.chance(0.15) ? nodes.slice(0, 5) : nodes);
  const change = (target: Fields, key: string, values: readonly unknown[]) => {
    if (key in target && random.chance(0.3)) delete target[key];
    else target[key] = structuredClone(random.pick(values));
    return `${key}: ${JSON.stringify(target[key])}`;
  };

  const kind = nodes.length === 0 ? 0 : random.below(ruled.length > 0 ? 10 : 7);
  if (kind === 0) {
    const [path, values] = random.pick(Object.entries(outerValues));
    const steps = path.split(".");
    const parent = steps.slice(0, -1).reduce((at, step) => (step === "@" ? version : at[step]), crd);
    return change(parent, steps.at(-1)!, values);
  }
  if (kind <= 4) {
    const node = pickNode();
    const values = schemaValues(Object.keys(node.properties ?? node.items?.properties ?? {}));
    const present = Object.keys(node).filter((keyword) => keyword in values);
    const keyword = random.pick(present.length > 0 && random.chance(0.3) ? present : Object.keys(values));
    return change(node, keyword, values[keyword]!);
  }
  if (kind <= 6) {
    const node = pickNode();
    return change(node, rules, [[{ rule: randomRule(node, random) }]]);
  }
  const node = random.pick(ruled);
  const rule = random.pick<Fields>(node[rules]);
  if (kind === 7) return change(rule, "rule", [alteredRule(rule.rule ?? "", random)]);
  if (kind === 8) return change(rule, ...random.pick(Object.entries(ruleValues)));
  const limits = nodes
    .filter((other) => nodesOf(node).includes(other) || nodesOf(other).includes(node))
    .flatMap((other) =>
      Object.keys(other).flatMap((key) => (/^max[A-Z]/.test(key) ? [[other, key] as const] : [])),
    );
  const [limited, keyword] = limits.length > 0 ? random.pick(limits) : [node, "maxItems"];
  return change(
    limited,
    keyword,
    [2, 10, 100, 10_000].map((factor) => factor * (limited[keyword] ?? 1)),
  );
}
