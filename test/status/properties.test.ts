import fc from "fast-check";
import { expect, test } from "vitest";
import { applyMergePatch, mergePatch } from "../../src/schema/merge-patch.js";
import { after, builder } from "./widget.js";

const word = fc.constantFrom("a", "b", "c");
const maybe = (values) => fc.option(values, { nil: null });
const net = fc.record({ host: word, mtu: fc.nat(3) }, { requiredKeys: [] });
const port = fc.record({ name: word, port: fc.nat(3) });
const condition = fc.record({ type: word, status: fc.constantFrom("True", "False") });

function assign(record, key, value) {
  if (value === null) delete record[key];
  else record[key] = value;
}

function put(list = [], item, key) {
  const found = list.some((other) => other[key] === item[key]);
  return found ? list.map((other) => (other[key] === item[key] ? item : other)) : [...list, item];
}

/** A call on a builder, beside what it is meant to do to a plain object. */
const step = fc.oneof(
  maybe(net).map((value) => ({
    call: (b) => b.set("net", value),
    intend: (status) => assign(status, "net", value),
  })),
  fc.tuple(word, maybe(word)).map(([key, value]) => ({
    call: (b) => b.merge({ labels: { [key]: value } }),
    intend: (status) => assign((status.labels ??= {}), key, value),
  })),
  fc.nat(3).map((least) => ({
    call: (b) => b.update("count", (count = 0) => Math.max(count, least)),
    intend: (status) => (status.count = Math.max(status.count ?? 0, least)),
  })),
  port.map((item) => ({
    call: (b) => b.upsert("ports", item),
    intend: (status) => (status.ports = put(status.ports, { ...item, protocol: "TCP" }, "name")),
  })),
  word.map((name) => ({
    call: (b) => b.remove("ports", name),
    intend: (status) => status.ports && (status.ports = status.ports.filter((one) => one.name !== name)),
  })),
  condition.map((item) => ({
    call: (b) => b.setCondition(item),
    intend: (status) => {
      const stamped = { ...item, observedGeneration: 3, lastTransitionTime: "2030-01-01T10:00:00Z" };
      status.conditions = put(status.conditions, stamped, "type");
    },
  })),
);
const steps = fc.array(step, { maxLength: 8 });
const build = (some) => some.reduce((b, { call }) => call(b), builder());
const others = { phase: "Up", conditions: [{ type: "Theirs", status: "True" }] };
const settings = { seed: 3, numRuns: 250 };

test("a builder's merge patch gives the intended status and leaves all else alone", () => {
  const property = fc.property(steps, steps, (earlier, later) => {
    const before = after(others, build(earlier));
    const intended = structuredClone(before);
    for (const { intend } of later) intend(intended);
    // An item that was removed and put back keeps its place.
    const stored = (before.ports ?? []).map(({ name }) => name);
    const place = ({ name }) => (stored.includes(name) ? stored.indexOf(name) : stored.length);
    intended.ports?.sort((a, b) => place(a) - place(b));
    expect(applyMergePatch(before, mergePatch(before, after(before, build(later))))).toEqual(intended);
  });
  fc.assert(property, settings);
});

test("a result applied later to what it stored sends nothing", () => {
  const parent = fc.record({ ref: fc.record({ name: word }), conditions: fc.array(condition) });
  const fields = fc.record(
    {
      net: maybe(net),
      ports: fc.uniqueArray(port, { selector: ({ name }) => name }),
      conditions: fc.array(condition),
    },
    { requiredKeys: [] },
  );
  const result = fc.oneof(
    fields,
    fc.array(parent).map((parents) => parents.reduce((b, one) => b.upsert("parents", one), builder())),
  );
  const property = fc.property(result, result, (earlier, later) => {
    const stored = after(after(others, earlier), later, 1);
    expect(mergePatch(stored, after(stored, later, 2))).toBeUndefined();
  });
  fc.assert(property, settings);
});
