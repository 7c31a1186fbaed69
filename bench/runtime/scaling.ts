import { counted } from "../../codegen/words.js";
import { formatNumber, type Bar, type Part } from "../harness/report.js";
import { median, medianRatio, sideBySide } from "../harness/rounds.js";
import { sharedCluster, type Cluster } from "./cluster.js";
import { crdkit, handlerRuns, runWorkload, start, type Sample } from "./subject.js";

/** How many widgets read the ConfigMap that changes, in subjects/crdkit-readers.js. */
const readersOfChange = 10;
const changes = 200;

/** The workload at two sizes. The larger takes minutes, so there is one round. */
export const growth: Part = {
  name: "growth",
  async run({ growth: [small, large] }) {
    const cluster = await sharedCluster();
    const sampleAt = async (size: number): Promise<Sample> =>
      runWorkload(crdkit, cluster, await cluster.createWidgets(size));
    const [first, second] = [await sampleAt(small), await sampleAt(large)];
    const bar = (name: string, figure: keyof Sample): Bar => {
      return { name, measured: second[figure] / first[figure], atMost: large / small, unit: "×" };
    };
    return {
      notes: ["Objects without a status, one round."],
      table: [
        ["Objects", "CPU s", "Peak MB", "Elapsed s"],
        [small, first.cpuSeconds, first.peakMegabytes, first.wallSeconds],
        [large, second.cpuSeconds, second.peakMegabytes, second.wallSeconds],
      ],
      bars: [bar("Growth of CPU", "cpuSeconds"), bar("Growth of peak memory", "peakMegabytes")],
    };
  },
};

/** The cost of changing a ConfigMap that ten objects read, in a small cache and in one ten times its size. */
export const readers: Part = {
  name: "readers",
  async run({ objects, rounds }) {
    const cluster = await sharedCluster();
    const lots = Math.ceil(objects / 10 / readersOfChange);
    const [few, many] = [lots * readersOfChange, lots * readersOfChange * 10];
    const { small, large } = await sideBySide(rounds, {
      small: () => costOfChange(cluster, few),
      large: () => costOfChange(cluster, many),
    });
    const cpu = ({ cpuMilliseconds }: Cost): number => cpuMilliseconds;
    return {
      notes: [
        `${changes} changes, each with ${readersOfChange} readers; medians of ${counted(rounds, "round")}.`,
      ],
      table: [
        ["Objects in the cache", "CPU ms a change"],
        [few, median(small.map(cpu))],
        [many, median(large.map(cpu))],
      ],
      bars: [
        {
          name: `CPU a change at ${formatNumber(many)} objects, against ${formatNumber(few)}`,
          measured: medianRatio(large, small, cpu),
          atMost: 1.5,
          unit: "×",
        },
        {
          name: "Handler runs a change",
          measured: Math.max(...[...small, ...large].map(({ runs }) => runs)),
          atMost: readersOfChange,
        },
      ],
    };
  },
};

interface Cost {
  readonly cpuMilliseconds: number;
  readonly runs: number;
}

async function costOfChange(cluster: Cluster, objects: number): Promise<Cost> {
  const widgets = await cluster.widgets(objects);
  const operator = await start({ label: "crdkit", command: ["crdkit-readers.js"] }, cluster, widgets);
  await operator.until(() => handlerRuns(operator) >= objects);
  const before = await operator.usage();
  for (let change = 1; change <= changes; change++) {
    await cluster.plane.client.request({
      method: "PATCH",
      path: `/api/v1/namespaces/${widgets.namespace}/configmaps/changing`,
      query: { fieldManager: "bench" },
      contentType: "application/apply-patch+yaml",
      body: {
        apiVersion: "v1",
        kind: "ConfigMap",
        metadata: { name: "changing" },
        data: { change: String(change) },
      },
    });
    await operator.until(() => handlerRuns(operator) >= objects + change * readersOfChange);
  }
  const after = await operator.usage();
  await operator.stop();
  return {
    cpuMilliseconds: (1000 * (after.cpuSeconds - before.cpuSeconds)) / changes,
    runs: (handlerRuns(operator) - objects) / changes,
  };
}
