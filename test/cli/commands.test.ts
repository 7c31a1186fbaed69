import { execFile } from "node:child_process";
import { fileURLToPath } from "node:url";
import { promisify } from "node:util";
import { describe, expect, onTestFinished, test } from "vitest";
import { typedPath } from "../../cli/options.js";
import { crdkit, project, widgetFile } from "../gen/support.js";
import { folder } from "../read/support.js";

test("gen lists what it wrote and sums up", async () => {
  const { path, out } = project();
  const args = ["gen", "--crd", path("crds/widgets.yaml"), "--crd", path("crds/gadgets.yaml"), "--out", out];
  expect(await crdkit(args)).toMatchObject({
    status: 0,
    stdout: expect.stringContaining(`wrote ${out}/${widgetFile}\n`),
  });
  expect(await crdkit(args)).toEqual({
    status: 0,
    stdout: `2 kinds in ${out}: nothing to change.\n`,
    stderr: "",
  });
});

test("a missing or malformed CRD file gives file, line and cause, exit status 2, and leaves earlier output", async () => {
  const { gen, path, out, snapshot } = project({ "bad.yaml": "a:\n  b: 1\n c: 2\n" });
  await gen(["crds"]);
  const before = snapshot("out");
  expect(await crdkit(["gen", "--crd", path("bad.yaml"), "--out", out])).toEqual({
    status: 2,
    stdout: "",
    stderr: `error: ${path("bad.yaml")}:3: is not valid YAML or JSON: bad indentation of a mapping entry\n`,
  });
  expect(await crdkit(["gen", "--crd", path("absent.yaml"), "--out", out])).toEqual({
    status: 2,
    stdout: "",
    stderr: `error: ${path("absent.yaml")}: cannot be read: no such file or folder\n`,
  });
  expect(snapshot("out")).toEqual(before);
});

test.each(["gen", "check", "diff", "validate"])(
  "%s has help, and refuses an unknown option",
  async (command) => {
    expect(await crdkit([command, "--help"])).toMatchObject({
      status: 0,
      stdout: expect.stringContaining("Usage"),
    });
    expect(await crdkit([command, "--typo"])).toMatchObject({ status: 2, stdout: "" });
  },
);

test.each(["--out", "--crd", "--from-cluster"])(
  "%s does not take the next flag for its value",
  async (flag) => {
    expect(await crdkit(["gen", flag, "--no-cache"])).toMatchObject({
      status: 2,
      stderr: expect.stringContaining("the value is missing"),
    });
  },
);

const main = fileURLToPath(new URL("../../cli/main.ts", import.meta.url));

test("an operator's file that prints and starts a timer neither spoils the JSON nor keeps the command running", async () => {
  const { path } = project({
    "operator.mjs": 'console.log("banner"); setInterval(() => {}, 1000);\nexport default 1;',
  });
  const args = ["diff", path("crds"), path("crds"), "--operator", path("operator.mjs"), "--format", "json"];
  const run = promisify(execFile)(process.execPath, ["--import", "tsx", main, ...args]);
  onTestFinished(() => void run.child.kill());
  const { code, stdout, stderr } = await run.catch((error) => error);
  expect(code).toBe(2);
  expect(JSON.parse(stdout).findings).toMatchObject([
    { message: expect.stringContaining("not an Operator") },
  ]);
  expect(stderr).toContain("banner");
});

test("with nothing changed, neither the YAML parser nor the emitter is loaded", async () => {
  const listLoads = `import { register } from "node:module";
    register("data:text/javascript," + encodeURIComponent(\`import { writeSync } from "node:fs";
      export const load = (url, context, next) => (writeSync(2, url + " "), next(url, context));\`));`;
  const { gen, path, out } = project({ "list-loads.mjs": listLoads });
  await gen(["crds"]);
  const args = ["--import", "tsx", "--import", path("list-loads.mjs"), main, "check", "--out", out];
  const { stdout, stderr } = await promisify(execFile)(process.execPath, args);
  expect(stdout).toContain("no findings");
  expect(stderr).toContain("output/plan.ts");
  expect(stderr).not.toMatch(
    /js-yaml|re2js|ts-morph|openapi-typescript|\/emit\/|prettier\/plugins|\/client\//,
  );
});

describe("under npm run, from a subfolder", () => {
  function pathUnder(script: string, path: string) {
    const dir = folder({ "package.json": JSON.stringify({ scripts: { gen: script } }), "crds/a.yaml": "" });
    const env = {
      INIT_CWD: dir.path("sub"),
      npm_package_json: dir.path("package.json"),
      npm_lifecycle_event: "gen",
    };
    return typedPath(path, env, dir.path());
  }

  test("a typed path starts where the user stands", () => {
    expect(pathUnder("crdkit gen", "crds/a.yaml")).toBe("sub/crds/a.yaml");
  });

  test("a path in the script starts at the package", () => {
    expect(pathUnder("crdkit gen --crd=crds", "crds")).toBe("crds");
    expect(pathUnder("crdkit gen --crd crds/*.yaml", "crds/a.yaml")).toBe("crds/a.yaml");
  });

  test("a path that another program passes starts at the working directory", () => {
    expect(pathUnder("node build.js", "crds")).toBe("crds");
  });
});
