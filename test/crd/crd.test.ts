import { describe, expect, test } from "vitest";
import { validateObject } from "../../src/schema/validate.js";
import {
  crd,
  crdWithSpec,
  folder,
  lineOf,
  notices,
  object,
  readDefinitions,
  refusal,
  version,
  yaml,
} from "../read/support.js";

const read = (text: string, notify?) => readDefinitions([folder().write("crd.yaml", text)], notify);
const specOf = async (schema: string) => (await read(crdWithSpec(schema)))[0].schema.properties.spec;

/** Tells whether the server would take a Widget with some spec. */
async function acceptor(schema: string) {
  const [definition] = await read(crdWithSpec(schema));
  const widget = { apiVersion: "example.com/v1", kind: "Widget", metadata: { name: "a" } };
  return (spec: unknown) => validateObject(definition, { ...widget, spec }).length === 0;
}

test("a version gives its names, scope, subresource and deprecation", async () => {
  const versions = [
    version("v1", object({}), {
      subresources: { status: {} },
      deprecated: true,
      deprecationWarning: "Use v2",
    }),
  ];
  expect(await read(yaml(crd({ scope: "Cluster", versions })))).toEqual([
    {
      apiVersion: "example.com/v1",
      kind: "Widget",
      plural: "widgets",
      namespaced: false,
      statusSubresource: true,
      deprecated: "Use v2",
      schema: object({}),
    },
  ]);
});

describe("versions", () => {
  const [a, b] = [object({ a: { type: "string" } }), object({ b: { type: "string" } })];

  test("each served one keeps its own schema, in one document or two", async () => {
    const first = crd({
      versions: [version("v1", a), version("v1alpha1", a, { served: false }), version("v2", b)],
    });
    const definitions = await read(yaml(first, crd({ versions: [version("v1", a), version("v3", b)] })));
    expect(definitions.map(({ apiVersion, schema }) => [apiVersion, schema])).toEqual([
      ["example.com/v1", a],
      ["example.com/v2", b],
      ["example.com/v3", b],
    ]);
  });

  test("two that share a name and differ are refused, with both places", async () => {
    const error = await refusal(read(yaml(crd({ schema: a }), crd({ schema: b }))));
    expect(error.message).toMatch(/crd.yaml:\d+: widgets.example.com v1 differs .* at .*crd.yaml:12/);
  });
});

describe("schemas keep their meaning", () => {
  test("enums have exactly their values", async () => {
    expect((await specOf("{ type: integer, enum: [301, 302] }")).enum).toEqual([301, 302]);
    expect((await specOf("type: string\nenum:\n- '!='\n- =\n- =~")).enum).toEqual(["!=", "=", "=~"]);
  });

  test("anchors and merges are written out", async () => {
    const { properties } = await specOf(
      "type: object\nproperties:\n  a: &a { type: string }\n  b: { <<: *a, default: 2020-01-01 }",
    );
    expect(properties).toEqual({ a: { type: "string" }, b: { type: "string", default: "2020-01-01" } });
  });

  test("oneOf beside properties is enforced after defaults", async () => {
    const accepts = await acceptor(`type: object
properties: { a: { type: string, default: x }, b: { type: string } }
oneOf: [{ required: [a] }, { required: [b] }]`);
    expect([{}, { a: "y" }, { b: "y" }].map(accepts)).toEqual([true, true, false]);
  });

  test.each([
    ["(?i)^a$", "A", "b"],
    ["^[[:alpha:]]$", "x", ":"],
    ["a\\z", "ba", "az"],
  ])("the pattern %s is RE2", async (pattern, good, bad) => {
    expect([good, bad].map(await acceptor(`{ type: string, pattern: '${pattern}' }`))).toEqual([true, false]);
  });

  test("a 64-bit maximum becomes the nearest number", async () => {
    expect((await specOf("{ type: integer, maximum: 9223372036854775807 }")).maximum).toBe(2 ** 63);
  });

  test("braces in a description are text", async () => {
    expect((await specOf("type: string\ndescription: |-\n  {{ .Name }}")).description).toBe("{{ .Name }}");
  });

  test("a rule keeps only the fields that the server would, with a notice for a misspelt one", async () => {
    const { lines, notify } = notices();
    const schema =
      "type: string\nx-kubernetes-validations:\n- { rule: self == 'a', mesage: b, reason: null }";
    const [definition] = await read(crdWithSpec(schema), notify);
    expect(definition.schema.properties.spec.rules).toEqual([{ rule: "self == 'a'" }]);
    expect(lines).toEqual([expect.stringMatching(/:18: .*mesage is not .*did you mean "message"/)]);
  });

  test("a misspelt keyword and an unquoted enum value get a notice", async () => {
    const { lines, notify } = notices();
    await read(crdWithSpec("type: string\nmaxLenght: 3\nenum: [on, auto]"), notify);
    expect(lines).toEqual([
      expect.stringMatching(/:18: .*quote it/),
      expect.stringMatching(/:17: .*maxLenght is not .*did you mean "maxLength"/),
    ]);
  });
});

test.each([
  ["subresources:", "subresource:", 'did you mean "subresources"?'],
  ["status: {}", "Status: {}", 'did you mean "status"?'],
  ["status: {}", "status: null", "write `status: {}`"],
  ["unknown-fields", "unknown-field", 'did you mean "x-kubernetes-preserve-unknown-fields"?'],
])("%j written as %j, which the server would ignore, gets a notice", async (good, bad, fix) => {
  const schema = object({}, { "x-kubernetes-preserve-unknown-fields": true, "x-display-name": "Widget" });
  const versions = [version("v1", schema, { subresources: { status: {} } })];
  const text = yaml(crd({ versions })).replace(good, bad);
  const { lines, notify } = notices();
  await read(text, notify);
  expect(lines).toEqual([expect.stringContaining(fix)]);
  expect(lines[0]).toContain(`crd.yaml:${lineOf(text, bad)}:`);
});

test("a misspelt openAPIV3Schema is not taken for a stub", async () => {
  const error = await refusal(read(yaml(crd()).replace("openAPIV3Schema", "openApiV3Schema")));
  expect(error.reason).toContain("schema.openAPIV3Schema is missing");
});

test.each([
  [
    "type: array\nitems: { type: string }\nproperties: { a: { type: string } }",
    "properties: { a",
    ".properties belongs to type object",
  ],
  ["type: object\nproperties:\n  a: { description: x }", "a: {", ".properties.a has no type"],
  ["type: object\nproperties:\n  a: string", "a: string", ".properties.a must be a schema"],
  ["type: array", "  spec:", " is an array without items"],
  ["type: string\nenum: ''", "enum", ".enum must be a list"],
  [
    "type: string\nx-kubernetes-validations:\n- { rule: a, reason: 1 }",
    "reason",
    ".x-kubernetes-validations[0].reason must be text",
  ],
  ["type: int", "type: int", ".type must be one of"],
  ["type: object\nrequired: true", "required", ".required must be a list"],
  ["type: string\nmaxLength: '3'", "maxLength", ".maxLength must be a whole number"],
  ["type: string\npattern: (?=a)", "pattern", ".pattern must be a valid RE2"],
  ["$ref: '#/a'", "$ref", ".$ref is not allowed"],
  ["type: object\nx-kubernetes-validations: [self.a]", "x-kub", ".x-kubernetes-validations must be a list"],
])("the schema %j is refused with its line and path", async (schema, fragment, cause) => {
  const text = crdWithSpec(schema);
  const error = await refusal(read(text));
  expect(error.line).toBe(lineOf(text, fragment));
  expect(error.reason).toContain(`spec.versions[0].schema.openAPIV3Schema.properties.spec${cause}`);
});

test.each([
  ["group: example.com", "group: ../../etc", "spec.group must be"],
  [
    "kind: CustomResourceDefinition",
    "kind: CustomResourceDefiniton",
    "kind must be CustomResourceDefinition",
  ],
  ["kind: Widget", "kind: ../Widget", "spec.names.kind must be"],
  ["name: v1", "name: v1/../..", "spec.versions[0].name must be"],
  ["scope: Namespaced", "scope: namespaced", "spec.scope must be Namespaced or Cluster"],
  ["group: example.com", "group: '{{ .Values.group }}'", "helm template"],
  ["k8s.io/v1", "k8s.io/v1beta1", "is apiextensions.k8s.io/v1beta1"],
])("%j written as %j is refused", async (good, bad, cause) => {
  const text = yaml(crd()).replace(good, bad);
  expect(await refusal(read(text))).toMatchObject({
    line: lineOf(text, bad),
    reason: expect.stringContaining(cause),
  });
});

test("a file that was cut short in its schema is refused", async () => {
  const text = yaml(crd());
  expect((await refusal(read(text.slice(0, text.indexOf("      served"))))).reason).toContain(
    "served must be",
  );
});

describe("a kustomize patch", () => {
  const patch = yaml({ ...crd(), spec: { conversion: { strategy: "Webhook" } } });

  test("is skipped in a folder, with a notice", async () => {
    const { lines, notify } = notices();
    const dir = folder({ "bases/widgets.yaml": yaml(crd()), "patches/webhook.yaml": patch });
    expect(await readDefinitions([dir.path()], notify)).toHaveLength(1);
    expect(lines).toEqual([expect.stringMatching(/webhook.yaml:1: skipped: this CRD has no spec.names/)]);
  });

  test("is an error when it is named alone", async () => {
    expect((await refusal(read(patch))).reason).toContain("kustomize");
  });
});
