import { readFileSync } from "node:fs";
import {
  anyJson,
  conditions,
  defineCrd,
  embed,
  format,
  freeForm,
  immutable,
  keyCount,
  listMap,
  listSet,
  rule,
} from "crdkit/crd";
import * as k8s from "crdkit/crd/k8s";
import { ConfigMap, Deployment } from "crdkit/k8s";
import { describe, expect, test } from "vitest";
import { z } from "zod";
import { WebApp } from "../../generated/web.example.com/v1/WebApp.js";
import { backup, schemaOf, widget } from "./support.js";

const text = z.string();
const tagged = (a: object, b: object = {}) =>
  z.discriminatedUnion("type", [
    z.object({ type: z.literal("a"), ...a }),
    z.object({ type: z.literal("b"), ...b }),
  ]);

test("fields keep the order in which they were written, and keywords have one of their own", () => {
  const { properties } = schemaOf(z.object({ b: text.max(2).min(1).describe("B."), a: text }));
  expect(Object.keys(properties)).toEqual(["b", "a"]);
  expect(Object.keys(properties.b)).toEqual(["description", "type", "minLength", "maxLength"]);
});

test("a tagged union is spelled as version 1 of the mark promises", () => {
  const stored = JSON.parse(readFileSync(new URL("fixtures/tagged-unions-v1.json", import.meta.url), "utf8"));
  expect(widget({ spec: z.object({ backup }) }).metadata.annotations).toEqual(stored.metadata.annotations);
  expect(schemaOf(backup)).toEqual(
    stored.spec.versions[0].schema.openAPIV3Schema.properties.spec.properties.backup,
  );
  expect(widget({ spec: z.object({}) }).metadata.annotations).toBeUndefined();
});

describe("a field", () => {
  test.each([
    [
      text
        .regex(/^a\/\u00e9$/i)
        .min(1)
        .min(2),
      { type: "string", pattern: "(?i)^a/\\x{00e9}$", minLength: 2 },
    ],
    [text.startsWith("a.").endsWith("b"), { type: "string", pattern: "^a\\.", allOf: [{ pattern: "b$" }] }],
    [z.int().gt(0.5).lt(9), { type: "integer", minimum: 1, maximum: 9, exclusiveMaximum: true }],
    [
      z.iso.date().nullable().describe("A day."),
      { description: "A day.", type: "string", format: "date", nullable: true },
    ],
    [z.stringFormat("date", /^\d{8}$/), { type: "string", pattern: "^\\d{8}$" }],
    [
      z.union([z.int().min(1), text.max(15)]),
      { "x-kubernetes-int-or-string": true, maxLength: 15, minimum: 1 },
    ],
    [freeForm(), { type: "object", "x-kubernetes-preserve-unknown-fields": true }],
    [
      keyCount(z.record(text, text), { max: 3 }),
      { type: "object", maxProperties: 3, additionalProperties: { type: "string" } },
    ],
  ])("is spelled as a CRD's reader expects: %#", (zod, expected) => {
    expect(schemaOf(zod)).toEqual(expected);
  });

  test("keeps what a helper added through zod's own methods", () => {
    const list = listSet(z.array(z.object({ a: text })))
      .max(3)
      .describe("A set.")
      .optional();
    expect(schemaOf(list)).toMatchObject({
      maxItems: 3,
      "x-kubernetes-list-type": "set",
      items: { "x-kubernetes-map-type": "atomic" },
    });
    const extended = rule(z.object({ a: text }), "self.a != ''").extend({ b: text });
    expect(schemaOf(extended)).toMatchObject({
      required: ["a", "b"],
      "x-kubernetes-validations": [{ rule: "self.a != ''" }],
    });
    expect(extended.safeParse({ a: "", b: "" }).error?.issues).toMatchObject([{ params: { rule: "cel" } }]);
  });

  const tree: z.ZodType = z.object({
    get child() {
      return tree.optional();
    },
  });
  const endless = (): z.ZodType => z.object({ child: z.lazy(endless) });
  const hosts = rule(z.array(text), "self.all(h, h.matches('^[a-z]+[.]example[.]com$'))");

  test.each([
    [text.refine(Boolean), /^ has a .refine\(\).*rule\(\)/],
    [text.transform(Number), /^ changes the value/],
    [z.array(z.object({ a: z.unknown() })), /^\[\].a is a z.unknown\(\).*freeForm\(\) or anyJson\(\)/],
    [z.looseObject({}), /^ keeps unknown fields.*freeForm/],
    [z.record(text, z.date()), /^.\* is a z.date\(\).*timestamp\(\)/],
    [z.url(), /format\(z.string\(\), "uri"\)/],
    [text.regex(/^(?!-)/), /RE2 cannot run/],
    [text.regex(/[[:alpha:]]/), /means something else/],
    [text.regex(new RegExp("\\p{L}")), /means something else/],
    [z.object({ a: text.default("a") }).default({} as never), /^ has a .default\(\) .*use .prefault\(\)/],
    [text.default(() => crypto.randomUUID()), /new each time/],
    [z.int().min(1).default(0), /^ has a default that must be at least 1/],
    [z.record(text, z.object({ a: text.min(1).default("") })), /^.\*.a has a default that/],
    [z.enum(["a"]).nullable(), /nullable enum/],
    [z.union([z.object({}), text]), /z.discriminatedUnion\(\)/],
    [tagged({ size: text }, { size: z.int() }), /^.size differs between variants/],
    [
      tagged({ region: text.default("eu") }),
      /^.region has a default, which the API server would set in every variant/,
    ],
    [tagged({ data: anyJson() }), /^.data needs a CEL rule here/],
    [tree, /^.child contains itself/],
    [endless(), /contains itself/],
    [z.partialRecord(z.enum(["a"]), z.int().default(1)), /^ is a z.partialRecord\(\) .*use z.record\(\)/],
    [z.union([immutable(text), z.null()]), /^ has immutable\(\) inside a union/],
    [format(text, "url" as never), /^ has the format url, which the API server does not check/],
    [format(z.int(), "uri"), /only for the type string/],
    [listMap(z.array(z.object({ a: text.optional() })), "a" as never), /^\[\].a is a key of its list/],
    [hosts, /^ has the rule `self.all.*give spec.it a .max\(\), and spec.it\[\] a .max\(\)/],
    [rule(z.object({ size: z.int() }), "self.sise > 1"), /does not compile: .*did you mean size\?$/],
    [
      z.array(z.object({ a: immutable(z.int()) })).max(9),
      /^\[\].a has the rule .*give the list keys with listMap\(\)/,
    ],
    [{ type: "string" } as never, /must be a schema of zod 4/],
  ])("is refused with its path and the fix: %#", (zod, reason) => {
    const refusal = new RegExp(
      `^Widget: spec\\.it${reason.source.replace(/^\^?/, (start) => (start ? "" : ".*"))}`,
    );
    expect(() => schemaOf(zod)).toThrow(refusal);
  });
});

describe("defineCrd", () => {
  const spec = z.object({ size: z.int(), name: text });

  test("tells of all mistakes at once, each with its version", () => {
    const versions = { v1: { spec: z.object({ a: z.any(), b: z.date() }) }, v2: { spec: z.bigint() } };
    expect(() => defineCrd({ group: "example.com", kind: "Widget", versions })).toThrow(
      /^Widget: in v1, spec.a .*\nWidget: in v1, spec.b .*\nWidget: in v2, spec .*$/,
    );
  });

  test.each([
    [
      { columns: { Size: "spec.sise" } },
      "columns.Size names spec.sise, which is not in the schema; did you mean size?",
    ],
    [
      { status: z.object({ conditions: conditions("Ready") }), columns: { A: { condition: "Done" } } },
      "names the condition Done",
    ],
    [
      { scale: { specReplicasPath: "spec.name", statusReplicasPath: "spec.size" } },
      "scale.specReplicasPath names spec.name",
    ],
    [{ selectableFields: ["spec"] }, "selectableFields[0].jsonPath must lead to a string"],
    [{ shortNames: ["W"] }, "Widget: shortNames[0] must be"],
    [{ group: "example" }, "Widget: group must be"],
    [{ version: "V1" }, "Widget: version must be"],
    [{ version: undefined }, "version is missing"],
    [{ colums: {} }, 'no option "colums"'],
    [
      { version: undefined, spec: undefined, versions: { v1: {}, v2: {} } },
      "versions must have exactly one with storage: true",
    ],
  ])("refuses %o", (options, message) => {
    expect(() => widget({ spec, ...options })).toThrow(message);
  });

  test("takes a scale option that is undefined as left out", () => {
    const scale = { specReplicasPath: "spec.size", statusReplicasPath: "status.size" };
    expect(widget({ spec, status: spec, scale: { ...scale, labelSelectorPath: undefined } })).toEqual(
      widget({ spec, status: spec, scale }),
    );
  });

  test("makes several versions, of which one may be deprecated", () => {
    const versions = { v2: { spec, storage: true }, v1: { spec, deprecated: "Use v2.", served: false } };
    expect(defineCrd({ group: "example.com", kind: "Policy", scope: "Cluster", versions })).toMatchObject({
      metadata: { name: "policies.example.com" },
      spec: {
        scope: "Cluster",
        versions: [
          { name: "v2", served: true, storage: true },
          { name: "v1", served: false, storage: false, deprecated: true, deprecationWarning: "Use v2." },
        ],
      },
    });
  });
});

describe("an embedded part", () => {
  test("of a Pod keeps its template's labels, and can be a key of a list", () => {
    const { metadata, spec } = schemaOf(k8s.PodTemplateSpec).properties;
    expect(Object.keys(metadata.properties)).toEqual(expect.arrayContaining(["labels", "annotations"]));
    expect(spec.properties.imagePullSecrets.items.properties.name.default).toBe("");
    expect(k8s.Probe.safeParse({ httpGet: { port: "http" } }).success).toBe(true);
  });

  test("of a generated kind has that kind's limits and defaults", () => {
    const part = embed(WebApp, "spec");
    const whole = WebApp.schema.parse(
      new WebApp({ metadata: { name: "a" }, spec: { container: { image: "a" } } }),
    );
    expect(part.parse({ container: { image: "a" } })).toEqual(whole.spec);
    expect(part.safeParse({}).error?.issues).toMatchObject([{ path: ["container"] }]);
    expect(schemaOf(part).required).toEqual(["container"]);
    expect(() => embed(WebApp, "spec.nothing" as never)).toThrow("WebApp has no spec.nothing");
  });

  test("that is a whole kind is an embedded resource, from embed or from Kind.schema", () => {
    expect(schemaOf(embed(ConfigMap))).toMatchObject({
      "x-kubernetes-embedded-resource": true,
      properties: { kind: { enum: ["ConfigMap"] } },
    });
    expect(schemaOf(ConfigMap.schema.describe("A map.").optional())).toEqual({
      ...schemaOf(embed(ConfigMap)),
      description: "A map.",
    });
    expect(schemaOf(embed(Deployment)).properties.status).toBeUndefined();
  });
});
