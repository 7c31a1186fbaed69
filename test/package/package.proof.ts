import { mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { pathToFileURL } from "node:url";
import { build } from "esbuild";
import { describe, expect, inject, onTestFinished, test } from "vitest";
import { widgetCrd } from "../client/fixtures.js";
import { cluster } from "../support/cluster.js";
import { run, start } from "./shell.js";
import { authoringCode, crdkit, generatorPackages } from "./support.js";

const { root, repository, tarball, consumer } = inject("places");
const tool = (name: string, ...args: string[]) => run(repository, [`node_modules/.bin/${name}`, ...args]);
const onlyDependencies = ["--include", "dependencies,unlisted", "--no-config-hints"];
const evaluate = (script: string) => run(consumer, ["node", "--input-type=module", "-e", script]);

describe("the tarball", () => {
  test("passes publint", async () => {
    expect(await tool("publint", "run", tarball, "--strict")).toContain("All good");
  });

  test("has types for every entry point", async () => {
    await expect(tool("attw", tarball, "--profile", "esm-only")).resolves.toContain("crdkit/testing");
  });

  test("holds compiled code, templates, the licence and nothing else", async () => {
    const files = (await run(root, ["tar", "tzf", tarball])).trim().split("\n");
    const needed = /^package\/(dist\/.*\.(js|d\.ts)|templates\/.*|package\.json|LICENSE|README\.md)$/;
    expect(files.filter((file) => !needed.test(file))).toEqual([]);
    expect(files).toContain("package/LICENSE");
  });

  test("depends on all that it imports, and on nothing else", async () => {
    expect(await tool("knip", ...onlyDependencies)).toBe("");
    expect(await tool("knip", ...onlyDependencies, "--strict")).toBe("");
  });
});

test("a project that is made from a checkout gets a tarball of it", async () => {
  const project = join(root, "from-checkout");
  await run(repository, ["node", "dist/cli/main.js", "init", project]);
  const { dependencies } = JSON.parse(readFileSync(join(project, "package.json"), "utf8"));
  const code = async (file: string) =>
    (await run(project, ["tar", "tzf", file])).match(/.*(dist|templates)\/.*/g);
  expect(await code(dependencies.crdkit.replace("file:", ""))).toEqual(await code(tarball));
});

describe("installed", () => {
  test("every entry point, and the client-node that npm picked, loads on this Node", async () => {
    const { exports } = JSON.parse(readFileSync(join(repository, "package.json"), "utf8"));
    const entries = Object.keys(exports)
      .filter((path) => !path.endsWith(".json"))
      .map((path) => path.replace("*", "core/v1/Secret"));
    const names = [...entries.map((path) => join("crdkit", path)), "@kubernetes/client-node"];
    expect(await evaluate(`for (const name of ${JSON.stringify(names)}) await import(name);`)).toBe("");
  });

  test("a project that has client-node 2 gets no second copy", async () => {
    const project = join(root, "with-client-node-2");
    mkdirSync(project);
    writeFileSync(join(project, "package.json"), "{}");
    await run(project, ["npm", "install", "--package-lock-only", tarball, "@kubernetes/client-node@2"]);
    const { packages } = JSON.parse(readFileSync(join(project, "package-lock.json"), "utf8"));
    const copies = Object.keys(packages).filter((path) => path.endsWith("@kubernetes/client-node"));
    expect(copies.map((path) => packages[path].version)).toEqual([expect.stringMatching(/^2\./)]);
  });

  test.each(["crdkit", "crdkit/k8s", "crdkit/generated-v1", "crdkit/testing"])(
    "nothing that %s can load is part of the generator",
    async (entry) => {
      const { metafile } = await build({
        stdin: { contents: `export * from "${entry}";`, resolveDir: consumer },
        ...{ bundle: true, platform: "node", format: "esm", write: false, metafile: true },
      });
      const modules = Object.keys(metafile.inputs);
      expect(modules).toContainEqual(expect.stringContaining("crdkit/dist/src/"));
      expect(modules.filter((path) => generatorPackages.test(path))).toEqual([]);
      if (entry !== "crdkit/testing") expect(modules.filter((path) => authoringCode.test(path))).toEqual([]);
    },
  );
});

describe("it generates from a CRD and runs an operator", () => {
  test("from a tarball", () => generateAndRun(consumer, "tarball.package.test"));

  test("from a git URL, which a new project then depends on too", async () => {
    const project = join(root, "from-git");
    const url = `git+${pathToFileURL(repository).href}`;
    mkdirSync(project);
    writeFileSync(join(project, "package.json"), "{}");
    await run(project, ["npm", "install", url]);
    await generateAndRun(project, "git.package.test");

    await run(project, [crdkit, "init", "next"]);
    const { dependencies } = JSON.parse(readFileSync(join(project, "next/package.json"), "utf8"));
    expect(dependencies.crdkit).toContain(`${url}#`);
  });
});

async function generateAndRun(project: string, group: string) {
  writeFileSync(join(project, "crd.json"), JSON.stringify(widgetCrd(group)));
  writeFileSync(
    join(project, "operator.ts"),
    `import { Operator } from "crdkit";
     import { Widget } from "./generated/${group}/v1/Widget.js";
     const count = Widget.onCreate({ into: "count" }, ({ object }) => (object.spec.size ?? 0) * 2);
     export default new Operator({ name: "${group}", handlers: [count] });`,
  );
  await run(project, [crdkit, "gen", "--crd", "crd.json"]);
  await cluster.installCrds(widgetCrd(group));
  const path = `/apis/${group}/v1/namespaces/default/widgets`;
  await cluster.request("POST", path, {
    apiVersion: `${group}/v1`,
    kind: "Widget",
    metadata: { name: "a" },
    spec: { size: 21 },
  });

  const operator = start(project, [crdkit, "run", "operator.ts"], { KUBECONFIG: cluster.kubeConfig });
  onTestFinished(async () => void (await operator.stop("SIGKILL")));
  await expect.poll(() => operator.printed.all).toContain("has started");
  await expect.poll(() => cluster.request("GET", `${path}/a`)).toMatchObject({ status: { count: 42 } });
  expect(await operator.stop()).toBe(0);
}
