import { readFileSync } from "node:fs";
import { defineCrd } from "crdkit/crd";
import { Container, LabelSelector, PodTemplateSpec, ResourceRequirements } from "crdkit/crd/k8s";
import { beforeAll, expect, test } from "vitest";
import { z } from "zod";
import { emitKind } from "../../codegen/emit/index.js";
import { crdsInObject } from "../../src/crd/bundle.js";
import { compileSnippets } from "../support/compile.js";
import { backup } from "./support.js";

const emit = (crd: object) =>
  emitKind(crdsInObject(crd, "crd", {}).crds[0]!.versions[0]!.definition, async (source) => source);
const marked = JSON.parse(readFileSync(new URL("fixtures/tagged-unions-v1.json", import.meta.url), "utf8"));

const source = z.discriminatedUnion("from", [
  z.object({ from: z.literal("git").default("git"), url: z.string(), since: z.iso.datetime().optional() }),
  z.object({ from: z.enum(["image", "chart"]), name: z.string() }),
]);
const app = defineCrd({
  group: "example.com",
  kind: "App",
  version: "v1",
  spec: z.object({
    template: PodTemplateSpec,
    selector: LabelSelector,
    sidecar: Container,
    resources: ResourceRequirements,
    sources: z.array(source).max(9),
  }),
  status: z.discriminatedUnion("phase", [
    z.object({ phase: z.literal("Up"), backup }),
    z.object({ phase: z.literal("Down") }),
  ]),
});

const prelude = `
  import { conditions, defineCrd, embed, listMap } from "crdkit/crd";
  import { PodTemplateSpec } from "crdkit/crd/k8s";
  import { Deployment, Pod } from "crdkit/k8s";
  import { z } from "zod";
  import { App, type AppInput } from "./App.js";
  import { Database } from "./Database.js";
  import { Database as Unmarked } from "./Unmarked.js";
  declare const [app, db, unmarked, deployment]: [App, Database, Unmarked, Deployment];
  const names = { group: "a.b", kind: "A" };
  const spec = z.object({ size: z.int(), name: z.string().optional(), template: PodTemplateSpec, tags: z.array(z.string()) });
  const status = z.object({ size: z.int().optional(), conditions: conditions() });
  const users = z.array(z.object({ name: z.string(), port: z.int().default(1), mail: z.string().optional() }));
`;
const one = (more: string) => `defineCrd({ ...names, version: "v1", spec, status, ${more} });`;
const several = (path: string) =>
  `defineCrd({ ...names, versions: { v1: { spec, storage: true, columns: { A: "spec.size" } }, v2: { status, columns: { A: "${path}" } } } });`;
const withBackup = (backup: string) =>
  `new Database({ metadata: {}, spec: { engine: "mysql", backup: ${backup} } });`;

const sound = {
  paths:
    one(`columns: { A: "spec.template.spec.nodeName", B: { path: "status.size", priority: 1 }, C: "metadata.creationTimestamp" },
    scale: { specReplicasPath: "spec.size", statusReplicasPath: "status.size" }, selectableFields: ["spec.name"]`),
  "paths of several versions": several("status.size"),
  keys: `listMap(users, "name", "port"); listMap(users.optional(), "name");`,
  "an embedded part": `embed(Pod, "spec.containers[].ports[]").parse({}).protocol satisfies "TCP" | "UDP" | "SCTP";`,
  "narrowing a union": `const { backup } = db.spec; if (backup?.type === "s3") backup.bucket satisfies string; else backup?.claim.length;`,
  "a default tag": `[{ url: "a", since: new Date() }, { from: "chart", name: "a" }] satisfies AppInput["spec"]["sources"];`,
  "a union in a status": `App.status().phase("Up").backup({ type: "volume", claim: "a" });`,
  "a field of one variant": `Database.reconcile({ id: "a", field: "spec.backup.bucket" }, () => {});`,
  "an unmarked CRD": `unmarked.spec.backup?.bucket?.length;`,
  "parts in built-in kinds": `const { template, selector, sidecar, resources } = app.spec;
    new Deployment({ metadata: {}, spec: { template, selector } });
    new Pod({ metadata: {}, spec: { containers: [sidecar, { name: "a", resources }] } });`,
  "built-in kinds in parts": `new App({ metadata: {}, spec: { ...app.spec, template: deployment.spec!.template, selector: deployment.spec!.selector } });`,
};
const unsound = {
  "a column": [one(`columns: { A: "spec.sise" }`), '"spec.sise"'],
  "a column of another version": [several("spec.size"), '"spec.size"'],
  "a scale path": [
    one(`scale: { specReplicasPath: "spec.name", statusReplicasPath: "status.size" }`),
    '"spec.name"',
  ],
  "a selectable list": [one(`selectableFields: ["spec.tags"]`), '"spec.tags"'],
  "an unknown key": [`listMap(users, "nmae");`, '"nmae"'],
  "an optional key": [`listMap(users, "mail");`, '"mail"'],
  "an unknown part": [`embed(Pod, "spec.container");`, "spec.container is not in the schema"],
  "a variant's field, unnarrowed": [`db.spec.backup?.bucket;`, "'bucket' does not exist"],
  "a variant without its field": [withBackup(`{ type: "s3" }`), "'bucket' is missing"],
  "a variant with another's field": [
    withBackup(`{ type: "s3", bucket: "a", claim: "b" }`),
    "'claim' does not exist",
  ],
} as const;

let errors: Record<string, string>;
beforeAll(async () => {
  const files = {
    "App.ts": await emit(app),
    "Database.ts": await emit(marked),
    "Unmarked.ts": await emit({ ...marked, metadata: { name: marked.metadata.name } }),
  };
  const wrong = Object.entries(unsound).map(([name, [code]]) => [name, code]);
  errors = compileSnippets(prelude, { ...sound, ...Object.fromEntries(wrong) }, files);
});

test.each(Object.keys(sound))("%s compiles", (name) => {
  expect(errors[name]).toBe("");
});

test.each(Object.entries(unsound))("%s does not compile", (name, [, message]) => {
  expect(errors[name]).toContain(message);
});
