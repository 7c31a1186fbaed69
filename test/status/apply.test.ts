import { describe, expect, test } from "vitest";
import { InvalidResultError, toOperations } from "../../src/schema/status/operations.js";
import { object, text } from "../support/kinds.js";
import { after, builder, kindWith, listOf, status } from "./widget.js";

const ready = { type: "Ready", status: "True" };

describe("fields", () => {
  test("a named field is replaced, null removes, and the rest is left alone", () => {
    const before = { net: { host: "a", mtu: 1 }, count: 1, phase: "Up", tags: ["x"] };
    const result = { net: { host: "b" }, count: null, phase: undefined };
    expect(after(before, result)).toEqual({ net: { host: "b" }, phase: "Up", tags: ["x"] });
  });

  test("merge goes into objects", () => {
    const result = builder().merge({ labels: { a: null, c: "3" } });
    expect(after({ labels: { a: "1", b: "2" } }, result)).toEqual({ labels: { b: "2", c: "3" } });
  });

  test("update sees the latest value and cannot change the cached one", () => {
    const before = { tags: ["a"] };
    const result = builder().update("tags", (tags) => (tags.push("b"), tags));
    expect([after(before, result), before]).toEqual([{ tags: ["a", "b"] }, { tags: ["a"] }]);
  });

  test("removing from an absent status does not make one", () => {
    expect(after(undefined, builder().set("count", null).remove("tags", "a"))).toBeUndefined();
  });

  test("a built-in kind's times lose their fraction, as they do on the server", () => {
    const builtIn = kindWith({ status }, { builtIn: true });
    expect(after({}, { seen: new Date(1500) }, 0, builtIn)).toEqual({ seen: "1970-01-01T00:00:01Z" });
  });
});

describe("results", () => {
  test("a builder is immutable and keeps the value that it was given", () => {
    const net = { host: "a" };
    const first = builder().set("net", net);
    net.host = "b";
    first.set("count", 1);
    expect(after({}, first)).toEqual({ net: { host: "a" } });
  });

  test("with into, the result is that field's value", () => {
    expect(toOperations(Buffer.from("hi"), "ca")).toEqual([{ type: "set", field: "ca", value: "aGk=" }]);
    expect(toOperations(undefined, "ca")).toEqual([]);
  });

  test.each([
    ["done", "status (type): expected an object of status fields"],
    [{ net: builder() }, "status.net (json): JSON cannot hold this (StatusBuilder)"],
    [builder().set("count", NaN).set("phase", "Up"), "status.count (json)"],
  ])("rubbish is refused with path, rule and fix: %#", (result, message) => {
    expect(() => toOperations(result)).toThrow(InvalidResultError);
    expect(() => toOperations(result)).toThrow(message);
  });
});

describe("conditions", () => {
  const stored = after({ conditions: [{ type: "Approved", status: "True" }] }, { conditions: [ready] });

  test("they are upserted by type and stamped, and other parties' stay as they are", () => {
    expect(stored.conditions).toEqual([
      { type: "Approved", status: "True" },
      { ...ready, observedGeneration: 3, lastTransitionTime: "2030-01-01T10:00:00Z" },
    ]);
  });

  test("the time moves only when status does", () => {
    const timeAfter = (result) => after(stored, result, 5).conditions[1].lastTransitionTime;
    expect(timeAfter(builder().setCondition({ ...ready, reason: "New" }))).toBe("2030-01-01T10:00:00Z");
    expect(timeAfter({ conditions: [{ ...stored.conditions[1], status: "False" }] })).toBe(
      "2030-01-01T10:05:00Z",
    );
  });

  test("nothing is filled in that the schema lacks", () => {
    const bare = kindWith({ status: object({ conditions: listOf(object({ type: text, status: text })) }) });
    expect(after({}, { conditions: [ready] }, 0, bare)).toEqual({ conditions: [ready] });
  });

  test("one can be removed", () => {
    expect(after(stored, builder().removeCondition("Approved")).conditions).toEqual([stored.conditions[1]]);
  });
});

describe("lists", () => {
  const parent = (name, more = {}) => ({ ref: { name }, conditions: [ready], ...more });

  test("upsert and remove go by the schema's key", () => {
    const before = after({}, { ports: [{ name: "a", port: 1 }, { name: "b" }] });
    const result = builder().upsert("ports", { name: "a", port: 2 }).remove("ports", "b");
    expect(after(before, result).ports).toEqual([{ name: "a", port: 2, protocol: "TCP" }]);
  });

  test("keys are compared after defaults", () => {
    const before = after({}, { parents: [parent("a"), parent("b")] });
    expect(after(before, builder().upsert("parents", parent("a")), 5)).toEqual(before);
    const removal = builder().remove("parents", { ref: { name: "a" } });
    expect(after(before, removal).parents).toEqual([before.parents[1]]);
  });

  test("an item that is removed and put back keeps its place and its time, but not its other conditions", () => {
    const old = parent("b", { conditions: [ready, { type: "Old", status: "True" }] });
    const before = after({}, { parents: [parent("gone"), parent("a"), old, parent("c"), parent("d")] });
    const [, a, b, c, d] = before.parents;
    const result = builder()
      .update("parents", (all) => all.filter(({ ref }) => ["a", "d"].includes(ref.name)))
      .upsert("parents", parent("new"))
      .upsert("parents", parent("c"))
      .upsert("parents", parent("b", { routes: 2 }), { key: "ref" });
    const changed = { ...b, routes: 2, conditions: [b.conditions[0]] };
    expect(after(before, result, 5).parents).toEqual([a, changed, c, d, expect.anything()]);
  });

  test("so does a condition", () => {
    const before = after({}, { conditions: [ready, { type: "Theirs", status: "True" }] });
    expect(after(before, builder().removeCondition("Ready").setCondition(ready), 5)).toEqual(before);
  });

  test("upsert leaves one item with its key, and other duplicates as they are", () => {
    const twins = [parent("b"), parent("b", { conditions: [{ ...ready, status: "False" }] })];
    const [a, ...theirs] = after({}, { parents: [parent("a"), ...twins] }).parents;
    const result = builder().upsert("parents", parent("a"));
    expect(after({ parents: [a, ...theirs, a] }, result, 5).parents).toEqual([a, ...theirs]);
  });

  test("a nested condition keeps its time while its item changes and the list grows", () => {
    const before = after({}, { parents: [parent("a")] });
    const result = builder()
      .upsert("parents", parent("a", { routes: 2 }), { key: "ref" })
      .upsert("parents", parent("b"));
    const times = after(before, result, 5).parents.map((one) => one.conditions[0].lastTransitionTime);
    expect(times).toEqual(["2030-01-01T10:00:00Z", "2030-01-01T10:05:00Z"]);
  });
});
