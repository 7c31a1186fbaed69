import { fileURLToPath } from "node:url";
import ts from "typescript";
import { expect, it } from "vitest";

const usage = `
import type { Client } from "../../src/client/client.js";
import type { Kind } from "../../src/schema/kind.js";
import type { ObjectMeta } from "../../src/schema/object.js";
import type { StatusBuilder } from "../../src/schema/status/builder.js";

interface Spec { readonly size: number; readonly mode?: "a" | "b" }
interface Status { readonly net?: { readonly port: number } }
interface Input { readonly metadata?: ObjectMeta; readonly spec: Spec }
interface Read { apiVersion: "x/v1"; kind: "Widget"; metadata: ObjectMeta; spec: Spec; status?: Status }
declare const Widget: Kind<{ object: Read; input: Input; status: Status; builder: StatusBuilder<Status, Status> }> &
  (new (input: Input) => Read);
declare const Plain: Kind<{ object: Read; input: Input }>;
declare const builder: StatusBuilder<Status, Status>;
declare const client: Client;

const { metadata: ref, spec } = await client.create(Widget, { spec: { size: 1 } });
spec.size satisfies number;
(await client.apply(new Widget({ spec }), { force: true })).metadata.uid satisfies string;
(await client.list(Widget))[0]!.kind satisfies "Widget";
for await (const { object } of client.watch(Widget)) object.spec.size satisfies number;
await client.patch(Widget, ref, { spec: { mode: null }, metadata: { labels: { a: null } } });
await client.patchStatus(Widget, ref, { net: { port: 1 } });
await client.patchStatus(Widget, ref, builder.set("net", null));
await client.delete(Widget, ref);

// @ts-expect-error it may be missing
(await client.get(Widget, ref)).spec;
// @ts-expect-error an unknown field
await client.create(Widget, { spec: { size: 1, typo: 1 } });
// @ts-expect-error a missing field
await client.apply(Widget, { spec: {} });
// @ts-expect-error no input
await client.create(Widget);
// @ts-expect-error a bad enum value
await client.patch(Widget, ref, { spec: { mode: "c" } });
// @ts-expect-error an unknown status field
await client.patchStatus(Widget, ref, { net: { port: 1, typo: 1 } });
// @ts-expect-error a kind without status
await client.patchStatus(Plain, ref, { net: { port: 1 } });
`;

it("types each call by its class", () => {
  const file = fileURLToPath(new URL("usage.ts", import.meta.url));
  const options = { strict: true, module: ts.ModuleKind.NodeNext, lib: ["lib.es2023.d.ts"], types: [] };
  const host = ts.createCompilerHost(options);
  const { readFile, fileExists } = host;
  // With no packages to be found, this also shows that the client's types need none, client-node included.
  host.fileExists = (name) => !name.includes("node_modules") && fileExists(name);
  host.readFile = (name) => (name === file ? usage : readFile(name));
  const program = ts.createProgram([file], options, host);
  const diagnostics = program.getSemanticDiagnostics(program.getSourceFile(file));
  expect(ts.formatDiagnostics(diagnostics, host)).toBe("");
});
