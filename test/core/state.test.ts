import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { digestFields, seenRecord, updateDetails } from "../../src/core/fields.js";
import { finalizerName, readState, stateAnnotation, writeState } from "../../src/core/annotation.js";
import { testKind } from "../support/kinds.js";
import released from "./fixtures/state-v1.json";

const Widget = testKind("state.test.example.com");
const key = stateAnnotation("test.example.com");
const annotated = (annotations: object): any => ({ metadata: { uid: "u", annotations } });

describe("stored state", () => {
  test("format 1 opens whole, is written back unchanged, and its digests still match", () => {
    const { records, problem } = readState(released as any, key);
    expect(problem).toBeUndefined();
    expect(records).toEqual({
      "onCreate/welcome": { done: true },
      "onCreate/order": { steps: ["charge"], failed: digestFields(undefined, released as any) },
      "onCreate/issue": { done: false },
      "onUpdate/size": seenRecord(
        Widget.onUpdate({ id: "size", field: "spec.size" }, () => {}),
        released as any,
      ),
      "onDelete/clean": { armed: true },
      "external/role": { createdAt: 1_800_000_000_000 },
    });
    expect(writeState(released as any, key, records)).toBe(released.metadata.annotations[key]);
    expect(released.metadata.finalizers).toEqual([finalizerName("test.example.com")]);
  });

  test("the largest old values give way to the budget, and to other annotations", () => {
    const records = {
      large: { seen: "a", old: "x".repeat(20_000) },
      small: { seen: "b", old: "y".repeat(500) },
    };
    const kept = (object: any) => JSON.parse(writeState(object, key, records)!).handlers;
    expect(kept(annotated({}))).toEqual({ large: { seen: "a" }, small: records.small });
    expect(kept(annotated({ other: "z".repeat(261_900) }))).toEqual({
      large: { seen: "a" },
      small: { seen: "b" },
    });
  });

  test("whatever the annotation holds, it reads as records or as a problem", () => {
    const nearly = fc.record({ v: fc.constant(1), uid: fc.constant("u"), handlers: fc.jsonValue() });
    const texts = fc.oneof(
      fc.string(),
      fc.json(),
      nearly.map((state) => JSON.stringify(state)),
    );
    const property = fc.property(texts, (text) =>
      Object.values(readState(annotated({ [key]: text }), key).records).every(
        (record) => record && typeof record === "object" && Array.isArray(record.steps ?? []),
      ),
    );
    fc.assert(property, { seed: 1 });
  });
});

describe("what onUpdate is told", () => {
  function details(field: unknown, before: object, after: object) {
    const handler = Widget.onUpdate({ id: "x", field }, () => {});
    const [old, latest] = [before, after].map((object): any => ({ metadata: { uid: "u" }, ...object }));
    return updateDetails(handler, latest, seenRecord(handler, old).old);
  }

  test("by default, each changed value of the spec and the labels", () => {
    const before = { spec: { size: 1, names: ["a"], colour: "red" }, status: { a: "1" } };
    const after = { metadata: { uid: "u", labels: { "a.b/c": "new" } }, spec: { size: 1, names: ["b"] } };
    expect(details(undefined, before, after)).toEqual({
      old: { spec: before.spec },
      diff: [
        { op: "add", path: 'metadata.labels["a.b/c"]', new: "new" },
        { op: "remove", path: "spec.colour", old: "red" },
        { op: "change", path: "spec.names", old: ["a"], new: ["b"] },
      ],
    });
  });

  test("for a label with dots in its key, that label's old value", () => {
    const labelled = (value: string) => ({ metadata: { uid: "u", labels: { "a.b/c": value } } });
    expect(details("metadata.labels.a.b/c", labelled("1"), labelled("2")).old).toBe("1");
  });
});
