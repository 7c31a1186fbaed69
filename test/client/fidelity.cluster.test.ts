import { ConfigMap, PodDisruptionBudget } from "crdkit/k8s";
import { beforeAll, expect, test } from "vitest";
import { stage } from "../engine/stage.js";
import { cluster, describeCluster } from "../support/cluster.js";
import { conditions, integer, object, testKind, text } from "../support/kinds.js";
import { rawObject } from "../support/raw.js";

const group = "fidelity.client.test";
const nullable = { type: "string", nullable: true };
const listOf = (items: object) => ({ type: "array", items });
const limited = { ...conditions.items.properties, message: { type: "string", maxLength: 32_768 } };
const Widget = testKind(group, {
  spec: object({}, { "x-kubernetes-preserve-unknown-fields": true }),
  status: object({
    conditions: listOf(object(limited)),
    parents: listOf(object({ name: text, id: integer, note: nullable, routes: integer, conditions })),
  }),
});
const status = object(
  { leader: nullable, vote: object({ for: nullable }, { required: ["for"] }), note: nullable },
  { required: ["leader"] },
);
const Election = testKind(group, { kind: "Election", status });
const Flat = testKind(group, { kind: "Flat", status, statusSubresource: false });
const { client } = cluster;

const range = (from: number, to: number) =>
  Array.from({ length: to - from + 1 }, (_, offset) => String.fromCodePoint(from + offset));

describeCluster("what is written is what is stored", () => {
  beforeAll(() => cluster.installCrds([Widget.crd, Election.crd, Flat.crd]));

  test("every character, key and number arrives unchanged through an apply", async () => {
    const characters = [...range(0, 0xd7ff), ...range(0xe000, 0x100ff), ...range(0x10fff0, 0x10ffff)];
    const odd = [
      "\u0085",
      "\u007f",
      "\u2028",
      "\u2029",
      "\ufeff",
      "\uffff",
      "😀",
      "\\/",
      "\\ud800",
      "<<",
      "~",
      "null",
      "",
    ];
    const keys = [...odd, "k".repeat(1022), "k".repeat(1023), "\u0085".repeat(200), '":'.repeat(600)];
    const spec = {
      all: characters.join(""),
      spaced: odd.map((one) => ` ${one} --- ${one}`),
      keys: Object.fromEntries(keys.map((key) => [key, key])),
      numbers: [1e21, 1e-7, 0.1 + 0.2, -(2 ** 53) + 1],
    };
    const metadata = { name: "a", namespace: await cluster.newNamespace() };
    expect(await client.apply(Widget, { metadata, spec })).toHaveProperty("spec", spec);
  });

  test("half a character is replaced in an apply, as it is in a create", async () => {
    const namespace = await cluster.newNamespace();
    const data = { a: "\ud83d \\\ude00" };
    const created = await client.create(ConfigMap, { metadata: { name: "a", namespace }, data });
    const applied = await client.apply(ConfigMap, { metadata: { name: "b", namespace }, data });
    expect([created.data, applied.data]).toEqual(Array(2).fill({ a: "\ufffd \\\ufffd" }));
  });

  test("a child's U+0085 and U+007F arrive unchanged", async () => {
    const s = await stage(Widget);
    const data = { a: "one\u0085two\u007f" };
    const child = new ConfigMap({ metadata: { name: "child" }, data });
    await s.start([
      Widget.reconcile({ id: "a", owns: [ConfigMap] }, async ({ apply }) => void (await apply(child))),
    ]);
    await s.create();
    await expect.poll(() => s.get("child", ConfigMap)).toMatchObject({ data });
  });

  test("a message from onError that is too long is cut, and Ready turns False", async () => {
    const s = await stage(Widget);
    await s.create();
    await s.patchStatus({ conditions: [{ type: "Ready", status: "True" }] });
    const onError = ({ error }) =>
      Widget.status().setCondition({ type: "Ready", status: "False", message: error.message });
    const fail = () => Promise.reject(new Error(`a${"😀".repeat(40_000)}`));
    await s.start([Widget.reconcile({ id: "a", onError }, fail)]);
    await expect.poll(async () => (await s.status()).conditions[0].status).toBe("False");
    expect((await s.status()).conditions[0].message).toBe(`a${"😀".repeat(32_767)}`);
  });

  test("the message of a built-in kind's condition is cut to the bytes that the server allows", async () => {
    const metadata = { name: "a", namespace: await cluster.newNamespace() };
    await client.create(PodDisruptionBudget, { metadata, spec: {} });
    const condition = { type: "Ours", status: "False", reason: "Failed", message: "€".repeat(20_000) };
    const written = await client.patchStatus(PodDisruptionBudget, metadata, { conditions: [condition] });
    expect(written?.status?.conditions?.[0]?.message).toBe("€".repeat(10_922));
  });

  test("a condition that is stored twice is stored once when it is set", async () => {
    const s = await stage(Widget);
    await s.create();
    const [ready, theirs] = ["Ready", "Theirs"].map((type) => ({ type, status: "False" }));
    const others = [theirs, { ...theirs, status: "True" }];
    await cluster.request("PATCH", `/apis/${group}/v1/namespaces/${s.namespace}/widgets/one/status`, {
      status: { conditions: [ready, ...others, ready] },
    });
    await s.patchStatus(Widget.status().setCondition({ ...ready, status: "True" }));
    expect((await s.status()).conditions).toEqual([
      expect.objectContaining({ ...ready, status: "True" }),
      ...others,
    ]);
  });

  test("two operators that remove their items and put them back leave the list alone", async () => {
    const s = await stage(Widget);
    const claim = (name: string) =>
      Widget.reconcile({ id: "claim" }, () =>
        Widget.status()
          .remove("parents", { name })
          .upsert("parents", { name, conditions: [{ type: "Accepted", status: "True" }] }),
      );
    await s.create();
    for (const name of ["a", "b"]) {
      await s.start([claim(name)], { name: `${name}.example.com` });
      await s.settle();
    }
    await s.start([claim("a")], { name: "again.example.com" });
    await s.settle();
    expect((await s.status()).parents).toMatchObject([{ name: "a" }, { name: "b" }]);
    expect(s.writes()).toHaveLength(2);
  });

  test("other writers' large integers and nulls outlive our changes to their list", async () => {
    const s = await stage(Widget);
    const raw = rawObject(`/apis/${group}/v1/namespaces/${s.namespace}/widgets/one`);
    // The first two round to the same number, and the third to one that 64 bits cannot hold.
    const theirs = [9007199254740993n, 9007199254740992n, 9223372036854775807n, -9223372036854775808n].map(
      (id, position) => ({ name: `theirs-${position}`, id, note: null }),
    );
    await s.create();
    await raw.setStatus({ parents: [{ name: "old" }, ...theirs] });
    const ours = { name: "ours", id: 2 ** 53 };
    await s.start([
      Widget.reconcile({ id: "a" }, ({ object }) => {
        expect(object.status.parents.at(-2).id).toBeTypeOf("number");
        return Widget.status().remove("parents", { name: "old" }).upsert("parents", ours, { key: "name" });
      }),
    ]);
    await expect.poll(async () => (await s.status()).parents.at(-1)).toEqual(ours);
    await s.stop();
    const all = [...theirs, { name: "ours", id: 2n ** 53n }];
    expect((await raw.get()).status.parents).toEqual(all);

    const changed = (items: any[]) => items.map(({ name, id }) => ({ name, id, routes: 1 })).reverse();
    await s.patchStatus(Widget.status().update("parents", changed));
    expect((await raw.get()).status.parents).toEqual(changed(all));
  });

  test("such a write is worked out again after a conflict, and no other costs a second request", async () => {
    const s = await stage(Widget);
    const raw = rawObject(`/apis/${group}/v1/namespaces/${s.namespace}/widgets/one`);
    const [first, second] = [1n, 3n].map((offset) => ({ name: `theirs-${offset}`, id: 2n ** 60n + offset }));
    await s.create();
    await raw.setStatus({ parents: [first] });
    let raced = false;
    const race = async () => {
      s.proxy.watches().hold();
      if (!raced) await raw.setStatus({ parents: [second, first] });
      raced = true;
      return Widget.status().upsert("parents", { name: "ours" });
    };
    await s.start([Widget.reconcile({ id: "a" }, race)]);
    await expect
      .poll(async () => (await raw.get()).status.parents)
      .toEqual([second, first, { name: "ours" }]);
    expect(s.writes()[0]).toMatchObject({ code: 409 });

    await s.stop();
    const other = await stage(Widget);
    await other.start([Widget.reconcile({ id: "a" }, () => ({ parents: [{ id: 2 ** 53 - 1 }] }))]);
    await other.create();
    await expect.poll(other.status).toHaveProperty("parents");
    expect(other.proxy.find({ verb: "get", resource: "widgets" })).toEqual([]);
  });

  test.each([
    ["with", Election],
    ["without", Flat],
  ])("null is stored in a required, nullable field, %s a status subresource", async (_, Kind) => {
    const s = await stage(Kind);
    await s.start([Kind.onCreate({ id: "a" }, () => ({ leader: null, vote: { for: null }, note: null }))]);
    await s.create();
    await expect.poll(s.state).toBeDefined();
    expect(await s.status()).toEqual({ leader: null, vote: { for: null } });

    await s.patchStatus({ leader: "a", note: "b" });
    await s.patchStatus({ leader: null, note: null });
    expect(await s.status()).toEqual({ leader: null, vote: { for: null } });
  });
});
