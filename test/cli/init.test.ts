import { existsSync, writeFileSync } from "node:fs";
import { resolve } from "node:path";
import { describe, expect, test } from "vitest";
import { check, init, validate } from "../../cli/index.js";
import { findDependency } from "../../cli/scaffold/dependency.js";
import { crdkit as cli } from "../gen/support.js";
import { crd, folder, object, version, yaml } from "../read/support.js";

const crdkit = "git+https://example.com/crdkit.git";

describe("init", () => {
  test("writes a project with current generated code, a valid sample and no placeholder left", async () => {
    const dir = folder();
    const { status, stdout } = await cli(["init", dir.path("My Greeter!"), "--crdkit", crdkit]);
    expect([status, stdout]).toEqual([0, expect.stringContaining("my-greeter.example.com")]);

    const files = dir.snapshot("My Greeter!");
    const path = (name: string) => dir.path(`My Greeter!/${name}`);
    expect(Object.keys(files)).toEqual(expect.arrayContaining([".gitignore", ".github/workflows/ci.yaml"]));
    expect(Object.values(files).join()).not.toMatch(/__[A-Z]+__/);
    expect(JSON.parse(files["package.json"]!)).toMatchObject({
      name: "my-greeter",
      dependencies: { crdkit },
    });
    expect((await check({ out: path("generated") })).findings).toEqual([]);
    expect((await validate([path("sample.yaml")], { crds: [path("crds")] })).findings).toEqual([]);
  });

  test("brings the YAML that its api.ts gives", async () => {
    const dir = folder();
    await init(dir.path(), { name: "greeter.example.com", crdkit });
    // In place of `npm install`.
    const paths = {
      "crdkit/crd": [resolve("src/define/index.ts")],
      zod: [resolve("node_modules/zod/index.js")],
    };
    writeFileSync(dir.path("tsconfig.json"), JSON.stringify({ compilerOptions: { paths } }));
    const report = await check({ out: dir.path("generated"), crdModules: [dir.path("api.ts")] });
    expect(report).toEqual({ findings: [], summary: expect.stringContaining("1 kind") });
  });

  test("copies only the chosen CRDs, and handles the first", async () => {
    const dir = folder({
      "bundle.yaml": ["Widget", "Gadget", "Gizmo"].map((kind) => yaml(crd({ kind }))).join("---\n"),
    });
    const result = await init(dir.path("p"), {
      crds: [dir.path("bundle.yaml")],
      only: ["gizmos", "Widget"],
      crdkit,
    });
    expect(result.kind).toBe("Gizmo");
    expect(Object.keys(dir.snapshot("p/crds")).sort()).toEqual([
      "gizmos.example.com.yaml",
      "widgets.example.com.yaml",
    ]);
    expect(dir.read("p/src/operator.ts")).toContain(
      'import { Gizmo } from "../generated/example.com/v1/Gizmo.js"',
    );
  });

  test("copies the versions of all of a CRD's documents", async () => {
    const documents = ["v1", "v2"].map((name) =>
      crd({ versions: [version(name, object({}), { storage: true })] }),
    );
    const dir = folder({ "bundle.yaml": yaml(...documents) });
    await init(dir.path("p"), { crds: [dir.path("bundle.yaml")], crdkit });
    expect(existsSync(dir.path("p/generated/example.com/v2/Widget.ts"))).toBe(true);
    expect((await validate([dir.path("p/crds")])).findings).toEqual([]);
  });

  test("writes nothing if one of its files exists", async () => {
    const dir = folder({ "package.json": "mine" });
    await expect(init(dir.path(), { crdkit })).rejects.toThrow("already has package.json");
    expect(dir.snapshot()).toEqual({ "package.json": "mine" });
  });

  test.each([
    [{ name: 'a"b.com' }, "--name: must be"],
    [{ name: "nodot" }, "--name: must be"],
    [{ only: ["Widget"] }, "--only: picks kinds"],
    [{ crds: ["/no/such.yaml"] }, "/no/such.yaml: "],
  ])("%j is refused before the folder is made", async (options, message) => {
    const target = folder().path("p");
    await expect(init(target, { ...options, crdkit })).rejects.toThrow(message);
    expect(existsSync(target)).toBe(false);
  });
});

describe("a new project depends on crdkit", () => {
  function installedFrom(resolved: string) {
    const record = JSON.stringify({ packages: { "node_modules/crdkit": { resolved } } });
    const dir = folder({ "app/node_modules/.package-lock.json": record, "crdkit.tgz": "packed" });
    return findDependency(undefined, dir.path("app/node_modules/crdkit"));
  }

  test.each(["git+ssh://git@example.com/crdkit.git#0a1b2c", "https://example.com/crdkit.tgz"])(
    "by %s",
    async (spec) => {
      expect(await installedFrom(spec)).toEqual({ spec });
    },
  );

  test("without the credentials that were in its URL", async () => {
    expect(await installedFrom("git+https://me:token@example.com/crdkit.git")).toEqual({ spec: crdkit });
  });

  test("by a copy of its tarball", async () => {
    const { spec, tarball } = await installedFrom("file:../crdkit.tgz");
    expect([spec, String(tarball)]).toEqual([
      expect.stringMatching(/^file:vendor\/crdkit-.*\.tgz$/),
      "packed",
    ]);
  });
});
