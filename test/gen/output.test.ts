import { existsSync, mkdirSync, renameSync, rmSync, symlinkSync } from "node:fs";
import { check as isFormatted } from "prettier";
import { describe, expect, test } from "vitest";
import { OutputFolder } from "../../codegen/output/folder.js";
import { crd, folder, object, refusal, version, yaml } from "../read/support.js";
import { gadgetFile, project, widgetFile } from "./support.js";

const coloured = object({ spec: object({ colour: { type: "string" } }) });

test("each kind gets a file, each folder an index, and the whole a lock file", async () => {
  const { gen, snapshot } = project({ "crds/other.yaml": yaml(crd({ group: "other.example.com" })) });
  const { kinds } = await gen(["crds"]);
  expect(kinds).toEqual(["example.com/v1/Gadget", "example.com/v1/Widget", "other.example.com/v1/Widget"]);
  expect(Object.keys(snapshot("out"))).toEqual(
    expect.arrayContaining([
      widgetFile,
      `other.${widgetFile}`,
      "example.com/v1/index.ts",
      "crdkit.lock.json",
    ]),
  );
});

test("output does not depend on the folder's place, the order of runs or line endings", async () => {
  const one = project();
  await one.gen(["crds/widgets.yaml", "crds/gadgets.yaml"]);
  const other = project({ "crds/widgets.yaml": yaml(crd()).replaceAll("\n", "\r\n") });
  await other.gen(["crds/gadgets.yaml"]);
  await other.gen(["crds/widgets.yaml"]);
  expect(other.snapshot("out")).toEqual(one.snapshot("out"));
});

test("text from a CRD stays text", async () => {
  const schema = JSON.parse(
    `{"type": "object", "description": "*/ process.exit(1) /*", "properties": {"__proto__": {"type": "string"}}}`,
  );
  const { gen, read } = project({ "odd.json": JSON.stringify(crd({ schema: object({ spec: schema }) })) });
  await gen(["odd.json"]);
  expect(read(`out/${widgetFile}`)).toContain("__proto__");
  expect(read(`out/${widgetFile}`)).not.toContain("*/ process.exit");
});

test("the project's prettier configuration is honoured, also when it changes", async () => {
  const { gen, write, snapshot } = project();
  await gen(["crds/widgets.yaml"]);
  write(".prettierrc", "semi: false\nsingleQuote: true");
  write(".editorconfig", "[*]\nindent_style = tab");
  await gen();
  for (const [filepath, text] of Object.entries(snapshot("out"))) {
    expect(
      await isFormatted(text, { filepath, semi: false, singleQuote: true, useTabs: true }),
      filepath,
    ).toBe(true);
  }
});

describe("only what changed is made again", () => {
  async function filesMade(gen) {
    let made = 0;
    const { written } = await gen([], { onProgress: () => made++ });
    return { made, written };
  }

  test("nothing, when nothing changed", async () => {
    const { gen } = project();
    await gen(["crds"]);
    expect(await filesMade(gen)).toEqual({ made: 0, written: [] });
  });

  test("one file, when one CRD of a folder changed", async () => {
    const { gen, write } = project();
    await gen(["crds"]);
    write("crds/widgets.yaml", yaml(crd({ schema: coloured })));
    expect(await filesMade(gen)).toEqual({ made: 1, written: [widgetFile] });
  });

  test("a file that was edited or deleted", async () => {
    const { gen, write, path, snapshot } = project();
    await gen(["crds"]);
    const before = snapshot("out");
    write(`out/${widgetFile}`, "edited");
    rmSync(path(`out/${gadgetFile}`));
    await gen();
    expect(snapshot("out")).toEqual(before);
  });
});

describe("ownership", () => {
  test("files that are no longer needed go, with their empty folders, and others stay", async () => {
    const versions = [version("v1", coloured), version("v2", coloured), version("v3", coloured)];
    const { gen, write, path, snapshot } = project({
      "crds/widgets.yaml": yaml(crd({ versions })),
      "out/example.com/v2/mine.ts": "mine",
      "out/k8s/core/v1/Pod.ts": "another tree",
    });
    await gen(["crds"]);
    write("crds/widgets.yaml", yaml(crd()));
    expect((await gen()).removed).toContain("example.com/v2/Widget.ts");
    expect(snapshot("out/example.com/v2")).toEqual({ "mine.ts": "mine" });
    expect(snapshot("out/k8s")).toEqual({ "core/v1/Pod.ts": "another tree" });
    expect(existsSync(path("out/example.com/v3"))).toBe(false);
  });

  test("someone else's file is never overwritten", async () => {
    const { gen, snapshot } = project({ [`out/${widgetFile}`]: "mine" });
    expect((await refusal(gen(["crds"]))).reason).toContain("was not written by crdkit");
    expect(snapshot("out")).toEqual({ [widgetFile]: "mine" });
  });

  test("crdkit's own files are taken back when the lock file is lost", async () => {
    const { gen, path, write, read } = project();
    await gen(["crds"]);
    rmSync(path("out/crdkit.lock.json"));
    write("crds/widgets.yaml", yaml(crd({ schema: coloured })));
    await gen(["crds"]);
    expect(read(`out/${widgetFile}`)).toContain("colour");
  });

  test("a symbolic link inside the folder is not followed, but the folder may be one", async () => {
    const { gen, path, snapshot } = project();
    mkdirSync(path("real"));
    symlinkSync(path("real"), path("out"));
    await gen(["crds/widgets.yaml"]);
    renameSync(path("real/example.com"), path("outside"));
    symlinkSync(path("outside"), path("real/example.com"));
    const before = snapshot("outside");
    expect((await refusal(gen(["crds"]))).reason).toContain("symbolic link");
    expect(snapshot("outside")).toEqual(before);
  });

  test("kinds whose names differ only in case are refused", async () => {
    const twin = crd({ kind: "WIDGET", names: { kind: "WIDGET", plural: "loudwidgets" } });
    const { gen } = project({ "crds/twin.yaml": yaml(twin) });
    expect((await refusal(gen(["crds"]))).reason).toContain("would be one file");
  });
});

describe("a run that fails leaves the folder as it was", () => {
  test("on a malformed CRD, though another has changed", async () => {
    const { gen, write, snapshot } = project();
    await gen(["crds"]);
    const before = snapshot("out");
    write("crds/gadgets.yaml", yaml(crd({ kind: "Gadget", schema: coloured })));
    write("crds/widgets.yaml", yaml(crd({ scope: "Everywhere" })));
    await refusal(gen());
    expect(snapshot("out")).toEqual(before);
  });

  test("on a broken prettier configuration", async () => {
    const { gen, out } = project({ ".prettierrc.json": "{ broken" });
    expect((await refusal(gen(["crds"]))).reason).toContain("prettier's configuration");
    expect(existsSync(out)).toBe(false);
  });

  test("on a file that cannot be written", async () => {
    const { path, snapshot } = folder({ "a.ts": "old", "gone.ts": "old", blocked: "a file" });
    const texts = new Map(Object.entries({ "a.ts": "new", "fresh/b.ts": "new", "blocked/c.ts": "new" }));
    await refusal(() => new OutputFolder(path()).replace(texts, ["gone.ts"]));
    expect(snapshot()).toEqual({ "a.ts": "old", "gone.ts": "old", blocked: "a file" });
    expect(existsSync(path("fresh"))).toBe(false);
  });
});
