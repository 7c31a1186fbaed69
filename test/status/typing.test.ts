import { format } from "prettier";
import { expect, test } from "vitest";
import { emitKind } from "../../codegen/emit/index.js";
import { compileSnippets } from "../support/compile.js";
import { object, text } from "../support/kinds.js";
import { kindWith, status } from "./widget.js";

const accepted = {
  "bytes, dates and null": `b.ca(new Uint8Array()).seen(new Date()).count(null).phase(undefined)`,
  "a piece of a cached object": `b.net(read.status?.net).set("parents", read.status?.parents)`,
  "a spread in update": `b.update("net", (net) => ({ ...net, mtu: 1 })).update("count", (n = 0) => n + 1)`,
  "any key of a map": `b.labels({ any: "x", 404: "y" }).merge({ labels: { any: null }, net: { mtu: null } })`,
  "a union of literals": `b.net(read.kind ? { host: "a" } : { mtu: 1 })`,
  "list operations": `b.upsert("ports", { name: "a" }, { key: ["name"] }).remove("ports", "a").upsert("tags", "x")`,
  "a condition without its stamps": `b.setCondition({ type: "Ready", status: "True" }).removeCondition("Old")`,
  "anything in a free-form status": `Open.status().set("any", { thing: [1] }).merge({ a: { b: 1 } }).upsert("l", 1)`,
  "names that cannot be methods": `Odd.status().set("then", "a").set("-Xmx", "b").set("merge", "c").delete("d")`,
  "a read object as input": `new Widget(read)`,
  "a Pod's spec and metadata in a Deployment": `
    import { Deployment } from "crdkit/k8s/apps/v1/Deployment";
    import type { Pod } from "crdkit/k8s/core/v1/Pod";
    declare const pod: Pod;
    new Deployment({ metadata: {}, spec: { selector: {}, template: { metadata: pod.metadata, spec: pod.spec! } } })`,
};

const refused = {
  "an extra key": [`const net = { mtu: 1, typo: 1 }; b.net(net)`, "status.net.typo is not in the schema"],
  "an extra key in a list": [
    `b.set("net", { links: [{ name: "a", typo: 1 }] })`,
    "status.net.links[].typo is",
  ],
  "an extra key in update": [`b.update("net", (net) => ({ ...net, typo: 1 }))`, "status.net.typo is"],
  "an extra key in merge": [`b.merge({ count: 1, typo: 1 })`, "status.typo is"],
  "an extra key in upsert": [`b.upsert("ports", { name: "a", typo: 1 })`, "status.ports[].typo is"],
  "an extra key in a condition": [
    `b.setCondition({ type: "A", status: "B", typo: 1 })`,
    "conditions[].typo is",
  ],
  "an unknown field": [`b.set("typo", 1)`, `'"typo"' is not assignable`],
  "a bad enum value": [`b.phase("Sideways")`, `'"Sideways"' is not assignable`],
  "upsert into what is no list": [`b.upsert("net", {})`, `'"net"' is not assignable`],
  "conditions where the schema has none": [`Odd.status().setCondition({})`, "'setCondition' does not exist"],
  "status on a kind without one": [`Plain.status()`, "'status' does not exist"],
};

const kinds = {
  Widget: { status },
  Open: { status: { type: "object", "x-kubernetes-preserve-unknown-fields": true } },
  Odd: { status: object({ then: text, "-Xmx": text, merge: text, delete: text }) },
  Plain: {},
};
const files = {};
for (const [kind, properties] of Object.entries(kinds)) {
  const definition = kindWith(properties, { kind });
  files[`${kind}.ts`] = await emitKind(definition, (source) => format(source, { parser: "babel-ts" }));
}
const imports = Object.keys(kinds).map((kind) => `import { ${kind} } from "./${kind}.js";`);
const errors = compileSnippets(
  `${imports.join("")} const b = Widget.status(); declare const read: Widget;`,
  { ...accepted, ...Object.fromEntries(Object.entries(refused).map(([name, [code]]) => [name, code])) },
  files,
);

test.each(Object.keys(accepted))("compiles: %s", (name) => {
  expect(errors[name]).toBe("");
});

test.each(Object.entries(refused))("does not compile: %s", (name, [, message]) => {
  expect(errors[name]).toContain(message);
});
