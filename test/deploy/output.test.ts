import { readFileSync, symlinkSync } from "node:fs";
import { describe, expect, test } from "vitest";
import { writeFolder } from "../../cli/deploy/output.js";
import { crdkit } from "../gen/support.js";
import { folder } from "../read/support.js";
import { objectsIn, ofKind } from "./tools.js";

function written(files: Record<string, string>, present = {}) {
  const dir = folder(present);
  const again = (next: Record<string, string>, force = false) =>
    writeFolder(dir.path(), new Map(Object.entries(next)), force);
  again(files);
  return { ...dir, again };
}

describe("writing into a folder again", () => {
  test("updates and removes its own files, whatever their line ends, and no others", () => {
    const { again, write, snapshot } = written({ a: "1\n", "sub/b": "1\n", c: "1\n" }, { "sub/mine": "x" });
    write("a", "\uFEFF1\r\n");
    expect(again({ a: "2\n", c: "1\n" })).toEqual({ written: ["a"], removed: ["sub/b"], kept: [] });
    expect(snapshot()).toEqual({
      a: "2\n",
      c: "1\n",
      "sub/mine": "x",
      ".crdkit-manifests.json": expect.any(String),
    });
  });

  test("keeps an edit to a file that has nothing new, even by force", () => {
    const { again, write, read } = written({ a: "1", b: "1" });
    write("a", "mine");
    expect(again({ a: "1", b: "2" }, true)).toEqual({ written: ["b"], removed: [], kept: ["a"] });
    expect(read("a")).toBe("mine");
  });

  test.each([
    ["change", "a", { a: "2", b: "2" }],
    ["remove", "a", { b: "2" }],
    ["replace", "new", { a: "1", b: "2", new: "1" }],
  ])("writes nothing if it would %s a file of the user's, unless forced", (_, path, next) => {
    const { again, write, snapshot } = written({ a: "1", b: "1" });
    write(path, "mine");
    const before = snapshot();
    expect(() => again(next)).toThrow(`your own version of ${path} would be lost`);
    expect(snapshot()).toEqual(before);
    again(next, true);
    expect(snapshot()).toEqual({ ...next, ".crdkit-manifests.json": expect.any(String) });
  });

  test("writes and understands version 1 of its record, and refuses a later one", () => {
    const record = readFileSync(new URL("fixtures/manifests-record-v1.json", import.meta.url), "utf8");
    const { again, write, read } = written({ "values.yaml": "replicaCount: 1\n" });
    expect(read(".crdkit-manifests.json")).toBe(record);
    expect(again({ "values.yaml": "replicaCount: 2\n" }).written).toEqual(["values.yaml"]);
    write(".crdkit-manifests.json", record.replace('"version": 1', '"version": 2'));
    expect(() => again({})).toThrow("written by a newer crdkit");
  });

  test("never reaches outside the folder", () => {
    const { again, write, path } = written({});
    symlinkSync(folder().path(), path("link"));
    expect(() => again({ "link/a": "1" }, true)).toThrow("symbolic link");
    write(".crdkit-manifests.json", '{ "files": { "../a": "0" } }');
    expect(() => again({}, true)).toThrow("is not as crdkit wrote it");
  });
});

describe("crdkit manifests", () => {
  const command = ["manifests", "examples/web-app/operator.ts"];
  const withCrd = [...command, "--crd", "examples/web-app/crd.yaml"];

  test("prints CRDs on request, with their conversion where the operator runs", async () => {
    const objects = objectsIn((await crdkit([...withCrd, "-n", "shop"])).stdout);
    expect(objects[0].spec.conversion.webhook.clientConfig.service).toMatchObject({
      name: ofKind(objects, "Service").metadata.name,
      namespace: "shop",
    });
  });

  test("writes a base, with the CRDs", async () => {
    const dir = folder();
    const { stdout } = await crdkit([...withCrd, "--format", "kustomize", "--out", dir.path()]);
    expect(stdout).toContain(`wrote ${dir.path("kustomization.yaml")}\n`);
    expect(dir.read("kustomization.yaml")).toContain("- crds/webapps.web.example.com.yaml");
  });

  test.each([
    ["--format helm", "--format: helm makes a folder"],
    ["--out OUT", "--out: needs --format"],
    ["--format helm --out OUT -n shop", "--namespace: is for `helm install`"],
    ["--format kustomize --out OUT --rbac-only", "--rbac-only: goes with neither"],
  ])("refuses %s", async (flags, message) => {
    const dir = folder();
    const args = flags.split(" ").map((flag) => flag.replace("OUT", dir.path()));
    expect(await crdkit([...command, ...args])).toMatchObject({
      status: 2,
      stderr: expect.stringContaining(message),
    });
    expect(dir.snapshot()).toEqual({});
  });
});
