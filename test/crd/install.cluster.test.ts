import { symlinkSync } from "node:fs";
import { describe, expect, test } from "vitest";
import { readCrds } from "../../codegen/read/crds.js";
import { crd, folder, lineOf, object, refusal, version, yaml } from "../read/support.js";
import { cluster, describeCluster } from "../support/cluster.js";
import { testKind } from "../support/kinds.js";

type Files = Record<string, string | Buffer>;

const crdsPath = "/apis/apiextensions.k8s.io/v1/customresourcedefinitions";
const installed = (group: string) => cluster.request("GET", `${crdsPath}/widgets.${group}`);

let groups = 0;
const newGroup = () => `g${++groups}.install.test`;

const described = (group: string, description = "right", kind = "Widget") =>
  crd({ group, kind, schema: object({}, { description }) });

/** A Widget CRD whose root schema has these lines of YAML in place of its description. */
const withLines = (group: string, lines: string) =>
  yaml(described(group)).replace(/^( *)description: right$/m, (_, indent) => lines.replace(/^/gm, indent));

describeCluster("the generator and installCrds read the same CRD", () => {
  async function expectRight(group: string, source: string) {
    await cluster.installCrds(source);
    expect((await installed(group)).spec.versions[0].schema.openAPIV3Schema.description).toBe("right");
    const widgets = (await readCrds([source])).filter(({ kind }) => kind === "Widget");
    expect(widgets.map(({ versions }) => versions[0].definition.schema.description)).toEqual(["right"]);
  }

  test.each<[string, (group: string) => string | Buffer]>([
    ["UTF-16", (group) => Buffer.from(`\uFEFF${yaml(described(group))}`, "utf16le")],
    ["a repeated key", (group) => withLines(group, "description: wrong\ndescription: right")],
    ["a merge below a key", (group) => withLines(group, "description: wrong\n<<: { description: right }")],
    ["an unknown tag", (group) => withLines(group, "description: !note right")],
    ["a binary scalar", (group) => withLines(group, "description: !!binary cmlnaHQ=")],
    [
      "a bracket that closes in the first column",
      (group) => withLines(group, "description: right\nrequired: [END").replace("END", "\n]"),
    ],
    [
      "JSON objects that follow one another",
      (group) =>
        [described(group, "other", "Gadget"), described(group)].map((one) => JSON.stringify(one)).join("\n"),
    ],
    [
      "the server's own list, whose items have no kind",
      (group) => {
        const { apiVersion, kind, ...item } = described(group);
        return yaml({ apiVersion, kind: `${kind}List`, items: [item] });
      },
    ],
    ["a JSON array", (group) => JSON.stringify([described(group)])],
    [
      "another group's kind of the same name",
      (group) => yaml({ ...described(group, "wrong"), apiVersion: "other.test/v1" }, described(group)),
    ],
  ])("from a file with %s", async (_, content) => {
    const group = newGroup();
    await expectRight(group, folder().write("crd.yaml", content(group)));
  });

  test.each<[string, (group: string) => Files]>([
    [
      "a hidden copy",
      (group) => ({ ".old/crd.yaml": yaml(described(group, "wrong")).replace("v1\n", "v0\n") }),
    ],
    ["node_modules", () => ({ "node_modules/a/crd.yaml": "kind: CustomResourceDefinition\n{" })],
    ["a Helm template of something else", () => ({ "role.yaml": "{{- if .Values.rbac }}\nkind: Role\n" })],
    [
      "a kustomize patch",
      (group) => ({ "patch.yaml": yaml({ ...crd({ group }), spec: { conversion: { strategy: "None" } } }) }),
    ],
  ])("from a folder that also has %s", async (_, others) => {
    const group = newGroup();
    await expectRight(group, folder({ "crd.yaml": yaml(described(group)), ...others(group) }).path());
  });

  test("from a folder that has a link to itself", async () => {
    const group = newGroup();
    const dir = folder({ "crd.yaml": yaml(described(group)) });
    symlinkSync(dir.path(), dir.path("loop.yaml"));
    await expectRight(group, dir.path());
  });

  test("from two documents with a version each", async () => {
    const group = newGroup();
    const [first, second] = ["v1", "v2"].map((name) =>
      crd({ group, versions: [version(name, object({}), { storage: true })] }),
    );
    const file = folder().write("crd.yaml", yaml(first, second));
    await cluster.installCrds(file);
    expect((await installed(group)).spec.versions).toMatchObject([
      { name: "v1", storage: true },
      { name: "v2", storage: false },
    ]);
    expect((await readCrds([file]))[0].versions.map(({ name }) => name)).toEqual(["v1", "v2"]);
  });
});

describeCluster("the generator and installCrds refuse, in the same words,", () => {
  test.each<[string, (group: string) => string | Buffer, string]>([
    [
      "a misspelt kind beside a good CRD",
      (group) => yaml(described(group, "other", "Gadget"), { ...described(group), kind: "CustomResource" }),
      "kind must be CustomResourceDefinition",
    ],
    [
      "two definitions of one version",
      (group) => yaml(described(group), described(group, "wrong")),
      "differs from its definition",
    ],
    [
      "text in another encoding",
      (group) => Buffer.from(yaml(described(group, "caf\u00e9")), "latin1"),
      "is not valid UTF-8",
    ],
    ["a number that JSON cannot hold", (group) => withLines(group, "maxProperties: .inf"), "JSON can hold"],
    ["v1beta1", (group) => yaml(described(group)).replace("io/v1", "io/v1beta1"), "Kubernetes 1.22 removed"],
    ["a patch alone", (group) => yaml({ ...crd({ group }), spec: {} }), "kustomize"],
  ])("%s", async (_, content, cause) => {
    const file = folder().write("crd.yaml", content(newGroup()));
    const { message } = await refusal(readCrds([file]));
    expect(message).toContain(cause);
    await expect(cluster.installCrds(file)).rejects.toThrow(message);
  });
});

describeCluster("installCrds goes by the server", () => {
  describe("and takes what is too unclear to generate from:", () => {
    test.each([
      ["a version without served", version("v2", object({}), { served: undefined }), "served must be"],
      [
        "properties on a string",
        version("v2", object({ a: { type: "string", properties: { b: { type: "string" } } } })),
        "belongs to type object",
      ],
    ])("%s", async (_, second, cause) => {
      const group = newGroup();
      const text = JSON.stringify(crd({ group, versions: [version("v1", object({})), second] }));
      const file = folder().write("crd.json", text);
      expect((await refusal(readCrds([file]))).reason).toContain(cause);
      await cluster.installCrds(file);
      expect((await installed(group)).spec.versions[1].served).toBe(second.served ?? false);
    });
  });

  test("and passes on its refusal of a schema", async () => {
    const untyped = crd({ group: newGroup(), schema: object({ a: {} }) });
    await expect(cluster.installCrds(untyped)).rejects.toMatchObject({ code: 422 });
  });

  test.each([{}, { name: "widgets" }])(
    "and refuses the metadata %j, also beside a good CRD",
    async (metadata) => {
      const group = newGroup();
      const bad = { ...described(group), metadata };
      await expect(cluster.request("POST", crdsPath, bad)).rejects.toMatchObject({ code: 422 });
      const text = yaml(described(group, "other", "Gadget"), bad);
      const line = lineOf(text, metadata.name ? "name: widgets" : "metadata:");
      await expect(cluster.installCrds(folder().write("crd.yaml", text))).rejects.toThrow(
        `crd.yaml:${line}: metadata.name must be widgets.${group}`,
      );
    },
  );

  test("and refuses two scopes for one kind", async () => {
    const group = newGroup();
    const other = crd({ group, scope: "Cluster", versions: [version("v2", object({}), { storage: true })] });
    await expect(cluster.installCrds([crd({ group }), other])).rejects.toThrow("another plural or scope");
  });

  test("and leaves out what ties an exported CRD to its cluster", async () => {
    const group = newGroup();
    const exported = crd({ group });
    const uid = "00000000-0000-0000-0000-000000000000";
    const ownerReferences = [{ apiVersion: "v1", kind: "Namespace", name: "gone", uid }];
    const labels = { a: "b" };
    Object.assign(exported.metadata, { uid, resourceVersion: "1", ownerReferences, labels });
    await cluster.installCrds(exported);
    const { metadata } = await installed(group);
    expect(metadata.labels).toEqual(labels);
    expect(metadata.ownerReferences).toBeUndefined();
  });

  test("a list that has only its items is installed", async () => {
    const Widget = testKind("bare-list.install.test");
    await cluster.installCrds({ items: [Widget.crd] });
    expect(await cluster.client.list(Widget)).toEqual([]);
  });
});
