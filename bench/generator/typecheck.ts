import { mkdirSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { counted } from "../../codegen/words.js";
import { cpu, elapsed, measure, type TimedUsage } from "../harness/measure.js";
import type { Part } from "../harness/report.js";
import { median, sideBySide } from "../harness/rounds.js";
import { crdkitCommand, repository } from "../harness/workspace.js";
import { project } from "./input.js";

const folder = join(project, "typecheck");
const tsc = join(repository, "node_modules", "typescript", "bin", "tsc");
const options = ["--noEmit", "--strict", "--skipLibCheck", "--module", "nodenext", "--types", "node"];

const operatorWith = (handlers: string): string => `
  import { Operator } from "crdkit";
  export const operator = new Operator({ name: "bench", handlers: [${handlers}] });`;

const baseline = "An operator without handlers";

/** Each handler reads the spec, and returns a nested result that is checked against the status schema. */
const handlers = {
  Prometheus: `
    import { Prometheus } from "./generated/monitoring.coreos.com/v1/Prometheus.js";
    ${operatorWith(`Prometheus.reconcile({ id: "shards", field: "spec.replicas" }, async ({ object }) => ({
      replicas: object.spec.replicas ?? 1,
      selector: object.spec.containers?.[0]?.name,
      conditions: [{ type: "Available", status: "True", reason: "Scaled" }],
    }))`)}`,
  ApplicationSet: `
    import { ApplicationSet } from "./generated/argoproj.io/v1alpha1/ApplicationSet.js";
    ${operatorWith(`ApplicationSet.reconcile({ id: "list", field: "spec.generators" }, async ({ object }) => ({
      resources: object.spec.generators.map(({ git }) => ({ name: git?.repoURL, health: { status: "Healthy" } })),
      conditions: [{ type: "ResourcesUpToDate", status: "True", reason: "Listed", message: "" }],
    }))`)}`,
};

/** What a handler for one of the largest kinds adds to a run of tsc. */
export const typecheck: Part = {
  name: "typecheck",
  needsCorpus: true,
  async run({ corpus, rounds }) {
    const kinds = Object.keys(handlers);
    rmSync(folder, { recursive: true, force: true });
    mkdirSync(folder, { recursive: true });
    await measure([crdkitCommand, "gen", "--crd", corpus!, "--only", ...kinds], { cwd: folder });

    const modules = { "An empty module": "export {};", [baseline]: operatorWith(""), ...handlers };
    const contenders = Object.entries(modules).map(
      ([label, source]) => [label, () => compile(source)] as const,
    );
    const samples = await sideBySide(rounds, Object.fromEntries(contenders));
    const added = (label: string, figure: (sample: TimedUsage) => number): number =>
      median(samples[label]!.map((sample, round) => figure(sample) - figure(samples[baseline]![round]!)));
    return {
      notes: [`Medians of ${counted(rounds, "round")}.`],
      table: [
        ["What tsc checks", "CPU s", "Elapsed s"],
        ...Object.entries(samples).map(([label, runs]) => [
          kinds.includes(label) ? `An operator with a handler for ${label}` : label,
          median(runs.map(cpu)),
          median(runs.map(elapsed)),
        ]),
      ],
      bars: kinds.flatMap((kind) => [
        { name: `Elapsed time that ${kind} adds`, measured: added(kind, elapsed), atMost: 1, unit: " s" },
        { name: `CPU that ${kind} adds`, measured: added(kind, cpu), atMost: 1, unit: " s" },
      ]),
    };
  },
};

function compile(source: string): Promise<TimedUsage> {
  writeFileSync(join(folder, "operator.ts"), source);
  return measure([tsc, ...options, "operator.ts"], { cwd: folder });
}
