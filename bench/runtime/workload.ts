import { basename } from "node:path";
import { counted } from "../../codegen/words.js";
import { cpu, elapsed, memory } from "../harness/measure.js";
import { formatNumber, type Bar, type Part, type Report } from "../harness/report.js";
import { median, medianRatio, sideBySide } from "../harness/rounds.js";
import { sharedCluster } from "./cluster.js";
import { canRunAsInPod } from "./pod.js";
import { crdkit, floor, handlerRuns, runWorkload, start, type Sample, type Subject } from "./subject.js";
import type { Widgets } from "./widgets.js";

/** With the memory limit of the Deployment that `crdkit manifests` prints. */
const inPod: Subject = { ...crdkit, label: "crdkit, as in a pod", pod: { limitMegabytes: 512 } };
const parentsFloor: Subject = { ...floor, command: ["floor-parents.js"] };
const parentsCrdkit: Subject = { ...crdkit, command: ["crdkit-parents.js"] };
const childResources = ["configmaps", "deployments", "services"];

const clientNode = "@kubernetes/client-node@1.4.0";
const peerSubjects: readonly Subject[] = [
  { label: "client-node 1.4, shared agent", command: ["client-node.js", "--keep-alive"], peer: clientNode },
  { label: "client-node 1.4, as shipped", command: ["client-node.js"], peer: clientNode },
  {
    label: "kubernetes-fluent-client 3.11",
    command: ["fluent-client.js"],
    peer: "kubernetes-fluent-client@3.11.6",
  },
];

type Results = ReadonlyMap<Subject, readonly Sample[]>;

const writes = ({ writesPerObject }: Sample): number => writesPerObject;

/** crdkit against the floor, and against `--peer`. */
export const workload: Part = {
  name: "workload",
  async run({ objects, rounds, peer }) {
    const outside: Subject[] = peer ? [{ label: basename(peer), command: [peer], outside: true }] : [];
    const pods = canRunAsInPod() ? [inPod] : [];
    const widgets = await (await sharedCluster()).widgets(objects);
    const results = await compare([floor, crdkit, ...pods, ...outside], widgets, rounds);
    const ours = results.get(crdkit)!;
    const cpuAgainst = (other: Subject, name: string, atMost: number): Bar => {
      return {
        name: `CPU against ${name}`,
        measured: medianRatio(ours, results.get(other)!, cpu),
        atMost,
        unit: "×",
      };
    };
    const bars: Bar[] = [
      cpuAgainst(floor, "the floor", 1.4),
      ...outside.map((other) => cpuAgainst(other, other.label, 1)),
      ...[crdkit, ...pods].map((subject) => ({
        name: `Peak memory of ${subject.label}`,
        measured: median(results.get(subject)!.map(memory)),
        atMost: 95,
        unit: " MB",
      })),
      { name: "Writes an object, in the worst round", measured: Math.max(...ours.map(writes)), atMost: 1 },
    ];
    const notes = [`${formatNumber(objects)} objects, medians of ${counted(rounds, "round")}.`];
    if (pods.length === 0)
      notes.push("It was not measured as in a pod, because `unshare` does not work here.");
    return { notes, table: tableOf(results), bars };
  },
};

/** Each object has three children, and a Ready condition. */
export const parents: Part = {
  name: "parents",
  async run({ objects, rounds }) {
    const cluster = await sharedCluster();
    const widgets = await cluster.createWidgets(Math.ceil(objects / 5));
    // Not measured: after these, all children exist and have both managers.
    for (const subject of [parentsFloor, parentsCrdkit])
      await runWorkload({ ...subject, label: "warm-up" }, cluster, widgets);
    const results = await compare([parentsCrdkit, parentsFloor], widgets, rounds);

    const beforeRun = await cluster.writes(childResources);
    await runWorkload(parentsCrdkit, cluster, widgets);
    const childWrites = (await cluster.writes(childResources)) - beforeRun;
    const allWrites = (): Promise<number> => cluster.writes([...childResources, "widgets", "events"]);
    const beforeRestart = await allWrites();
    const restarted = await start(parentsCrdkit, cluster, widgets);
    await restarted.until(() => handlerRuns(restarted) >= widgets.count);
    const restartWrites = (await allWrites()) - beforeRestart;
    await restarted.stop();

    const ratio = medianRatio(results.get(parentsCrdkit)!, results.get(parentsFloor)!, cpu);
    return {
      notes: [
        `${formatNumber(widgets.count)} parents, medians of ${counted(rounds, "round")}.`,
        `One more run of crdkit wrote to children ${formatNumber(childWrites)} times, and a restart made ${counted(restartWrites, "write")}.`,
      ],
      table: tableOf(results, parentsFloor),
      bars: [
        { name: "CPU against the floor", measured: ratio, atMost: 1.5, unit: "×" },
        { name: "Writes a child", measured: childWrites / widgets.count / childResources.length, atMost: 1 },
        { name: "Writes on restart", measured: restartWrites, atMost: 0 },
      ],
    };
  },
};

/** The gaps are so wide, and the peers so slow, that one round is enough. */
export const peers: Part = {
  name: "peers",
  async run({ objects }) {
    const widgets = await (await sharedCluster()).widgets(objects);
    const results = await compare([floor, crdkit, ...peerSubjects], widgets, 1);
    const valuesOf = (figure: (sample: Sample) => number): { label: string; value: number }[] =>
      [...results].map(([{ label }, samples]) => ({ label, value: median(samples.map(figure)) }));
    return {
      notes: [`${formatNumber(objects)} objects, one round.`],
      table: tableOf(results),
      bars: [],
      chart: [
        { title: `CPU seconds for ${formatNumber(objects)} objects`, values: valuesOf(cpu) },
        { title: "Peak memory in MB", values: valuesOf(memory) },
      ],
    };
  },
};

async function compare(subjects: readonly Subject[], widgets: Widgets, rounds: number): Promise<Results> {
  const cluster = await sharedCluster();
  // Not measured: after it the server is warm, and every subject finds objects of the same size.
  if (widgets.run === 0) await runWorkload({ ...floor, label: "warm-up" }, cluster, widgets);
  const samples = await sideBySide(
    rounds,
    Object.fromEntries(
      subjects.map((subject) => [subject.label, () => runWorkload(subject, cluster, widgets)]),
    ),
  );
  return new Map(subjects.map((subject) => [subject, samples[subject.label]!]));
}

function tableOf(results: Results, least = floor): NonNullable<Report["table"]> {
  const baseline = results.get(least)!;
  return [
    ["", "CPU s", "× floor", "Peak MB", "× floor", "Elapsed s", "Writes an object"],
    ...[...results].map(([{ label }, samples]) => [
      label,
      median(samples.map(cpu)),
      medianRatio(samples, baseline, cpu),
      median(samples.map(memory)),
      medianRatio(samples, baseline, memory),
      median(samples.map(elapsed)),
      median(samples.map(writes)),
    ]),
  ];
}
