import { counted } from "../../codegen/words.js";
import { cpu, elapsed, memory } from "../harness/measure.js";
import { formatNumber, type Bar, type Part, type Report } from "../harness/report.js";
import { median, medianRatio, sideBySide } from "../harness/rounds.js";
import { sharedCluster } from "./cluster.js";
import { canRunAsInPod } from "./pod.js";
import { crdkit, floor, runWorkload, type Sample, type Subject } from "./subject.js";

const inCluster: Subject = { ...crdkit, label: "crdkit, in-cluster credentials", pod: {} };
/** The memory limit of the Deployment that `crdkit manifests` prints. */
const limited: Subject = {
  ...crdkit,
  label: "crdkit, in-cluster, 512 MB limit",
  pod: { limitMegabytes: 512 },
};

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

/** crdkit against the floor. */
export const workload: Part = {
  name: "workload",
  async run({ objects, rounds }) {
    const subjects = [floor, crdkit, ...(canRunAsInPod() ? [inCluster, limited] : [])];
    const results = await compare(subjects, objects, rounds);
    const [ours, baseline, inPod] = [results.get(crdkit)!, results.get(floor)!, results.get(inCluster)];
    const bars: Bar[] = [
      { name: "CPU against the floor", measured: medianRatio(ours, baseline, cpu), atMost: 1.5, unit: "×" },
      {
        name: "Peak memory against the floor",
        measured: medianRatio(ours, baseline, memory),
        atMost: 1.25,
        unit: "×",
      },
      { name: "Writes an object, in the worst round", measured: Math.max(...ours.map(writes)), atMost: 1 },
    ];
    const notes = [`${formatNumber(objects)} objects, medians of ${counted(rounds, "round")}.`];
    if (inPod) {
      const measured = median(inPod.map(memory));
      bars.push({ name: "Peak memory with in-cluster credentials", measured, atMost: 120, unit: " MB" });
    } else {
      notes.push("In-cluster credentials were not measured, because `unshare` does not work here.");
    }
    return { notes, table: tableOf(results), bars };
  },
};

/** The gaps are so wide, and the peers so slow, that one round is enough. */
export const peers: Part = {
  name: "peers",
  async run({ objects }) {
    const results = await compare([floor, crdkit, ...peerSubjects], objects, 1);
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

async function compare(subjects: readonly Subject[], objects: number, rounds: number): Promise<Results> {
  const cluster = await sharedCluster();
  const widgets = await cluster.widgets(objects);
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

function tableOf(results: Results): NonNullable<Report["table"]> {
  const baseline = results.get(floor)!;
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
