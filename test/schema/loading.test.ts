import { execFileSync } from "node:child_process";
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { buildSync } from "esbuild";
import { expect, onTestFinished, test } from "vitest";

const program = `
  import { createRequire } from "node:module";
  import { kindOf, problemsOf, widget } from "./support.js";
  const loaded = () => ["zod", "re2js", "@bufbuild/cel"].filter((name) =>
    Object.keys(createRequire(import.meta.url).cache).some((file) => file.includes("node_modules/" + name + "/")));
  const seen = [loaded()];
  for (const more of [{}, { pattern: "^a" }, { rules: [{ rule: "self.lowerAscii() == 'a'" }] }]) {
    seen.push(problemsOf(kindOf({ spec: { type: "string", ...more } }), widget({ spec: "b" })).length, loaded());
  }
  console.log(JSON.stringify(seen));`;

function bundleAndRun(parent: string, packages: "bundle" | "external") {
  const folder = mkdtempSync(join(parent, ".crdkit-bundle-"));
  onTestFinished(() => rmSync(folder, { recursive: true }));
  const outfile = join(folder, "main.mjs");
  buildSync({
    stdin: { contents: program, resolveDir: import.meta.dirname },
    bundle: true,
    platform: "node",
    format: "esm",
    packages,
    outfile,
  });
  return JSON.parse(execFileSync(process.execPath, [outfile], { encoding: "utf8" }));
}

test("each library is loaded only once a schema needs it", () => {
  const seen = bundleAndRun(join(import.meta.dirname, "../../node_modules"), "external");
  expect(seen).toEqual([[], 0, [], 1, ["re2js"], 1, ["re2js", "@bufbuild/cel"]]);
});

test("a bundle validates patterns and rules without node_modules", () => {
  expect(bundleAndRun(tmpdir(), "bundle")).toEqual([[], 0, [], 1, [], 1, []]);
});
