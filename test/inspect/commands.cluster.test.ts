import { fileURLToPath } from "node:url";
import { stripVTControlCharacters } from "node:util";
import { ConfigMap } from "crdkit/k8s";
import { expect, test, vi } from "vitest";
import { explanationText } from "../../cli/inspect/explanation-text.js";
import { planText } from "../../cli/inspect/plan-text.js";
import { crdkit } from "../gen/support.js";
import { folder } from "../read/support.js";
import { cluster, describeCluster } from "../support/cluster.js";

const source = (path: string) => JSON.stringify(fileURLToPath(new URL(`../../src/${path}`, import.meta.url)));

describeCluster("the commands", () => {
  test("explain and plan print text or JSON, and no client in the operator's file can write", async () => {
    const namespace = await cluster.newNamespace();
    for (const name of ["a", "b"])
      await cluster.client.create(ConfigMap, { metadata: { name, namespace, labels: { parent: name } } });
    const file = folder().write(
      "operator.mts",
      `import { Client } from ${source("client/client.ts")};
       import { Operator } from ${source("operator/operator.ts")};
       import { Resource } from ${source("handlers/resource.ts")};
       const schema = { preserveUnknown: true };
       const ConfigMap = Resource({ apiVersion: "v1", kind: "ConfigMap", plural: "configmaps", namespaced: true, builtIn: true, schema });
       await new Client().create(ConfigMap, { metadata: { name: "on-load", namespace: "${namespace}" } });
       const copy = ConfigMap.reconcile({ id: "copy", labels: { parent: "a" }, owns: [ConfigMap] }, async ({ apply }) => {
         console.log("noise");
         await operator.client.delete(ConfigMap, { name: "b", namespace: "${namespace}" });
         await apply(new ConfigMap({ metadata: { name: "copy" }, data: { text: "one\\ntwo" } }));
       });
       const operator = new Operator({ name: "cli.inspect.test", namespaces: ["${namespace}"], handlers: [copy] });
       export default operator;`,
    );
    const run = async (command: string, ...args: string[]) => {
      // The commands set these for the rest of the process.
      for (const name of ["KUBECONFIG", "CRDKIT_DRY_RUN"]) vi.stubEnv(name, undefined);
      const result = await crdkit([
        command,
        file,
        ...args,
        "-n",
        namespace,
        "--kubeconfig",
        cluster.kubeConfig,
      ]);
      vi.unstubAllEnvs();
      return result;
    };

    const planned = await run("plan");
    expect(planned).toMatchObject({ status: 1, stderr: expect.stringContaining("other services are real") });
    expect(planned.stdout).toContain(
      `+ ConfigMap ${namespace}/copy will be created (copy)\n    + data.text:\n`,
    );
    expect(planned.stdout).toMatch(/\n\nPlan for 3 objects: 1 to create.\n$/);
    const narrowed = await run("plan", "configmaps/b", "--format", "json");
    expect([narrowed.status, JSON.parse(narrowed.stdout)]).toEqual([
      0,
      { changes: [], incomplete: [], objects: 1 },
    ]);
    expect(await run("explain", "ConfigMap/b")).toMatchObject({
      status: 0,
      stdout: `ConfigMap ${namespace}/b\n└─ Handlers\n   └─ reconcile copy  filtered  label parent is "b", and must be "a"\n`,
    });
    expect(await run("plan", "ConfigMap/c")).toMatchObject({
      status: 2,
      stderr: expect.stringContaining("no such object"),
    });
    const names = (await cluster.client.list(ConfigMap, { namespace })).map(({ metadata }) => metadata.name);
    expect(names).toEqual(["a", "b"]);
  });
});

const hostile = `line\nbreak \x1b[2J${"long ".repeat(30)}${"x".repeat(100)}`;

test.each([40, 80])("an explanation fits %i columns, and anyone's text stays text", (columns) => {
  const explanation = {
    kind: "Widget",
    name: "one",
    problems: [hostile],
    handlers: [{ id: "main", type: "reconcile", state: "failed" as const, reason: hostile }],
    conditions: [{ type: "Ready\x07", status: "False", reason: "Failed", message: hostile }],
    children: [
      { kind: "StatefulSet", name: "a-name-of-some-length", state: "progressing" as const, message: hostile },
    ],
    events: [
      {
        type: "Warning" as const,
        reason: "Failed",
        message: hostile,
        count: 2,
        lastTimestamp: "2030-01-01T00:00:00Z",
      },
    ],
  };
  const draw = (coloured: boolean) =>
    explanationText(explanation, { columns, coloured }, Date.UTC(2030, 0, 1, 3));
  const lines = draw(false).split("\n");
  expect(lines.filter((line) => line.length > columns && !line.includes("StatefulSet"))).toEqual([]);
  expect(lines.join("")).not.toMatch(/\p{Cc}/u);
  expect(lines.join("")).toContain("3h ago  Warning");
  expect([draw(true) === draw(false), stripVTControlCharacters(draw(true))]).toEqual([false, draw(false)]);
});

test("a plan shows each change as a diff, and then the totals", () => {
  const subject = { kind: "Deployment", namespace: "shop", name: "web", handler: "deploy" };
  const diff = [
    { op: "change", path: "spec.replicas", old: 1, new: 2 },
    { op: "remove", path: "spec.env[0]", old: { name: "A", value: "\x1b[2J" }, new: undefined },
  ] as const;
  const plan = {
    changes: [{ action: "update" as const, ...subject, diff }],
    incomplete: [{ ...subject, reason: "a\nb" }],
    objects: 1,
  };
  expect(planText(plan, { columns: 80, coloured: false }).split("\n")).toEqual([
    "~ Deployment shop/web will be updated (deploy)",
    "    ~ spec.replicas: 1 -> 2",
    "    - spec.env[0]:",
    "    -   name: A",
    '    -   value: "\\e[2J"',
    "",
    "! Deployment shop/web is planned only in part (deploy)",
    "    a b",
    "",
    "Plan for 1 object: 1 to update. 1 handler did not get to the end, so more may follow.",
  ]);
});
