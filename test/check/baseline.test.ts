import { readFileSync } from "node:fs";
import { expect, test } from "vitest";
import { diff, validate } from "../../cli/index.js";
import { crdkit } from "../gen/support.js";
import { crd, folder, lineOf, object, refusal, yaml } from "../read/support.js";

const stored = readFileSync(new URL("fixtures/baseline-v1.yaml", import.meta.url), "utf8");
const pod = (...containers: object[]) =>
  yaml({ apiVersion: "v1", kind: "Pod", metadata: { name: "web" }, spec: { containers } });
const [a, b, c] = ["a", "b", "c"].map((name) => ({ name }));

function project(files = {}) {
  const dir = folder({
    "baseline.yaml": stored,
    "deploy/app.yaml": pod(a, b),
    "old.yaml": yaml(crd()),
    "new.yaml": yaml(crd({ schema: object({ spec: object({}) }) })),
    ...files,
  });
  const baseline = dir.path("baseline.yaml");
  return {
    ...dir,
    baseline,
    validate: (options: object = { baseline }) => validate([dir.path("deploy")], options),
    diff: (options: object = { baseline }) => diff(dir.path("old.yaml"), dir.path("new.yaml"), options),
  };
}

test("a stored baseline accepts each command's findings, and is written again as it is", async () => {
  const p = project();
  expect(await p.validate()).toMatchObject({ findings: [], accepted: [{ line: 7 }, { line: 8 }] });
  expect(await p.diff()).toMatchObject({ findings: [], accepted: [{ rule: "removed" }] });
  await p.validate({ writeBaseline: p.baseline });
  await p.diff({ writeBaseline: p.baseline });
  expect(p.read("baseline.yaml")).toBe(stored);
});

test("it survives moved lines and items, and a CRD's move to another file", async () => {
  const p = project({ "deploy/app.yaml": `# Moved\n\n${pod({ ...c, image: "c" }, b, a)}` });
  expect((await p.validate()).findings).toEqual([]);
  const moved = p.write("v2/crds.yaml", p.read("new.yaml"));
  expect((await diff(p.path("old.yaml"), moved, { baseline: p.baseline })).findings).toEqual([]);
});

test("an entry matches a file's name however its accents are encoded", async () => {
  const p = project({ "deploy/app.yaml": pod({ ...a, image: "a" }), "deploy/caf\u00e9.yaml": pod(a, b) });
  p.write("baseline.yaml", stored.replace("app.yaml", "cafe\u0301.yaml"));
  expect((await p.validate()).findings).toEqual([]);
});

test("it accepts no more than it names: not a third finding, nor the same in another file", async () => {
  const p = project({ "deploy/app.yaml": pod(a, b, c), "deploy/other.yaml": pod(a) });
  expect((await p.validate()).findings).toMatchObject([
    { severity: "error", file: p.path("deploy/app.yaml") },
    { severity: "error", file: p.path("deploy/other.yaml") },
  ]);
});

test.each([
  [{ ...a, image: "a" }, "remove it"],
  [a, "lower its count to 1"],
])("an entry that no longer matches is a warning at its line", async (container, advice) => {
  const p = project({ "deploy/app.yaml": pod(container) });
  expect((await p.validate()).findings).toMatchObject([
    {
      severity: "warning",
      file: p.baseline,
      line: lineOf(stored, "file:"),
      message: expect.stringContaining(advice),
    },
  ]);
});

test("a kind with no schema stays accepted when it gains objects", async () => {
  const widget = { apiVersion: "example.com/v1", kind: "Widget", metadata: { name: "a" } };
  const p = project({ "deploy/app.yaml": yaml(widget) });
  await p.validate({ writeBaseline: p.baseline });
  p.write("deploy/app.yaml", yaml(widget, widget));
  p.write("deploy/ahead.yaml", yaml(widget));
  expect((await p.validate()).findings).toEqual([]);
});

test("a rule that is left to the server stays accepted when another file gets the kind's first object", async () => {
  const rules = { "x-kubernetes-validations": [{ rule: "self.fromALaterKubernetes()" }] };
  const definition = crd({ schema: object({ spec: { ...object({}), ...rules } }) });
  const widget = { apiVersion: "example.com/v1", kind: "Widget", metadata: { name: "a" } };
  const p = project({ "deploy/app.yaml": yaml(widget), "new.yaml": yaml(definition) });
  const crds = [p.path("new.yaml")];
  await p.validate({ crds, writeBaseline: p.baseline });
  p.write("deploy/ahead.yaml", yaml(widget));
  expect(await p.validate({ crds, baseline: p.baseline })).toMatchObject({
    findings: [],
    accepted: [{ severity: "warning" }],
  });
});

test("the command fails, then writes a baseline, and then passes with it", async () => {
  const p = project();
  const run = (...flags: string[]) => crdkit(["diff", p.path("old.yaml"), p.path("new.yaml"), ...flags]);
  const file = p.path("ci/accepted.yaml");
  expect((await run()).status).toBe(1);
  expect((await run("--baseline", file)).stderr).toContain("--write-baseline makes one");
  expect((await run("--write-baseline", file)).status).toBe(0);
  expect(await run("--baseline", file, "--fail-on", "warning")).toMatchObject({
    status: 0,
    stdout: "Compared 1 CRD: no findings, and 1 accepted by the baseline.\n",
  });
});

test.each([
  ["is a manifest", pod(a), "is not a baseline"],
  ["is newer", "baselineVersion: 2", "upgrade"],
  [
    "has a misspelt field",
    stored.replace("reason: No", "reasno: No"),
    'diff[0].reasno is not a field of a baseline: did you mean "reason"?',
  ],
])("a file that %s is refused, and never overwritten", async (_, text, reason) => {
  const p = project({ "baseline.yaml": text });
  expect((await refusal(p.diff())).reason).toContain(reason);
  await refusal(p.diff({ writeBaseline: p.baseline }));
  expect(p.read("baseline.yaml")).toBe(text);
});
