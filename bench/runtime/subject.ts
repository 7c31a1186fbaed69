import { spawnSync } from "node:child_process";
import { cpSync, mkdirSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { loadAccess } from "../../src/client/config/kubeconfig.js";
import { MeasuredProcess, type ProcessOptions, type Usage } from "../harness/measure.js";
import { formatNumber, progress } from "../harness/report.js";
import { installPeer } from "../harness/workspace.js";
import { subjectFolder, subjectSources, type Cluster } from "./cluster.js";
import type { Widgets } from "./widgets.js";

/** A program in subjects/, and how it is started. */
export interface Subject {
  readonly label: string;
  /** Its file, and any arguments. */
  readonly command: readonly [string, ...string[]];
  /** The package that it needs, with its exact version. */
  readonly peer?: string;
  /** It finds its credentials as a pod does, and not in a kubeconfig. */
  readonly inCluster?: boolean;
}

export interface Sample extends Usage {
  readonly wallSeconds: number;
  readonly writesPerObject: number;
}

export const floor: Subject = { label: "floor (bare node:http2)", command: ["floor.js"] };
export const crdkit: Subject = { label: "crdkit", command: ["crdkit.js"] };

const privateMounts = ["--user", "--map-root-user", "--mount", "--propagation", "private"];
/** Covers /var/run for one process only, and puts the files of the folder `$0` where a pod has them. */
const mountAccount = [
  "mount --no-mtab -t tmpfs tmpfs /var/run",
  "mkdir -p /var/run/secrets/kubernetes.io",
  'ln -s "$0" /var/run/secrets/kubernetes.io/serviceaccount',
  'exec "$@"',
].join(" && ");

/** That takes Linux with unprivileged user namespaces. */
export function canRunInCluster(): boolean {
  return spawnSync("unshare", [...privateMounts, "true"]).status === 0;
}

export async function start(subject: Subject, cluster: Cluster, widgets: Widgets): Promise<MeasuredProcess> {
  const { kubeConfig } = cluster.plane;
  const cwd = subject.peer ? installPeer(subject.peer) : subjectFolder;
  if (subject.peer) cpSync(subjectSources, cwd, { recursive: true });
  const access = subject.inCluster ? await podAccess(kubeConfig) : { env: { KUBECONFIG: kubeConfig } };
  const env = {
    ...access.env,
    BENCH_NAMESPACE: widgets.namespace,
    BENCH_OBJECTS: String(widgets.count),
    BENCH_RUN: String(widgets.run),
  };
  return new MeasuredProcess(subject.command, { ...access, cwd, env });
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

async function podAccess(kubeConfig: string): Promise<ProcessOptions> {
  const { cluster, user, namespace } = await loadAccess(kubeConfig);
  const folder = join(dirname(kubeConfig), "serviceaccount");
  mkdirSync(folder, { recursive: true });
  writeFileSync(join(folder, "ca.crt"), Buffer.from(cluster["certificate-authority-data"]!, "base64"));
  writeFileSync(join(folder, "token"), user.token!, { mode: 0o600 });
  writeFileSync(join(folder, "namespace"), namespace);
  const { hostname, port } = new URL(cluster.server);
  return {
    env: { KUBERNETES_SERVICE_HOST: hostname, KUBERNETES_SERVICE_PORT: port },
    wrapper: ["unshare", ...privateMounts, "sh", "-c", mountAccount, folder],
  };
}
