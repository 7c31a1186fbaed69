import fc from "fast-check";
import type { Schema } from "../../src/schema/schema.js";

const name = fc.constantFrom(
  ...["spec", "status", "input", "conditions", "type", "metadata", "source_labels", "sourceLabels"],
  ...["__proto__", "constructor", "then", "set", "class", "404", "-Xmx", "a b", "", "é", 'a"b', "*/"],
);
const prose = fc.oneof(
  fc.constantFrom(
    "*/ export {",
    "@ts-expect-error",
    "a\r\n\r\n  b\u2028c",
    "/** #0 */",
    "$0 $&",
    "word ".repeat(40),
  ),
  fc.string({ unit: "binary" }),
);

const leaf = fc.constantFrom<Schema>(
  { type: "string" },
  { type: "string", format: "byte" },
  { type: "string", format: "date-time", default: "2030-01-01T00:00:00Z" },
  { type: "string", enum: ["!=", "=", "'\"\\\n"], pattern: "^.*/$" },
  { type: "integer", enum: [-1, 301], maximum: 2 ** 63 },
  { type: "number", enum: [0.5] },
  { type: "boolean", enum: [true], default: true },
  { intOrString: true, anyOf: [{ type: "integer" }, { type: "string" }] },
  { preserveUnknown: true },
  { type: "object" },
  { type: "object", preserveUnknown: true },
  { type: "object", preserveUnknown: true, embedded: true },
  { type: "object", additionalProperties: true },
);

const { node, struct } = fc.letrec<{ node: Schema; struct: Schema }>((tie) => ({
  node: fc
    .tuple(
      fc.oneof(
        { maxDepth: 3 },
        leaf,
        tie("struct"),
        tie("node").map((items): Schema => ({ type: "array", items })),
        tie("node").map((additionalProperties): Schema => ({ type: "object", additionalProperties })),
      ),
      fc.record({ description: prose, nullable: fc.boolean() }, { requiredKeys: [] }),
    )
    .map(([schema, more]) => ({ ...schema, ...more })),
  struct: fc
    .tuple(fc.array(fc.tuple(name, tie("node"), fc.boolean()), { maxLength: 5 }), fc.boolean())
    .map(([fields, preserveUnknown]) => ({
      type: "object",
      preserveUnknown,
      properties: Object.fromEntries(fields.map(([name, schema]) => [name, schema])),
      required: fields.filter(([, , required]) => required).map(([name]) => name),
    })),
}));

/** Structural schemas of whole objects, with awkward names and text. */
export const rootSchema: fc.Arbitrary<Schema> = fc
  .tuple(struct, struct, fc.oneof(struct, node))
  .map(([root, spec, status]) => ({ ...root, properties: { ...root.properties, spec, status } }));
