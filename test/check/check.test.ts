import { cpSync, rmSync } from "node:fs";
import { expect, test } from "vitest";
import { digest } from "../../codegen/output/lock.js";
import { crdkit, gadgetFile, project, widgetFile } from "../gen/support.js";
import { crd, object, yaml } from "../read/support.js";

async function generated() {
  const dir = project();
  await dir.gen(["crds"]);
  return dir;
}

test("current code passes, also after a comment in a CRD or a checkout with CRLF", async () => {
  const { check, write, read } = await generated();
  write("crds/widgets.yaml", `# a comment\n${yaml(crd())}`);
  write(`out/${widgetFile}`, read(`out/${widgetFile}`).replaceAll("\n", "\r\n"));
  expect(await check()).toEqual([]);
});

test.each([
  ["is missing", widgetFile, ({ path }) => rmSync(path(`out/${widgetFile}`))],
  [
    "was edited",
    widgetFile,
    ({ write, read }) => write(`out/${widgetFile}`, `${read(`out/${widgetFile}`)}// x\n`),
  ],
  [
    "is out of date",
    widgetFile,
    ({ write }) => write("crds/widgets.yaml", yaml(crd({ schema: object({}) }))),
  ],
  ["is left over", gadgetFile, ({ path }) => rmSync(path("crds/gadgets.yaml"))],
  [
    "is missing",
    "example.com/v1/Zipper.ts",
    ({ write }) => write("crds/z.yaml", yaml(crd({ kind: "Zipper" }))),
  ],
])("a file that %s (%s) fails, and the command that it names fixes it", async (state, file, spoil) => {
  const dir = await generated();
  spoil(dir);
  const before = dir.snapshot();
  const found = (await dir.check()).find((finding) => finding.file === dir.path(`out/${file}`));
  expect(found).toMatchObject({ severity: "error", message: expect.stringContaining(state) });
  expect(dir.snapshot()).toEqual(before);

  await crdkit(/`crdkit (.*)`/.exec(found.message)[1].split(" "));
  expect(await dir.check()).toEqual([]);
});

test("a generated file that the lock file does not list is left over, unless it is in another tree", async () => {
  const { check, path, write } = await generated();
  cpSync(path("out/example.com"), path("out/k8s/example.com"), { recursive: true });
  cpSync(path(`out/${widgetFile}`), path("out/example.com/v1/Old.ts"));
  write("out/example.com/v1/mine.ts", "mine");
  expect(await check()).toMatchObject([{ severity: "error", file: path("out/example.com/v1/Old.ts") }]);
});

test("without the cache, output of a changed emitter with the same version is noticed", async () => {
  const { check, write, read, lock } = await generated();
  const older = `${read(`out/${widgetFile}`)}// as an earlier emitter wrote it\n`;
  const olderLock = lock();
  olderLock.files[widgetFile].content = digest(older);
  write(`out/${widgetFile}`, older);
  write("out/crdkit.lock.json", JSON.stringify(olderLock));
  expect(await check()).toEqual([]);
  expect(await check({ cache: false })).toMatchObject([
    { kind: "Widget", message: expect.stringContaining("--no-cache") },
  ]);
});

test("code from a pipe is not compared with its source, aloud, but an edit to it is still found", async () => {
  const { check, out, write } = project();
  await crdkit(["gen", "--crd", "-", "--out", out], yaml(crd()));
  const warning = { severity: "warning", message: expect.stringContaining("could not compare Widget") };
  expect(await check()).toMatchObject([warning]);
  write(`out/${widgetFile}`, "edited");
  expect(await check()).toMatchObject([
    { severity: "error", message: expect.stringContaining("--crd -") },
    warning,
  ]);
});

test("a source file that is gone fails", async () => {
  const { check, path } = await generated();
  rmSync(path("crds"), { recursive: true });
  expect(await check()).toMatchObject([{ severity: "error", message: expect.stringContaining("--forget") }]);
});
