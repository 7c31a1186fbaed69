import { describe, expect, onTestFinished, test, vi } from "vitest";
import { formats } from "../../cli/formats.js";
import { crdkit, project } from "../gen/support.js";
import { crd, yaml } from "../read/support.js";

const finding = {
  severity: "error",
  file: "a.yaml",
  line: 3,
  kind: "Widget",
  name: "a",
  path: "spec.size",
  message: "is too big",
} as const;
const report = (changes = {}) => ({ findings: [{ ...finding, ...changes }], summary: "Validated 1 object" });

test("text has a line for each finding, and totals", () => {
  expect(formats.text(report())).toBe(
    "error: a.yaml:3: Widget a: spec.size: is too big\nValidated 1 object: 1 error, 0 warnings.",
  );
});

test("JSON has the findings and nothing else", () => {
  expect(JSON.parse(formats.json(report()))).toEqual({ findings: [finding] });
});

test("an annotation's file is relative to the repository", () => {
  vi.stubEnv("GITHUB_WORKSPACE", "/repository");
  onTestFinished(() => void vi.unstubAllEnvs());
  expect(formats.github(report({ file: "/repository/deploy/a.yaml" }))).toMatch(
    /^::error file=deploy\/a.yaml,line=3::Widget a: spec.size: is too big\n/,
  );
});

test("users' text cannot start an annotation or drive the terminal", () => {
  const odd = report({ file: "a,line=9::\n.yaml", name: "a\n::error::b", message: "100%0A \x1b[2J" });
  expect(formats.github(odd).split("\n")[0]).toMatch(
    /^::error file=\S*a%2Cline=9%3A%3A%0A.yaml,line=3::Widget a ::error::b: spec.size: 100%250A \\u001b\[2J$/,
  );
  expect(formats.text(odd).split("\n")).toHaveLength(2);
});

test("errors give exit status 1, and warnings alone 0", async () => {
  const { path } = project();
  const diffTo = (next: object) => crdkit(["diff", path("crds/widgets.yaml"), "-"], yaml(next));
  expect(await diffTo(crd({ scope: "Cluster" }))).toMatchObject({
    status: 1,
    stdout: expect.stringContaining("1 error"),
  });
  expect(await diffTo(crd({ conversion: { strategy: "Webhook" } }))).toMatchObject({
    status: 0,
    stdout: expect.stringContaining("1 warning"),
  });
});

describe("bad input gives a located message and exit status 2", () => {
  const files = {
    "bad.yaml": "a:\n  b: 1\n c: 2\n",
    "empty.yaml": "",
    "text.yaml": "# notes\nhello\n",
    "plain.ts": "export {};",
    "damaged/crdkit.lock.json": "{\n  nope",
  };

  test.each([
    ["check --out @nowhere", "@nowhere/crdkit.lock.json"],
    ["check --out @damaged", "@damaged/crdkit.lock.json:2"],
    ["diff @crds @bad.yaml", "@bad.yaml:3"],
    ["diff @absent.yaml @crds", "@absent.yaml"],
    ["diff @empty.yaml @crds", "@empty.yaml"],
    ["diff - -", "<stdin>"],
    ["diff @crds @crds --operator @absent.ts", "@absent.ts"],
    ["diff @crds @crds --operator @plain.ts", "@plain.ts"],
    ["validate @bad.yaml --crd @crds", "@bad.yaml:3"],
    ["validate @empty.yaml --crd @crds", "@empty.yaml"],
    ["validate @text.yaml --crd @crds", "@text.yaml:2"],
    ["validate @crds --crd @text.yaml", "@text.yaml"],
  ])("%s", async (command, place) => {
    const { path } = project(files);
    const inProject = (word: string) => word.replace("@", `${path()}/`);
    const { status, stdout, stderr } = await crdkit([
      ...command.split(" ").map(inProject),
      "--format",
      "json",
    ]);
    expect(status).toBe(2);
    expect(stderr.split("\n")).toEqual([expect.stringContaining(`error: ${inProject(place)}: `), ""]);
    expect(JSON.parse(stdout).findings).toMatchObject([{ severity: "error" }]);
  });
});

describe("for other tools", () => {
  const run = { command: "diff", fails: ({ severity }) => severity === "error", completed: true };

  test("SARIF has each finding's rule, level and place, and declares its rules", () => {
    const sarif = JSON.parse(formats.sarif(report({ file: "a b/#1.yaml", rule: "maximum" }), run));
    expect(sarif).toMatchObject({
      version: "2.1.0",
      runs: [{ tool: { driver: { rules: [{ id: "diff/maximum" }] } } }],
    });
    expect(sarif.runs[0].results).toEqual([
      {
        ruleId: "diff/maximum",
        level: "error",
        message: { text: "Widget a: spec.size: is too big" },
        locations: [
          { physicalLocation: { artifactLocation: { uri: "a%20b/%231.yaml" }, region: { startLine: 3 } } },
        ],
      },
    ]);
  });

  test("JUnit fails the findings that fail the command, and users' text stays text", () => {
    const findings = [
      { ...finding, message: '"]]><a> & \0\ud800' },
      { ...finding, severity: "warning" as const },
    ];
    const text = "Widget a: spec.size: &quot;]]&gt;&lt;a&gt; &amp; \\u0000\uFFFD";
    const place = 'classname="a.yaml" file="a.yaml" line="3"';
    expect(
      formats
        .junit({ findings, accepted: [finding], summary: "" }, run)
        .split(/\n */)
        .slice(2, -2),
    ).toEqual([
      '<testsuite name="crdkit diff" tests="3" failures="1" errors="0" skipped="1">',
      `<testcase name="Widget a: spec.size" ${place}><failure message="${text}" type="error">error: a.yaml:3: ${text}</failure></testcase>`,
      `<testcase name="Widget a: spec.size (2)" ${place}><system-out>warning: a.yaml:3: Widget a: spec.size: is too big</system-out></testcase>`,
      `<testcase name="Widget a: spec.size (3)" ${place}><skipped message="accepted by the baseline"/></testcase>`,
    ]);
  });

  test("JUnit has a test that passes when there is no finding", () => {
    expect(formats.junit({ findings: [], summary: "Compared 1 CRD" }, run)).toContain(
      'tests="1" failures="0"',
    );
  });

  test.each([
    ["sarif", '"executionSuccessful": false'],
    ["junit", 'errors="1"'],
  ])("%s says so when the command could not run", async (format, sign) => {
    const result = await crdkit(["check", "--out", project().path("nowhere"), "--format", format]);
    expect(result).toMatchObject({ status: 2, stdout: expect.stringContaining(sign) });
  });
});
