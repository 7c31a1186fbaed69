import { readdirSync, readFileSync, rmSync, statSync } from "node:fs";
import { join } from "node:path";
import { measure, type TimedUsage } from "../harness/measure.js";
import { formatNumber, progress } from "../harness/report.js";
import { crdkitCommand, installPeer } from "../harness/workspace.js";
import { project, type Input } from "./input.js";

export interface Generator {
  readonly label: string;
  /** Node's arguments. */
  command(input: string, out: string): string[];
}

export interface Sample extends TimedUsage {
  /** In units of 10^6 bytes. */
  readonly outputMegabytes?: number;
}

export const crdkit: Generator = {
  label: "crdkit gen",
  command: (input, out) => [crdkitCommand, "gen", "--crd", input, "--out", out],
};

/** The fastest of the peers on a large corpus. */
export const cdk8s: Generator = {
  label: "cdk8s import 2.207",
  command: (input, out) => [
    peerScript("cdk8s-cli", "2.207.60", "bin/cdk8s"),
    ...["import", input, "--output", out, "--language", "typescript", "--no-save", "--no-check-upgrade"],
  ],
};

export const slowPeers: readonly Generator[] = [
  {
    label: "kubernetes-fluent-client 3.11",
    command: (input, out) => [
      peerScript("kubernetes-fluent-client", "3.11.6", "dist/cli.js"),
      "crd",
      input,
      out,
    ],
  },
  {
    label: "kubernetes-models 5.1",
    command: (input, out) => [
      peerScript("@kubernetes-models/crd-generate", "5.1.0", "bin/crd-generate.js"),
      ...["--input", input, "--output", out],
    ],
  },
];

function peerScript(name: string, version: string, script: string): string {
  return join(installPeer(`${name}@${version}`), "node_modules", name, script);
}

function outputOf({ label }: Generator): string {
  return join(project, label.split(" ")[0]!);
}

/** Generates into an empty folder. */
export async function runGenerator(generator: Generator, { path, kinds }: Input): Promise<Sample> {
  const out = outputOf(generator);
  rmSync(out, { recursive: true, force: true });
  const usage = await measure(generator.command(path, out), { cwd: project });
  progress(`  ${generator.label}: ${formatNumber(usage.cpuSeconds)} s of CPU`);

  const files = readdirSync(out, { recursive: true, encoding: "utf8" })
    .map((name) => join(out, name))
    .filter((file) => statSync(file).isFile())
    .map((file) => readFileSync(file));
  // A generator may give up half-way and still exit with 0.
  const missing = [...new Set(kinds)].filter((kind) => !files.some((file) => file.includes(kind)));
  if (missing.length > 0) throw new Error(`${generator.label} wrote nothing for ${missing.join(", ")}.`);
  return { ...usage, outputMegabytes: files.reduce((sum, file) => sum + file.length, 0) / 1e6 };
}

/** Runs `gen` or `check` on what crdkit generated last. */
export async function runUnchanged(command: "gen" | "check"): Promise<Sample> {
  const sample = await measure([crdkitCommand, command, "--out", outputOf(crdkit)], { cwd: project });
  if (command === "gen" && !sample.stdout.includes("nothing to change")) {
    throw new Error(`A second \`crdkit gen\` changed something: ${sample.stdout}`);
  }
  return sample;
}
