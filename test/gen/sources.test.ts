import { renameSync, rmSync } from "node:fs";
import { describe, expect, test } from "vitest";
import { generateOnChange } from "../../codegen/output/watch.js";
import { crd, notices, object, refusal, serve, version, yaml } from "../read/support.js";
import { crdkit, project, widgetFile } from "./support.js";

const [widget, gadget] = ["example.com/v1/Widget", "example.com/v1/Gadget"];
const withField = (name: string) =>
  yaml(crd({ schema: object({ spec: object({ [name]: { type: "string" } }) }) }));

test("a run adds to what the folder holds, and records paths relative to it", async () => {
  const { gen, lock } = project();
  await gen(["crds/widgets.yaml"]);
  expect((await gen(["crds/gadgets.yaml"])).kinds).toEqual([gadget, widget]);
  expect(lock().sources.map(({ location }) => location)).toEqual([
    "../crds/gadgets.yaml",
    "../crds/widgets.yaml",
  ]);
});

test("a recorded glob finds files that were added later", async () => {
  const { gen, write } = project();
  await gen(["crds/w*.yaml"]);
  write("crds/whistles.yaml", yaml(crd({ kind: "Whistle" })));
  expect((await gen()).kinds).toEqual(["example.com/v1/Whistle", widget]);
});

test("with no source and no lock file there is nothing to do, which is an error", async () => {
  expect((await refusal(project().gen())).reason).toContain("--crd");
});

describe("only", () => {
  test("is remembered, added to, and lifted by naming the source without it", async () => {
    const { gen } = project({ "crds/z.yaml": yaml(crd({ kind: "Zipper" })) });
    await gen(["crds"], { only: ["widgets.example.com"] });
    expect((await gen([], { cache: false })).kinds).toEqual([widget]);
    expect((await gen(["crds"], { only: ["Gadget"] })).kinds).toEqual([gadget, widget]);
    expect((await gen(["crds"])).kinds).toHaveLength(3);
  });

  test("can pick one version", async () => {
    const versions = [version("v1", object({})), version("v2", object({}))];
    const { gen } = project({ "crds/widgets.yaml": yaml(crd({ versions })) });
    expect((await gen(["crds"], { only: ["widget.v2.example.com"] })).kinds).toEqual([
      "example.com/v2/Widget",
    ]);
  });

  test.each([
    ["Wdgets", "did you mean widgets?"],
    ["Zipper", "the sources have Gadget, Widget"],
  ])("with %s, which matches nothing, says what there is", async (name, hint) => {
    const error = await refusal(project().gen(["crds"], { only: ["Widget", name] }));
    expect(error.message).toBe(`--only ${name}: matches no kind; ${hint}`);
  });
});

describe("a version that is not served", () => {
  const versions = [
    version("v1", object({})),
    version("v2", object({})),
    version("v0", object({}), { served: false }),
  ];
  const text = yaml(crd({ versions }));

  test("is skipped aloud, and the summary counts kinds and versions apart", async () => {
    const { path, out } = project({ "crds/widgets.yaml": text });
    const { stdout, stderr } = await crdkit(["gen", "--crd", path("crds"), "--out", out]);
    expect(stdout).toContain(`2 kinds (3 versions) in ${out}`);
    expect(stderr).toContain("crds: skipped 1 version with served: false: Widget v0\n");
  });

  test("cannot be picked", async () => {
    const { gen } = project({ "crds/widgets.yaml": text });
    const error = await refusal(gen(["crds"], { only: ["example.com/v0/Widget"] }));
    expect(error.reason).toContain("Widget v0 is not served");
  });
});

test.each([
  [{ crd: ["crds"] }, 'no option "crd"'],
  [{ crds: "crds" }, "crds must be a list"],
  [{ out: "" }, "out must be a string that is not empty"],
])("the options %j are refused", async (options, cause) => {
  await expect(project().gen([], options)).rejects.toThrow(cause);
});

describe("two sources of one kind", () => {
  test("are refused if they differ and are named together", async () => {
    const { gen } = project({ "next.yaml": withField("colour") });
    expect((await refusal(gen(["crds", "next.yaml"]))).reason).toContain("differently");
  });

  test("leave it to the one named last, also in later runs", async () => {
    const { gen, read } = project({ "next.yaml": withField("colour") });
    await gen(["crds"]);
    await gen(["next.yaml"]);
    expect((await gen([], { cache: false })).written).toEqual([]);
    expect(read(`out/${widgetFile}`)).toContain("colour");
  });

  test("become one when a file has moved", async () => {
    const { gen, path, lock } = project();
    await gen(["crds/widgets.yaml"]);
    renameSync(path("crds/widgets.yaml"), path("moved.yaml"));
    await gen(["moved.yaml"]);
    expect(lock().sources).toMatchObject([{ location: "../moved.yaml" }]);
  });
});

describe("a source that cannot be read again", () => {
  test("keeps its output, with a notice, until it is forgotten", async () => {
    const { gen, path } = project();
    const { lines, notify } = notices();
    await gen(["crds/widgets.yaml", "crds/gadgets.yaml"]);
    rmSync(path("crds/widgets.yaml"));
    expect(await gen([], { onNotice: notify })).toMatchObject({ kinds: [gadget, widget], removed: [] });
    expect(lines).toEqual([expect.stringContaining("its output is kept")]);
    expect((await gen([], { forget: [path("crds/widgets.yaml")] })).removed).toEqual([widgetFile]);
  });

  test("is an error if it was the only one", async () => {
    const { gen, path } = project();
    await gen(["crds/widgets.yaml"]);
    rmSync(path("crds/widgets.yaml"));
    expect((await refusal(gen())).reason).toContain("no such file");
  });

  test("such as a cluster is not taken for current in silence", async () => {
    const { gen, lock, write } = project();
    const { lines, notify } = notices();
    await gen(["crds"]);
    const sources = [{ type: "cluster", location: "widgets", kinds: lock().sources[0].kinds }];
    write("out/crdkit.lock.json", JSON.stringify({ ...lock(), sources }));
    await gen([], { onNotice: notify });
    expect(lines).toEqual([expect.stringContaining("`--from-cluster widgets` reads that again")]);
  });

  test("such as a pipe adds to earlier pipes, and replaces their versions of its kinds", async () => {
    const { gen, out } = project();
    const pipe = (document: object) => crdkit(["gen", "--crd", "-", "--out", out], yaml(document));
    await pipe(crd());
    await pipe(crd({ kind: "Gadget" }));
    await pipe(crd({ versions: [version("v2", object({}))] }));
    expect((await gen()).kinds).toEqual([gadget, "example.com/v2/Widget"]);
  });
});

test("a URL is read again, and recorded without its token", async () => {
  let body = withField("first");
  const url = await serve((_, response) => response.end(body));
  const { gen, read, lock } = project();
  await gen([], { crds: [`${url}/crd.yaml?token=secret`] });
  body = withField("second");
  await gen();
  expect(read(`out/${widgetFile}`)).toContain("second");
  expect(lock().sources).toMatchObject([{ type: "url", location: `${url}/crd.yaml` }]);
});

test("watching outlives a broken file, and picks up its repair", async () => {
  const { out, path, write, read } = project();
  const [results, errors] = [[], []];
  const stop = new AbortController();
  const watching = generateOnChange({
    out,
    crds: [path("crds")],
    signal: stop.signal,
    onResult: (result) => results.push(result),
    onError: (error) => errors.push(error),
  });
  await expect.poll(() => results).toHaveLength(1);
  write("crds/widgets.yaml", `${withField("colour")} broken: [`);
  await expect.poll(() => errors).toHaveLength(1);
  write("crds/widgets.yaml", withField("colour"));
  await expect.poll(() => read(`out/${widgetFile}`)).toContain("colour");
  stop.abort();
  await watching;
});
