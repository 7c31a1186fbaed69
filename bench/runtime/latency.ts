import { setTimeout as sleep } from "node:timers/promises";
import type { MeasuredProcess } from "../harness/measure.js";
import type { Part } from "../harness/report.js";
import { median, medianRatio, sideBySide } from "../harness/rounds.js";
import { sharedCluster, type Cluster } from "./cluster.js";
import { crdkit, floor, start, type Subject } from "./subject.js";
import type { Widgets } from "./widgets.js";

const pairsPerRound = 100;
/** In milliseconds: long enough for the server and both subjects to be idle again. */
const rest = 20;

/** Both subjects run at once, in a namespace each, and are given one new object in turn. */
export const latency: Part = {
  name: "latency",
  async run({ rounds }) {
    const cluster = await sharedCluster();
    const [baseline, ours] = [await startIdle(floor, cluster), await startIdle(crdkit, cluster)];
    const pairs = rounds * pairsPerRound;
    const samples = await sideBySide(pairs, {
      floor: () => createToStatus(baseline),
      crdkit: () => createToStatus(ours),
    });
    await Promise.all([baseline.running.stop(), ours.running.stop()]);

    const row = (times: number[]): number[] => [
      median(times),
      times.toSorted((a, b) => a - b)[Math.floor(0.95 * times.length)]!,
    ];
    const measured = medianRatio(samples.crdkit, samples.floor, (time) => time);
    return {
      notes: [`${pairs} pairs of objects.`],
      table: [
        ["", "Median ms", "95th percentile ms"],
        [floor.label, ...row(samples.floor)],
        [crdkit.label, ...row(samples.crdkit)],
      ],
      bars: [{ name: "Create to status, against the floor", measured, atMost: 1.25, unit: "×" }],
    };
  },
};

interface Idle {
  readonly widgets: Widgets;
  readonly running: MeasuredProcess;
}

async function startIdle(subject: Subject, cluster: Cluster): Promise<Idle> {
  const widgets = await cluster.createWidgets(0);
  await widgets.create();
  const running = await start(subject, cluster, widgets);
  await running.until(() => widgets.areUpToDate);
  return { widgets, running };
}

/** Milliseconds from sending the create until the bench's own watch shows the status. */
async function createToStatus({ widgets, running }: Idle): Promise<number> {
  await sleep(rest);
  const startedAt = performance.now();
  const created = widgets.create();
  await Promise.race([widgets.upToDate(), running.ended]);
  const time = performance.now() - startedAt;
  await created;
  if (!widgets.areUpToDate) throw running.failure();
  return time;
}
