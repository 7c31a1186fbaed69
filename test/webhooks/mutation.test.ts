import { Pod } from "crdkit/k8s";
import fc from "fast-check";
import { expect, test } from "vitest";
import { canonicalJson, setOwn, valueAt } from "../../src/base/json.js";
import { editsBetween, jsonPatch } from "../../src/webhooks/json-patch.js";
import { editsOf } from "../../src/webhooks/mutation.js";

const containers = [{ name: "app", image: "app:1", fromTheFuture: true }];
const pod = {
  apiVersion: "v1",
  kind: "Pod",
  metadata: { generateName: "a-", namespace: "a" },
  spec: { containers },
};
const edits = (result: unknown) => editsOf(Pod["~descriptor"], pod, undefined, result);

test("the patch between any two objects turns the first into the second", () => {
  const key = fc.constantFrom("a", "b", "a/b", "~1", "", "__proto__");
  const { object } = fc.letrec((tie) => ({
    object: fc.dictionary(key, tie("value"), { maxKeys: 3 }),
    value: fc.oneof(
      { maxDepth: 3 },
      fc.constantFrom(null, 1, "a"),
      tie("object"),
      fc.array(tie("value"), { maxLength: 2 }),
    ),
  }));
  fc.assert(
    fc.property(object, object, (before, after) => {
      const patched = JSON.parse(JSON.stringify(before));
      for (const { op, path, value } of JSON.parse(jsonPatch(editsBetween(before, after)))) {
        const steps = path
          .split("/")
          .slice(1)
          .map((step: string) => step.replaceAll("~1", "/").replaceAll("~0", "~"));
        const last = steps.pop();
        const parent = steps.reduce(
          (at: any, step: string) => valueAt(at, [Array.isArray(at) ? Number(step) : step]),
          patched,
        );
        expect(Object.hasOwn(parent, last)).toBe(op !== "add");
        if (op === "remove") delete parent[last];
        else setOwn(parent, last, value);
      }
      expect(canonicalJson(patched)).toBe(canonicalJson(after));
    }),
    { seed: 7, numRuns: 500 },
  );
});

test("a result that changes nothing makes no patch", () => {
  expect([edits(pod), edits({}), edits({ spec: { containers } })]).toEqual([[], [], []]);
});

test("a field that is newer than the class is no reason to refuse a mutation, even once it has moved", () => {
  expect(edits({ spec: { containers: [{ name: "proxy", image: "proxy:1" }, ...containers] } })).toHaveLength(
    1,
  );
});

test.each([
  [{ spec: { containers: null } }, "breaks the schema: spec.containers"],
  [{ metadata: { namespace: "b" } }, "replaces metadata.namespace"],
  [{ apiVersion: "v1", kind: "Pod", spec: pod.spec }, "replaces metadata"],
  [{ spec: { nodeName: () => "a" } }, "spec.nodeName: JSON cannot hold this"],
  [true, "it must return the changed object"],
])("the result %j is refused", (result, message) => {
  expect(() => edits(result)).toThrow(message);
});
