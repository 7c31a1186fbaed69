import { execFileSync } from "node:child_process";
import { symlinkSync } from "node:fs";
import { describe, expect, onTestFinished, test, vi } from "vitest";
import { diff, validate } from "../../cli/index.js";
import { crdkit } from "../gen/support.js";
import { crd, crdWithSpec, folder, notices, refusal, yaml } from "../read/support.js";

const object = (apiVersion: string, kind: string, rest = {}) => ({
  apiVersion,
  kind,
  metadata: { name: "a" },
  ...rest,
});
const good = yaml(object("v1", "ConfigMap"));
const bad = yaml(object("v1", "ConfigMap", { data: { "a b": "" } }));
const places = ({ findings }) =>
  findings.map(({ severity, file, line }) => `${severity} ${file.split("/").at(-1)}:${line}`);

describe("in a repository", () => {
  const files = {
    "app.yaml": bad,
    "blank.yaml": "\n",
    "install.sh": `kubectl apply -f - <<EOF\n${bad}EOF\n`,
    "logo.png": Buffer.from([0x89, 0x50, 0xff, 0xfe]),
    "chart/Chart.yaml": "apiVersion: v2\nname: shop\n",
    "chart/values.yaml": "kind: DaemonSet\n",
    "chart/templates/parses.yaml":
      'apiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: "{{ .Release.Name }}"\n',
    "chart/templates/breaks.yaml": "{{- if .Values.on }}\napiVersion: v1\nkind: ConfigMap\n{{- end }}\n",
    "prod/kustomization.yaml": "resources: [../app.yaml]\npatches: [{ path: replicas.yaml }]\n",
    "prod/replicas.yaml": yaml(object("apps/v1", "Deployment", { spec: { replicas: 3 } })),
  };

  test("what is no manifest is skipped with a note, in a folder or among the names that a shell gives", async () => {
    const { path } = folder(files);
    for (const sources of [[""], ["app.yaml", "blank.yaml", "chart", "install.sh", "logo.png", "prod"]]) {
      const { lines, notify } = notices();
      const report = await validate(sources.map(path), { onNotice: notify });
      expect([report.summary, places(report)]).toEqual(["Validated 1 object", ["error app.yaml:6"]]);
      expect(lines.filter((line) => line.includes("Helm template"))).toHaveLength(2);
      expect(lines.filter((line) => line.includes("for kustomize"))).toHaveLength(2);
    }
  });

  test("a file or a document that cannot be read is a finding, and the rest is checked", async () => {
    const { path } = folder({
      "a.yaml": `${bad}---\nkind: [\n---\n${bad}`,
      "latin.yaml": Buffer.from(`# caf\xe9\n${good}`, "latin1"),
      "unrendered.yaml": `${good}data:\n  a: {{ .Values.a }}\n`,
    });
    symlinkSync(path("nowhere"), path("link.yaml"));
    const report = await validate([path()]);
    expect(report.summary).toBe("Validated 2 objects");
    expect(places(report)).toEqual(
      ["a.yaml:6", "a.yaml:8", "a.yaml:15", "latin.yaml:1", "link.yaml:1", "unrendered.yaml:6"].map(
        (at) => `error ${at}`,
      ),
    );
  });

  test("a source that is missing, or a pipe that is empty, still stops the run", async () => {
    const { path } = folder({ "a.yaml": good });
    expect((await refusal(validate([path("a.yaml"), path("typo")]))).file).toBe(path("typo"));
    expect(await crdkit(["validate", path("a.yaml"), "-"])).toMatchObject({ status: 2 });
  });

  test.each([
    ["old"],
    ["old/"],
    ["**/old/**"],
    ["*.draft.yaml"],
    ["@/apps/old"],
    ["apps/*/b.{draft,new}.yaml"],
  ])("--exclude %s", async (glob) => {
    const { path } = folder({ "a.yaml": good, "apps/old/b.draft.yaml": bad, "apps/older/c.yaml": good });
    expect(await validate([path()], { exclude: [glob.replace("@", path())] })).toEqual({
      findings: [],
      summary: "Validated 2 objects",
    });
  });
});

test.each([
  [[], 0, "skipped 1 with no schema: 0 errors, 1 warning"],
  [["--strict"], 1, "1 error, 0 warnings"],
  [["--fail-on", "warning"], 1, "0 errors, 1 warning"],
  [["--strict", "--skip", "Other,widget"], 0, "Validated 1 object, and skipped 1 as asked: no findings"],
  [["--strict", "--skip", "Widget.example.com"], 0, "as asked"],
  [["--strict", "--skip", "example.com/v1/Widget"], 0, "as asked"],
  [["--strict", "--skip", "example.com/v2/Widget"], 1, "1 error"],
])("a kind with no schema, under %j", async (flags, status, totals) => {
  const manifests = `${good}---\n${yaml(object("example.com/v1", "Widget"))}`;
  expect(await crdkit(["validate", "-", ...flags], manifests)).toMatchObject({
    status,
    stdout: expect.stringContaining(totals),
  });
});

test("a repeated key is a warning, and with --strict an error", async () => {
  const { path } = folder({ "a.yaml": `${good}data: { a: b }\ndata: { c: d }\n` });
  expect(places(await validate([path()]))).toEqual(["warning a.yaml:6"]);
  expect(places(await validate([path()], { strict: true }))).toEqual(["error a.yaml:6"]);
});

test("what only a cluster's settings decide is a warning", async () => {
  const spec = { type: "NodePort", ports: [{ port: 80, nodePort: 8080 }] };
  const { path } = folder({ "a.yaml": yaml(object("v1", "Service", { spec })) });
  expect((await validate([path()])).findings).toMatchObject([
    { severity: "warning", path: "spec.ports[0].nodePort" },
  ]);
});

describe("--kubernetes-version", () => {
  test.each([
    ["batch/v1beta1", "CronJob", "1.24", "warning", "1.25 on: use batch/v1"],
    ["batch/v1beta1", "CronJob", "v1.25.0-eks-1", "error", "1.25 on: use batch/v1"],
    ["policy/v1beta1", "PodSecurityPolicy", "1.30", "error", "use Pod Security admission"],
    ["flowcontrol.apiserver.k8s.io/v1beta3", "FlowSchema", "1.31", "warning", "1.32 on"],
    ["flowcontrol.apiserver.k8s.io/v1beta3", "FlowSchema", "1.32", "error", "1.32 on"],
    ["flowcontrol.apiserver.k8s.io/v1beta3", "FlowSchema", undefined, "warning", "1.32 on"],
  ])("%s %s on %s", async (apiVersion, kind, kubernetesVersion, severity, advice) => {
    const { path } = folder({ "a.yaml": yaml(object(apiVersion, kind)) });
    expect((await validate([path()], { kubernetesVersion })).findings).toMatchObject([
      { severity, message: expect.stringContaining(advice) },
    ]);
  });

  test.each(["1.3", "32", "latest"])("%s is refused", async (kubernetesVersion) => {
    const { path } = folder({ "a.yaml": good });
    expect((await refusal(validate([path()], { kubernetesVersion }))).reason).toContain('"1.30"');
  });
});

describe("limits", () => {
  test("each item of a long List has its own line", async () => {
    const item = `- ${JSON.stringify(object("v1", "ConfigMap", { data: { a: 1 } }))}\n`;
    const { path } = folder({ "a.yaml": `apiVersion: v1\nkind: List\nitems:\n${item.repeat(500)}` });
    const { findings } = await validate([path()]);
    expect(findings.map(({ line }) => line)).toEqual(Array.from({ length: 500 }, (_, index) => index + 4));
  });

  test.each([
    ["a flat list of 10 MB", `${good}data: [${"1,".repeat(5e6)}]`, "limit of 2,500,000"],
    ["a list of 60,000 wrong values", `${good}  finalizers: [${"1,".repeat(6e4)}]`, "more than 50000 wrong"],
    ["an object of 4 MB", `${good}data: { a: ${"x".repeat(4e6)} }`, "3 MiB"],
  ])("%s is refused", async (_, text, reason) => {
    const { path } = folder({ "a.yaml": text, "b.yaml": good });
    expect((await validate([path()])).findings).toMatchObject([
      { severity: "error", message: expect.stringContaining(reason) },
    ]);
  });
});

test("a CRD among the manifests is refused if the server would not install it", async () => {
  const text = crdWithSpec("type: array\nx-kubernetes-list-type: set\nitems: { type: object }");
  const { path } = folder({ "a.yaml": text.replace("served: true", "served: true\n      storage: true") });
  expect((await validate([path()])).findings).toMatchObject([
    { severity: "error", message: expect.stringContaining("atomic") },
  ]);
});

test("diff from a folder with no CRD yet has no findings, but a missing folder is a mistake", async () => {
  const { path } = folder({ "old/README.md": "", "new/a.yaml": yaml(crd()) });
  expect(await diff(path("old"), path("new"))).toEqual({ findings: [], summary: "Compared 0 CRDs" });
  await refusal(diff(path("typo"), path("new")));
});

test("diff leaves out the kinds and files that it is told to", async () => {
  const [before, after] = [crd(), crd({ scope: "Cluster" })].map((one) => yaml(one));
  const { path } = folder({
    "old/a.yaml": before,
    "new/a.yaml": after,
    "new/chart/a.yaml": `{{ if }}\n${after}`,
  });
  expect((await diff(path("old"), path("new"), { exclude: ["chart"] })).findings).toHaveLength(1);
  expect((await diff(path("old"), path("new"), { exclude: ["chart"], skip: ["Widget"] })).findings).toEqual(
    [],
  );
});

describe("git:REF:PATH", () => {
  function repository() {
    const dir = folder({
      "crds/a b.yaml": yaml(crd()),
      "crds/.old/a.yaml": "kind: [",
      "crds/notes.txt": "",
      "app.yaml": bad,
    });
    vi.stubEnv("GIT_DIR", dir.path(".git"));
    vi.stubEnv("GIT_WORK_TREE", dir.path());
    vi.stubEnv("GIT_CONFIG_GLOBAL", dir.path("no-config"));
    onTestFinished(() => void vi.unstubAllEnvs());
    const author = ["-c", "user.name=Test", "-c", "user.email=test@example.com"];
    for (const args of [
      ["init", "-b", "main"],
      ["add", "."],
      [...author, "commit", "-m", "Start"],
    ])
      execFileSync("git", args, { cwd: dir.path(), stdio: "ignore" });
    dir.write("crds/a b.yaml", yaml(crd({ scope: "Cluster" })));
    return dir;
  }

  test("is a file, a folder or a glob as it was committed", async () => {
    const { path } = repository();
    for (const source of ["crds", "./crds/", "crds/a b.yaml", "cr*/*.yaml", "."])
      expect((await diff(`git:main:${source}`, path("crds/a b.yaml"))).findings).toMatchObject([
        { rule: "scope" },
      ]);
    expect((await validate(["git:HEAD:."])).findings).toMatchObject([{ file: "git:HEAD:app.yaml", line: 6 }]);
  });

  test("has no CRDs where the path is new, but a commit that is missing stops the run", async () => {
    const { path } = repository();
    const now = path("crds/a b.yaml");
    expect((await diff("git:main:apis", now)).findings).toEqual([]);
    await refusal(validate(["git:main:apis"]));
    expect((await refusal(diff("git:origin/main:crds", now))).reason).toContain("fetch it first");
    for (const source of ["git:main", "git:--help:crds"])
      expect((await refusal(diff(source, now))).reason).toContain("git:REF:PATH");
  });
});
