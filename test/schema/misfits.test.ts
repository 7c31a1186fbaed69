import { Deployment, Service } from "crdkit/k8s";
import { expect, test } from "vitest";
import { misfits } from "../../src/schema/misfits.js";
import { validateObject } from "../../src/schema/validate.js";
import { generate } from "../conformance/generate.js";
import { mutate, mutateMetadata } from "../conformance/mutate.js";
import { Random } from "../conformance/random.js";
import { hardSchemas } from "./hard-schemas.js";

const custom = { apiVersion: "example.com/v1", plural: "things", namespaced: true };
const kinds = [
  ...Object.entries(hardSchemas)
    .filter(([, schema]) => "properties" in schema)
    .map(([kind, schema]) => ({ ...custom, kind, schema })),
  Deployment["~descriptor"],
  Service["~descriptor"],
];

test.each(kinds)("the quick walk hides nothing that the validator finds in a $kind", (descriptor) => {
  const { apiVersion, kind, schema } = descriptor;
  const random = new Random(kind);
  const outcomes = new Set();
  for (let round = 0; round < 200; round++) {
    const spec = generate(schema.properties.spec, random);
    const object = { apiVersion, kind, metadata: { name: "a" }, spec };
    if (random.chance(0.7)) mutate(schema, object, ["spec"], random);
    if (random.chance(0.1)) mutateMetadata(object, random);
    const found = validateObject(descriptor, object).filter(({ rule }) => ["unknown", "type"].includes(rule));
    expect(misfits(descriptor, object)).toEqual(found);
    outcomes.add(found.length > 0);
  }
  expect(outcomes).toEqual(new Set([true, false]));
});
