import { expect, test } from "vitest";
import { validate } from "../../cli/index.js";
import { crd, crdWithSpec, folder, lineOf, notices, object, refusal, yaml } from "../read/support.js";

const widgets = crdWithSpec(`type: object
required: [size]
properties:
  size: { type: integer, maximum: 10 }
  colour: { type: string }
  tags: { type: array, items: { type: string } }
x-kubernetes-validations:
  - { rule: "!has(self.colour) || self.size > 1", message: too small to paint }`);

const widget = (spec: string, apiVersion = "example.com/v1") =>
  `apiVersion: ${apiVersion}\nkind: Widget\nmetadata:\n  name: a\nspec:\n${spec.replace(/^/gm, "  ")}\n`;

function run(manifests: string) {
  const dir = folder({ "crd.yaml": widgets, "app.yaml": manifests });
  return validate([dir.path("app.yaml")], { crds: [dir.path("crd.yaml")] });
}

test("a valid manifest has no finding", async () => {
  expect(await run(widget("size: 2\ncolour: red"))).toEqual({ findings: [], summary: "Validated 1 object" });
});

test.each([
  ["a pruned field", "size: 1\ncolor: red", 7, "spec.color", 'did you mean "colour"?'],
  ["a value out of range", "size: 11", 6, "spec.size", "10"],
  ["an unquoted word that YAML reads as a boolean", "size: 1\ntags:\n- a\n- no", 9, "spec.tags[1]", "string"],
  ["a missing field", "tags: []", 5, "spec.size", "required"],
  ["a broken CEL rule", "size: 1\ncolour: red", 5, "spec", "too small to paint"],
])("%s is an error at its line", async (_, spec, line, path, cause) => {
  expect((await run(widget(spec))).findings).toEqual([
    {
      severity: "error",
      file: expect.stringContaining("app.yaml"),
      line,
      kind: "Widget",
      name: "a",
      path,
      message: expect.stringContaining(cause),
    },
  ]);
});

test("a version that the CRD does not serve, and a missing kind, are errors", async () => {
  const { findings } = await run(
    `${widget("size: 1", "example.com/v2")}---\napiVersion: v1\nmetadata: { name: b }`,
  );
  expect(findings).toMatchObject([
    {
      severity: "error",
      line: 1,
      path: "apiVersion",
      message: expect.stringContaining("use example.com/v1"),
    },
    { severity: "error", line: 8, path: "kind", name: "b" },
  ]);
});

test("built-in kinds are checked too", async () => {
  const { findings } = await run("apiVersion: v1\nkind: ConfigMap\nmetadata: { name: a }\ndate: { a: b }");
  expect(findings).toMatchObject([
    { severity: "error", line: 4, message: expect.stringContaining('"data"') },
  ]);
});

test("kinds with no schema are counted aloud", async () => {
  const unknown = { apiVersion: "example.com/v1", kind: "Wigdet", metadata: { name: "a" } };
  expect(await run(`${yaml(unknown, unknown)}---\n${widget("size: 1")}`)).toMatchObject({
    findings: [
      {
        severity: "warning",
        message: expect.stringMatching(/^2 objects not checked.*did you mean Widget\?/),
      },
    ],
    summary: "Validated 1 object, and skipped 2 with no schema",
  });
});

test.each([
  ["v1", "Deployment", "error", "use apps/v1"],
  ["extensions/v1beta1", "Ingress", "error", "use networking.k8s.io/v1"],
  ["batch/v1beta1", "CronJob", "error", "use batch/v1"],
  ["apps/v1", "Deploymnet", "error", "did you mean Deployment?"],
  ["example.com/v1", "widget", "error", "did you mean Widget?"],
  ["example.com/v1", "Widget.", "error", "must be a name"],
  ["Example.com/V1", "Widget", "error", "in lower case"],
  ["example.org", "Zipper", "error", "a group and a version"],
  ["autoscaling/v3", "HorizontalPodAutoscaler", "warning", "not checked"],
  ["serving.example.com/v1", "Service", "warning", "not checked"],
])("%s %s is an error only if no cluster can serve it", async (apiVersion, kind, severity, fix) => {
  const { findings } = await run(yaml({ apiVersion, kind, metadata: { name: "a" } }));
  expect(findings).toMatchObject([{ severity, message: expect.stringContaining(fix) }]);
});

test("a rule that cannot be evaluated here is named", async () => {
  const schema = object({ spec: object({}, { "x-kubernetes-validations": [{ rule: "self.isNew()" }] }) });
  const gadget = { apiVersion: "example.com/v1", kind: "Gadget", metadata: { name: "a" }, spec: {} };
  const gadgets = crd({ kind: "Gadget", schema });
  const { path } = folder({ "crd.yaml": yaml(gadgets), "app.yaml": yaml(gadget, gadget) });
  const warning = { severity: "warning", path: "spec", message: expect.stringContaining("self.isNew()") };
  const [crds, app] = [path("crd.yaml"), path("app.yaml")];
  expect((await validate([app], { crds: [crds] })).findings).toMatchObject([{ ...warning, file: app }]);
  expect((await validate([app, crds])).findings).toMatchObject([{ ...warning, file: crds }]);
  expect((await validate([crds])).findings).toMatchObject([{ ...warning, file: crds }]);
});

test.each([
  ["name: widgets.example.com", "name: widget.example.com", "name: widget.", "must be widgets.example.com"],
  ["storage: true", "storage: false", "versions:", "exactly one"],
  ["maximum: 3", "maximun: 3", "maximun", 'did you mean "maximum"?'],
  ["default: 2", "default: 4", "default", "at most 3"],
])("a CRD with %j written as %j is an error", async (good, bad, fragment, cause) => {
  const schema = object({ size: { type: "integer", default: 2, maximum: 3 } });
  const text = yaml(crd({ schema })).replace(good, bad);
  expect((await run(text)).findings).toMatchObject([
    { severity: "error", line: lineOf(text, fragment), message: expect.stringContaining(cause) },
  ]);
});

test("CRDs among the manifests are checked, and used for the objects beside them", async () => {
  const gadget = {
    apiVersion: "example.com/v1",
    kind: "Gadget",
    metadata: { name: "a" },
    spec: { size: "big" },
  };
  const { findings } = await run(
    yaml(gadget, crd({ kind: "Gadget" }), crd({ kind: "Broken", scope: "All" })),
  );
  expect(findings).toMatchObject([{ path: "spec.size" }, { name: "brokens.example.com", severity: "error" }]);
});

test("in a folder, files that are not manifests are skipped with a notice", async () => {
  const { lines, notify } = notices();
  const dir = folder({ "crd.yaml": yaml(crd()), "a.yaml": widget("size: 1"), "values.yaml": "replicas: 1" });
  expect(await validate([dir.path()], { onNotice: notify })).toEqual({
    findings: [],
    summary: "Validated 2 objects",
  });
  expect(lines).toEqual([expect.stringContaining("values.yaml")]);
});

test("a README that a shell adds to a glob is skipped, but nothing at all is never a pass", async () => {
  const { path } = folder({ "crd.yaml": yaml(crd()), "README.md": "# Deploy\n\nUse kubectl." });
  expect((await validate([path("README.md"), path("crd.yaml")])).summary).toBe("Validated 1 object");
  await refusal(validate([path("README.md")]));
  await refusal(validate([]));
});
