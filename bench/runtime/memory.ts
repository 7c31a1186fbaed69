import { randomBytes } from "node:crypto";
import { formatNumber, progress, type Part } from "../harness/report.js";
import { sharedCluster, type Cluster } from "./cluster.js";
import { crdkit, handlerRuns, runWorkload, start, type Subject } from "./subject.js";
import { createEach, type Widgets } from "./widgets.js";

const onDemand: Subject = { label: "on demand", command: ["crdkit-secrets.js", "--on-demand"] };
const whole: Subject = { label: "cached whole", command: ["crdkit-secrets.js"] };
const shardCount = 3;

/** Many Secrets, of which few are read. */
export const secrets: Part = {
  name: "secrets",
  async run({ objects }) {
    const cluster = await sharedCluster();
    const large = await withSecrets(cluster, Math.ceil(objects / 10), 200_000, 20);
    const small = await withSecrets(cluster, objects * 5, 100, 100);
    const cases = [
      { ...large, subject: onDemand, atMost: 100 },
      { ...large, subject: whole, atMost: 430 },
      { ...small, subject: onDemand, atMost: 150 },
    ];
    const rows = [];
    for (const { title, widgets, subject, atMost } of cases)
      rows.push({
        name: `${title}, ${subject.label}`,
        atMost,
        ...(await runWorkload(subject, cluster, widgets)),
      });
    return {
      notes: ["One round, in which each kind is listed twice."],
      table: [
        ["", "CPU s", "Peak MB"],
        ...rows.map(({ name, cpuSeconds, peakMegabytes }) => [name, cpuSeconds, peakMegabytes]),
      ],
      bars: rows.map(({ name, atMost, peakMegabytes }) => ({
        name,
        measured: peakMegabytes,
        atMost,
        unit: " MB",
      })),
    };
  },
};

/** Replicas that start together and share large objects, against one that has them all. */
export const shards: Part = {
  name: "shards",
  async run({ objects }) {
    const cluster = await sharedCluster();
    const widgets = await cluster.createWidgets(objects * 3, 5_000);
    const [alone] = await peaksOf(cluster, widgets, 1);
    const peaks = await peaksOf(cluster, widgets, shardCount);
    return {
      notes: [`${formatNumber(widgets.count)} objects of 5 kB, one round.`],
      table: [
        ["", "Peak MB"],
        ["One replica alone", alone!],
        ...peaks.map((peak, index) => [`Shard ${index + 1}`, peak]),
      ],
      bars: [
        {
          name: "The largest shard against one alone",
          measured: Math.max(...peaks) / alone!,
          atMost: 0.6,
          unit: "×",
        },
      ],
    };
  },
};

async function withSecrets(
  cluster: Cluster,
  count: number,
  bytes: number,
  read: number,
): Promise<{ title: string; widgets: Widgets }> {
  const widgets = await cluster.createWidgets(Math.min(read, count));
  progress(`  creating ${count} Secrets`);
  await createEach(count, (index) =>
    cluster.plane.client.request({
      method: "POST",
      path: `/api/v1/namespaces/${widgets.namespace}/secrets`,
      body: { metadata: { name: `secret-${index}` }, data: { value: randomBytes(bytes).toString("base64") } },
    }),
  );
  return {
    title: `${widgets.count} read of ${formatNumber(count)} Secrets of ${formatNumber(bytes)} bytes`,
    widgets,
  };
}

/** Until every object has been handled. */
async function peaksOf(cluster: Cluster, widgets: Widgets, replicas: number): Promise<number[]> {
  widgets.nextRun();
  const subject: Subject = {
    ...crdkit,
    command: ["crdkit-shard.js", ...(replicas > 1 ? ["--sharded"] : [])],
  };
  const running = await Promise.all(Array.from({ length: replicas }, () => start(subject, cluster, widgets)));
  // Shares are even to within a few percent, and each process prints its count only now and then.
  const hasItsShare = (replica: (typeof running)[number]): boolean =>
    handlerRuns(replica) > (0.9 * widgets.count) / replicas;
  const total = (): number => running.reduce((sum, replica) => sum + handlerRuns(replica) + 10, 0);
  await Promise.all(
    running.map((replica) => replica.until(() => hasItsShare(replica) && total() > widgets.count)),
  );
  const usages = await Promise.all(running.map((replica) => replica.usage()));
  await Promise.all(running.map((replica) => replica.stop()));
  return usages.map(({ peakMegabytes }) => peakMegabytes);
}
