import { expect, test } from "vitest";
import { diff } from "../../cli/index.js";
import { crd, crdWithSpec, folder, lineOf, object, version, yaml } from "../read/support.js";

async function compare(before: string, after: string) {
  const dir = folder({ "old.yaml": before, "new.yaml": after });
  return (await diff(dir.path("old.yaml"), dir.path("new.yaml"))).findings;
}

const schema = object({ spec: object({ size: { type: "integer" } }) });
const v1 = (rest = {}) => version("v1", schema, rest);
const v2 = (rest = {}, other = schema) => version("v2", other, rest);
const serving = (...versions: object[]) => crd({ versions });
const named = (names: object) => crd({ names: { kind: "Widget", plural: "widgets", ...names } });
const status = { subresources: { status: {} } };
const scale = (path: string) => ({ subresources: { scale: { specReplicasPath: path } } });
const selectable = { selectableFields: [{ jsonPath: ".spec.size" }] };
const webhook = { conversion: { strategy: "Webhook" } };
const movedTo = (other: object) => [v1({ storage: false }), v2({ storage: true }, other)];
const both = "readers+writers";

test.each([
  ["the scope changes", crd(), crd({ scope: "Cluster" }), [`error scope ${both}`]],
  ["the kind changes", crd(), named({ kind: "Thing" }), [`error names ${both}`]],
  ["the plural changes", crd(), named({ plural: "widgetry" }), [`error names ${both}`]],
  ["the list kind changes", crd(), named({ listKind: "Widgets" }), ["error names readers"]],
  ["a short name goes", named({ shortNames: ["wd"] }), crd(), [`warning names ${both}`]],
  ["the CRD goes", crd(), crd({ kind: "Gadget" }), [`error crd ${both}`]],
  ["a version goes", serving(v1(), v2()), crd(), [`error servedVersion ${both}`]],
  [
    "a version stops being served",
    serving(v1(), v2()),
    serving(v1(), v2({ served: false })),
    [`error servedVersion ${both}`],
  ],
  [
    "the storage version goes",
    serving(v1({ served: false }), v2()),
    serving(v2({ storage: true })),
    [`error storedVersion ${both}`],
  ],
  [
    "a version with stored objects goes",
    { ...serving(v1(), v2({ served: false })), status: { storedVersions: ["v2"] } },
    crd(),
    [`error storedVersion ${both}`],
  ],
  [
    "storage moves to a version that lacks a field",
    crd(),
    serving(...movedTo(object({ spec: object({}) }))),
    [`error removed ${both}`],
  ],
  ["the status subresource goes", serving(v1(status)), crd(), ["error statusSubresource writers"]],
  ["the status subresource comes", crd(), serving(v1(status)), ["error statusSubresource writers"]],
  ["the scale subresource goes", serving(v1(scale(".spec.a"))), crd(), [`error scaleSubresource ${both}`]],
  [
    "the scale subresource moves",
    serving(v1(scale(".spec.a"))),
    serving(v1(scale(".spec.b"))),
    [`warning scaleSubresource ${both}`],
  ],
  ["a selectable field goes", serving(v1(selectable)), crd(), ["error selectableFields readers"]],
  ["a conversion webhook comes", crd(), crd(webhook), [`warning conversion ${both}`]],
  ["pruning starts", crd({ preserveUnknownFields: true }), crd(), [`error preserveUnknown ${both}`]],

  ["nothing changes", crd(), crd(), []],
  [
    "a short name or the default list kind comes",
    crd(),
    named({ shortNames: ["wd"], listKind: "WidgetList" }),
    [],
  ],
  ["a version comes", crd(), serving(v1(), v2()), []],
  ["a version starts being served", serving(v1(), v2({ served: false })), serving(v1(), v2()), []],
  ["a version goes that was neither served nor stored", serving(v1(), v2({ served: false })), crd(), []],
  ["a version is deprecated", crd(), serving(v1({ deprecated: true })), []],
  ["storage moves to an equal version", crd(), serving(...movedTo(schema)), []],
  ["storage moves behind a webhook", crd(webhook), crd({ ...webhook, versions: movedTo(object({})) }), []],
  ["scale and a selectable field come", crd(), serving(v1({ ...scale(".spec.a"), ...selectable })), []],
  [
    "a limit on the name goes",
    crd({ schema: object({ metadata: object({ name: { type: "string", maxLength: 9 } }) }) }),
    crd(),
    [],
  ],
  ["a description changes", crd(), crd({ schema: { ...schema, description: "New" } }), []],
])("when %s", async (_, before, after, expected) => {
  const findings = await compare(yaml(before), yaml(after));
  expect(findings.map(({ severity, rule, breaks }) => `${severity} ${rule} ${breaks.join("+")}`)).toEqual(
    expected,
  );
});

test("a new CRD beside the old ones is no finding", async () => {
  expect(await compare(yaml(crd()), yaml(crd({ kind: "Gadget" }), crd()))).toEqual([]);
});

test("a change to a schema names its CRD, version, field and line in the new file", async () => {
  const names = (limit: number) =>
    crdWithSpec(
      `type: object\nproperties:\n  names:\n    type: array\n    items:\n      type: string\n      maxLength: ${limit}`,
    );
  expect(await compare(names(9), names(5))).toEqual([
    {
      severity: "error",
      file: expect.stringContaining("new.yaml"),
      line: lineOf(names(5), "maxLength"),
      kind: "Widget",
      name: "widgets.example.com",
      version: "v1",
      path: "spec.names[]",
      rule: "maxLength",
      breaks: ["writers"],
      message: expect.stringContaining("5"),
    },
  ]);
});

test("a change that cannot be judged is a warning", async () => {
  const matching = (pattern: string) => crdWithSpec(`{ type: string, pattern: "${pattern}" }`);
  expect(await compare(matching("^a+$"), matching("^[ab]+$"))).toMatchObject([
    { severity: "warning", rule: "pattern" },
  ]);
});
