import { mkdirSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { dump } from "js-yaml";
import { cpu, measure, memory, type Usage } from "../harness/measure.js";
import type { Part } from "../harness/report.js";
import { median, medianRatio, sideBySide } from "../harness/rounds.js";
import { crdkitCommand, workspace } from "../harness/workspace.js";

const [few, many] = [2_000, 20_000];

/** A Deployment with one mistake: `GB` is no unit. */
function deployment(number: number): object {
  const labels = { app: `web-${number}` };
  const container = { name: "web", image: "example.com/web:1", resources: { limits: { memory: "1GB" } } };
  return {
    apiVersion: "apps/v1",
    kind: "Deployment",
    metadata: { name: labels.app },
    spec: {
      selector: { matchLabels: labels },
      template: { metadata: { labels }, spec: { containers: [container] } },
    },
  };
}

const toYaml = (value: object): string => dump(value, { noRefs: true });

/** Each gives the texts of the files that hold some objects. */
const layouts: Readonly<Record<string, (items: readonly object[]) => string[]>> = {
  "one List": (items) => [toYaml({ apiVersion: "v1", kind: "List", items })],
  "one file of documents": (items) => [items.map(toYaml).join("---\n")],
  "a file each": (items) => items.map(toYaml),
};

async function validate(folder: string, errors: number): Promise<Usage> {
  const expectingFindings = ["sh", "-c", '"$@"; test $? = 1', "sh"];
  const run = await measure([crdkitCommand, "validate", folder], { wrapper: expectingFindings });
  if (!run.stdout.endsWith(`${errors} errors, 0 warnings.\n`))
    throw new Error(`Expected ${errors} errors in ${folder}.`);
  return run;
}

/** `crdkit validate` on manifests that all have an error, against ten times as many. */
export const manifests: Part = {
  name: "manifests",
  async run({ rounds }) {
    const root = join(workspace, "manifests");
    const rows = [];
    const bars = [];
    for (const [name, textsOf] of Object.entries(layouts)) {
      rmSync(root, { recursive: true, force: true });
      const prepared = (count: number): (() => Promise<Usage>) => {
        const folder = join(root, String(count));
        mkdirSync(folder, { recursive: true });
        for (const [index, text] of textsOf(
          Array.from({ length: count }, (_, number) => deployment(number)),
        ).entries())
          writeFileSync(join(folder, `${index}.yaml`), text);
        return () => validate(folder, count);
      };
      const { small, large } = await sideBySide(rounds, { small: prepared(few), large: prepared(many) });
      rows.push([
        name,
        ...[cpu, memory].flatMap((figure) => [small, large].map((runs) => median(runs.map(figure)))),
      ]);
      bars.push({
        name: `CPU for ten times the objects, in ${name}`,
        measured: medianRatio(large, small, cpu),
        atMost: 10,
        unit: "×",
      });
    }
    rmSync(root, { recursive: true });
    return {
      notes: [`Medians of ${rounds} rounds.`],
      table: [["Layout", "CPU s, 2,000", "CPU s, 20,000", "Peak MB, 2,000", "Peak MB, 20,000"], ...rows],
      bars,
    };
  },
};
