import { ConfigMap, Secret } from "crdkit/k8s";
import { expect, test } from "vitest";
import { readState, stateAnnotation, writeState } from "../../src/core/annotation.js";
import { digestFields } from "../../src/core/fields.js";
import { fingerprint } from "../../src/core/inputs.js";
import { readFunctions } from "../../src/engine/reads.js";
import released from "./fixtures/state-v1-inputs.json";

const { object, secret, configMap } = released as any;
const key = stateAnnotation("test.example.com");

test("stored times and inputs of format 1 open whole, are written back unchanged, and still match", () => {
  const { get, list, children, lookup, installed } = readFunctions(JSON.stringify as any) as any;
  const field = digestFields(undefined, object);
  const reads = {
    [get(Secret, { name: "password" })]: fingerprint(secret),
    [get(ConfigMap, configMap.metadata)]: fingerprint(configMap),
    [get(ConfigMap, { name: "absent" })]: fingerprint(undefined),
    [list(ConfigMap, { labels: { tier: "gold" } })]: fingerprint([configMap]),
    [children(Secret)]: fingerprint([secret]),
    [lookup("colour", "red")]: fingerprint([]),
    [installed(ConfigMap)]: fingerprint(true),
  };
  const { records } = readState(object, key);
  expect(records).toEqual({
    "timer/backup": { scheduledAt: 1_800_000_000_000 },
    "timer/audit": { scheduledAt: 1_800_000_000_000, failed: field },
    "external/role": { inputs: { field, reads } },
  });
  expect(writeState(object, key, records)).toBe(object.metadata.annotations[key]);
});

test("a Secret's data goes into no fingerprint, and another object's version into none", () => {
  const rewritten = { ...configMap, metadata: { ...configMap.metadata, resourceVersion: "99" } };
  expect(fingerprint([{ ...secret, data: {} }, rewritten])).toBe(fingerprint([secret, configMap]));
  expect(fingerprint({ ...configMap, data: {} })).not.toBe(fingerprint(configMap));
});
