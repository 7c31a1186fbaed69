import { setTimeout as sleep } from "node:timers/promises";
import { formatNumber, type Part } from "../harness/report.js";
import { sharedCluster } from "./cluster.js";
import { crdkit, handlerRuns, runWorkload, start } from "./subject.js";

const idleSeconds = 10;
/** The interval in subjects/crdkit-timers.js. */
const timerSeconds = 10;
const timerLaps = 2;

/** A restart with nothing to do, and the quiet after it. */
export const restart: Part = {
  name: "restart",
  async run({ objects }) {
    const cluster = await sharedCluster();
    const widgets = await cluster.widgets(objects);
    if (!widgets.areUpToDate) await runWorkload(crdkit, cluster, widgets);

    const atStart = await cluster.writes();
    const operator = await start(crdkit, cluster, widgets);
    await operator.until(() => handlerRuns(operator) >= objects);
    const [afterRestart, restarted] = [await cluster.writes(), await operator.usage()];
    await sleep(idleSeconds * 1000);
    const [afterIdling, idled] = [await cluster.writes(), await operator.usage()];
    await operator.stop();

    return {
      notes: [`${formatNumber(objects)} objects that are up to date, one round.`],
      table: [
        ["", "CPU s", "Writes"],
        ["Restart, until the handler has run for every object", restarted.cpuSeconds, afterRestart - atStart],
        [`The next ${idleSeconds} s`, idled.cpuSeconds - restarted.cpuSeconds, afterIdling - afterRestart],
      ],
      bars: [
        { name: "Writes on restart", measured: afterRestart - atStart, atMost: 0 },
        { name: "Writes while idle", measured: afterIdling - afterRestart, atMost: 0 },
      ],
    };
  },
};

/** One timer for each object, whose handler does nothing. */
export const timers: Part = {
  name: "timers",
  async run({ objects }) {
    const cluster = await sharedCluster();
    const widgets = await cluster.widgets(objects);
    const writesBefore = await cluster.writes();
    const operator = await start({ label: "crdkit", command: ["crdkit-timers.js"] }, cluster, widgets);
    await operator.until(() => handlerRuns(operator) >= objects);
    const before = await operator.usage();
    await operator.until(() => handlerRuns(operator) >= objects * (1 + timerLaps));
    const after = await operator.usage();
    await operator.stop();

    const cpuPerLap = (after.cpuSeconds - before.cpuSeconds) / timerLaps;
    const percentOfCore = (100 * cpuPerLap) / timerSeconds;
    return {
      notes: [`${formatNumber(objects)} timers, each every ${timerSeconds} s, over ${timerLaps} intervals.`],
      table: [
        ["CPU µs a tick", "% of one core", "Peak MB"],
        [(cpuPerLap / objects) * 1e6, percentOfCore, after.peakMegabytes],
      ],
      bars: [
        { name: "Share of one core", measured: percentOfCore, atMost: 5, unit: "%" },
        { name: "Writes", measured: (await cluster.writes()) - writesBefore, atMost: 0 },
      ],
    };
  },
};
