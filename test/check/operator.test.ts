import { expect, test } from "vitest";
import { diff, generate } from "../../cli/index.js";
import { crd, folder, lineOf, object, refusal, version, yaml } from "../read/support.js";

const source = `import { Operator } from "crdkit";
import { Gadget } from "./generated/example.com/v1/Gadget.js";
import { Widget } from "./generated/example.com/v1/Widget.js";

const url = Widget.onCreate({ into: "url" }, ({ object }) => String(object.spec.host));
const log = Widget.onCreate({ id: "log" }, ({ object }) => console.log(object.spec.routes?.[0]?.path));
const phase = Widget.reconcile({ id: "phase" }, () => Widget.status().phase("Ready").count(1));
const note = Widget.reconcile({ id: "note" }, async ({ client, object }) => {
  const gadget = await client.get(Gadget, object.metadata);
  return { note: String(gadget?.metadata.name) };
});

export default new Operator({ name: "widgets.example.com", handlers: [url, log, phase, note] });
`;

const text = { type: "string" };
const short = { type: "string", maxLength: 3 };
const widgets = (spec: object, status: object) =>
  crd({
    versions: [
      version("v1", object({ spec: object(spec), status: object(status) }), { subresources: { status: {} } }),
    ],
  });
const listOf = (properties: object) => ({ type: "array", items: object(properties) });
const phases = (...values: string[]) => ({ type: "string", enum: values });

test("only what breaks the operator is an error", async () => {
  const before = yaml(
    widgets(
      { host: text, unread: text, port: text, routes: listOf({ path: text }) },
      { url: text, note: text, count: { type: "integer" }, theirs: text, phase: phases("Ready", "Failed") },
    ),
    crd({ kind: "Gadget" }),
    crd({ kind: "Unused" }),
  );
  const after = yaml(
    widgets(
      { port: text, routes: listOf({}) },
      {
        url: short,
        note: short,
        count: { type: "integer", minimum: 2 },
        theirs: short,
        phase: phases("Ready"),
      },
    ),
    crd({ kind: "Gadget", scope: "Cluster" }),
  );
  // Inside the repository, where the operator can import crdkit.
  const { path } = folder({ "operator.ts": source, "old.yaml": before, "new.yaml": after }, ".scratch");
  await generate({ crds: [path("old.yaml")], out: path("generated") });

  const { findings } = await diff(path("old.yaml"), path("new.yaml"), { operator: path("operator.ts") });
  const brokenRead = (field: string) => ({
    file: expect.stringMatching(/operator.ts$/),
    line: lineOf(source, `.${field})`),
    message: expect.stringContaining(`'${field}' does not exist`),
  });
  expect(findings.slice(0, 2)).toMatchObject([brokenRead("host"), brokenRead("path")]);
  expect(findings.map(({ severity, kind, path, rule }) => `${severity} ${kind} ${path} ${rule}`)).toEqual([
    "error   types",
    "error   types",
    "warning Widget spec.host removed",
    "warning Widget spec.unread removed",
    "warning Widget spec.routes[].path removed",
    "error Widget status.url maxLength",
    "error Widget status.note maxLength",
    "error Widget status.count minimum",
    "warning Widget status.theirs maxLength",
    "warning Widget status.phase enum",
    "error Gadget  scope",
    "warning Unused  crd",
  ]);
});

const writer = `import { Operator } from "crdkit";
import { Gadget } from "./generated/example.com/v1/Gadget.js";
import { Gizmo } from "./generated/example.com/v1/Gizmo.js";
import { Hooked } from "./generated/example.com/v1/Hooked.js";
import { Hooked as HookedV2 } from "./generated/example.com/v2/Hooked.js";
import { Widget } from "./generated/example.com/v1/Widget.js";

const spec = { sent: "a", gone: "b", list: [{ sent: "c" }] };
const children = Widget.reconcile({ id: "children", owns: [Gadget, Gizmo] }, async ({ apply }) => {
  await apply(new Gadget({ metadata: { name: "a" }, spec }));
  await apply({ apiVersion: "example.com/v1", kind: "Gizmo", metadata: { name: "a" }, spec: { sent: "a" } } as const);
  return { url: "https://example.com" };
});
const mutate = Hooked.onMutate({ id: "fill" }, ({ object }) => ({ ...object, spec: { ...object.spec, sent: "a" } }));
const up = Hooked.onConvert({ to: HookedV2 }, () => ({ spec: { sent: "a" } }));
const down = HookedV2.onConvert({ to: Hooked }, () => ({ spec: {} }));

export default new Operator({ name: "widgets.example.com", handlers: [children, mutate, up, down] });
`;

test("rules and patterns count on all that the operator writes: status, children and webhooks' replies", async () => {
  const matching = (pattern: string) => ({ type: "string", pattern });
  const ruled = (rule: string) => ({ "x-kubernetes-validations": [{ rule }] });
  const withSpec = (fields: object, rest = {}) => object({ spec: object(fields, rest) });
  const hooked = (field: object, ...names: string[]) =>
    crd({
      kind: "Hooked",
      versions: names.map((name) => version(name, withSpec({ sent: field, unsent: field }))),
    });
  const status = (url: object, rest = {}) =>
    crd({
      versions: [
        version("v1", object({ status: object({ url, theirs: url }) }, rest), {
          subresources: { status: {} },
        }),
      ],
    });
  const before = yaml(
    status(matching("^h")),
    crd({
      kind: "Gadget",
      schema: withSpec({ sent: text, unsent: text, gone: text, list: listOf({ sent: text, unsent: text }) }),
    }),
    crd({ kind: "Gizmo", schema: withSpec({ sent: text, unsent: text }) }),
    hooked(text, "v1", "v2"),
  );
  const after = yaml(
    status(matching("^h|^f"), ruled("has(self.status)")),
    crd({
      kind: "Gadget",
      schema: withSpec(
        { sent: short, unsent: short, list: listOf({ sent: short, unsent: short }) },
        ruled("has(self.sent)"),
      ),
    }),
    crd({
      kind: "Gizmo",
      schema: withSpec({ sent: phases("b"), unsent: text }, { required: ["sent", "unsent"] }),
    }),
    hooked(short, "v1", "v2", "v3"),
  );
  const { path } = folder({ "operator.ts": writer, "old.yaml": before, "new.yaml": after }, ".scratch");
  await generate({ crds: [path("old.yaml")], out: path("generated") });

  const { findings } = await diff(path("old.yaml"), path("new.yaml"), { operator: path("operator.ts") });
  expect(
    findings.map(
      ({ severity, kind, version = "", path, rule }) => `${severity} ${kind} ${version} ${path} ${rule}`,
    ),
  ).toEqual([
    "error Hooked   conversion",
    "error Widget v1  cel",
    "error Widget v1 status.url pattern",
    "warning Widget v1 status.theirs pattern",
    "error Gadget v1 spec cel",
    "error Gadget v1 spec.sent maxLength",
    "warning Gadget v1 spec.unsent maxLength",
    "error Gadget v1 spec.gone removed",
    "error Gadget v1 spec.list[].sent maxLength",
    "warning Gadget v1 spec.list[].unsent maxLength",
    "warning Gizmo v1 spec.sent required",
    "error Gizmo v1 spec.sent enum",
    "error Gizmo v1 spec.unsent required",
    "error Hooked v1 spec.sent maxLength",
    "warning Hooked v1 spec.unsent maxLength",
    "error Hooked v2 spec.sent maxLength",
    "warning Hooked v2 spec.unsent maxLength",
  ]);
});

test.each([
  ["exports something else", "export default {};", undefined, "not an Operator"],
  ["has a syntax error", "export default 1;\nconst = 2;", 2, "cannot be loaded"],
  ["throws", "throw new Error('no CA');\nexport default 1;", 1, "no CA"],
  ["would start its operator", "throw new Error('it ran');", undefined, "has no default export"],
])("a file that %s is refused", async (_, operator, line, cause) => {
  const { path } = folder({
    "package.json": '{"type":"module"}',
    "operator.ts": operator,
    "crd.yaml": yaml(crd()),
  });
  const error = await refusal(diff(path("crd.yaml"), path("crd.yaml"), { operator: path("operator.ts") }));
  expect(error).toMatchObject({ file: path("operator.ts"), line, reason: expect.stringContaining(cause) });
});
