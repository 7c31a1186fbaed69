import { cpSync } from "node:fs";
import { heapFlags } from "../../src/operator/heap.js";
import { MeasuredProcess, type TimedUsage } from "../harness/measure.js";
import { formatNumber, progress } from "../harness/report.js";
import { installPeer } from "../harness/workspace.js";
import { subjectFolder, subjectSources, type Cluster } from "./cluster.js";
import { asInPod, type Pod } from "./pod.js";
import type { Widgets } from "./widgets.js";

/** A program in subjects/, and how it is started. */
export interface Subject {
  readonly label: string;
  /** Its file, and any arguments. */
  readonly command: readonly [string, ...string[]];
  /** It is any program, not one for Node. */
  readonly outside?: boolean;
  /** The package that it needs, with its exact version. */
  readonly peer?: string;
  /** Default: it runs as it is, and has a kubeconfig. */
  readonly pod?: Pod;
}

export interface Sample extends TimedUsage {
  readonly writesPerObject: number;
}

export const floor: Subject = { label: "floor (bare node:http2)", command: ["floor.js"] };
export const crdkit: Subject = { label: "crdkit", command: ["crdkit.js"] };

export async function start(subject: Subject, cluster: Cluster, widgets: Widgets): Promise<MeasuredProcess> {
  const { kubeConfig } = cluster.plane;
  const cwd = subject.peer ? installPeer(subject.peer) : subjectFolder;
  if (subject.peer) cpSync(subjectSources, cwd, { recursive: true });
  const access = subject.pod ? await asInPod(kubeConfig, subject.pod) : { env: { KUBECONFIG: kubeConfig } };
  const env = {
    ...access.env,
    BENCH_NAMESPACE: widgets.namespace,
    BENCH_OBJECTS: String(widgets.count),
    BENCH_RUN: String(widgets.run),
    BENCH_V8_FLAGS: heapFlags.join(" "),
  };
  return new MeasuredProcess(subject.command, { ...access, cwd, env, outside: subject.outside ?? false });
}

/** From the start of the process until every widget has a new status. */
export async function runWorkload(subject: Subject, cluster: Cluster, widgets: Widgets): Promise<Sample> {
  widgets.nextRun();
  const writesBefore = await cluster.writes();
  const running = await start(subject, cluster, widgets);
  const startedAt = performance.now();
  await running.until(() => widgets.areUpToDate);
  const wallSeconds = (performance.now() - startedAt) / 1000;
  // Reading the metrics takes long enough for the subject to take in its last events.
  const writes = (await cluster.writes()) - writesBefore;
  const usage = await running.usage();
  await running.stop();
  const [cpu, peak, wall] = [usage.cpuSeconds, usage.peakMegabytes, wallSeconds].map(formatNumber);
  progress(`  ${subject.label}: ${cpu} s of CPU and ${peak} MB, in ${wall} s`);
  return { ...usage, wallSeconds, writesPerObject: writes / widgets.count };
}

/** The last count of handler runs that a subject has printed. */
export function handlerRuns({ stdout }: MeasuredProcess): number {
  return Number(stdout.split("\n").at(-2) ?? 0);
}
