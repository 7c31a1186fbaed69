import { statSync } from "node:fs";
import { join } from "node:path";
import { counted } from "../../codegen/words.js";
import { cpu, elapsed, memory } from "../harness/measure.js";
import { formatNumber, type Bar, type Part, type Report } from "../harness/report.js";
import { median, medianRatio, sideBySide } from "../harness/rounds.js";
import { repository } from "../harness/workspace.js";
import { cdk8s, crdkit, runGenerator, runUnchanged, slowPeers } from "./generators.js";
import type { Generator, Sample } from "./generators.js";
import { bundle, type Input } from "./input.js";

/** Each row's samples, by its label. */
type Results = Readonly<Record<string, readonly Sample[]>>;

const commands = ["gen", "check"] as const;
const unchanged = (command: string): string => `crdkit ${command}, nothing changed`;
const output = ({ outputMegabytes = 0 }: Sample): number => outputMegabytes;

/** Many real CRDs in one run. */
export const corpus: Part = {
  name: "corpus",
  needsCorpus: true,
  async run({ corpus: folder, rounds }) {
    const input = await bundle(folder!);
    const results = { ...(await compare([cdk8s], input, rounds)), ...(await runAll(slowPeers, input, 1)) };
    const ours = results[crdkit.label]!;
    const peers = [cdk8s, ...slowPeers].map(({ label }) => results[label]!);
    const worstRatio = (figure: (sample: Sample) => number): number =>
      Math.max(...peers.map((peer) => medianRatio(ours.slice(0, peer.length), peer, figure)));
    const valuesOf = (figure: (sample: Sample) => number): { label: string; value: number }[] =>
      [crdkit, cdk8s, ...slowPeers].map(({ label }) => ({
        label,
        value: median(results[label]!.map(figure)),
      }));

    const size = `${input.kinds.length} CRDs in ${formatNumber(statSync(input.path).size / 1e6)} MB of YAML`;
    return {
      notes: [`${size}. Medians of ${counted(rounds, "round")}; the last two peers ran once.`],
      table: tableOf(results),
      bars: [
        { name: "CPU against the fastest peer", measured: worstRatio(cpu), atMost: 1, unit: "×" },
        { name: "Peak memory", measured: median(ours.map(memory)), atMost: 600, unit: " MB" },
        { name: "Output against the smallest peer's", measured: worstRatio(output), atMost: 1, unit: "×" },
        ...unchangedBars(results),
      ],
      chart: [
        { title: `CPU seconds for ${input.kinds.length} CRDs`, values: valuesOf(cpu) },
        { title: "Output in MB", values: valuesOf(output) },
      ],
    };
  },
};

/** What it costs to start. */
export const smallCrd: Part = {
  name: "small-crd",
  async run({ rounds }) {
    const source = "examples/iam-role/crd.yaml";
    const results = await compare([cdk8s, ...slowPeers], await bundle(join(repository, source)), rounds);
    const measured = medianRatio(results[crdkit.label]!, results[cdk8s.label]!, cpu);
    return {
      notes: [`\`${source}\`, medians of ${counted(rounds, "round")}.`],
      table: tableOf(results),
      bars: [{ name: "CPU against cdk8s", measured, atMost: 1.5, unit: "×" }, ...unchangedBars(results)],
    };
  },
};

/** In its turn, crdkit generates and then runs `gen` and `check` on the result. */
async function compare(peers: readonly Generator[], input: Input, rounds: number): Promise<Results> {
  const again = { gen: [] as Sample[], check: [] as Sample[] };
  const ours = async (): Promise<Sample> => {
    const sample = await runGenerator(crdkit, input);
    for (const command of commands) again[command].push(await runUnchanged(command));
    return sample;
  };
  const samples = await sideBySide(rounds, { [crdkit.label]: ours, ...contenders(peers, input) });
  return {
    [crdkit.label]: samples[crdkit.label]!,
    ...Object.fromEntries(commands.map((command) => [unchanged(command), again[command]])),
    ...samples,
  };
}

function runAll(generators: readonly Generator[], input: Input, rounds: number): Promise<Results> {
  return sideBySide(rounds, contenders(generators, input));
}

function contenders(generators: readonly Generator[], input: Input): Record<string, () => Promise<Sample>> {
  return Object.fromEntries(generators.map((one) => [one.label, () => runGenerator(one, input)]));
}

function unchangedBars(results: Results): Bar[] {
  return commands.map((command) => ({
    name: `\`${command}\` with nothing changed, CPU against cdk8s`,
    measured: medianRatio(results[unchanged(command)]!, results[cdk8s.label]!, cpu),
    atMost: 0.25,
    unit: "×",
  }));
}

function tableOf(results: Results): NonNullable<Report["table"]> {
  return [
    ["", "CPU s", "Elapsed s", "Peak MB", "Output kB"],
    ...Object.entries(results).map(([label, samples]) => [
      label,
      median(samples.map(cpu)),
      median(samples.map(elapsed)),
      median(samples.map(memory)),
      median(samples.map(output)) * 1000 || "",
    ]),
  ];
}
