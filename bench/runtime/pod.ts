import { spawnSync } from "node:child_process";
import { mkdirSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { loadAccess } from "../../src/client/config/kubeconfig.js";
import type { ProcessOptions } from "../harness/measure.js";

export interface Pod {
  /** The limit that Node reads from its cgroup, and sizes its heap by. Nothing enforces it. Default: none. */
  readonly limitMegabytes?: number;
}

/** Mounts that only one process sees. */
const privateMounts = ["--user", "--map-root-user", "--mount", "--propagation", "private"];

/** `$0` is the folder with the service account's files. */
const showAccount = [
  "mount --no-mtab -t tmpfs tmpfs /var/run",
  "mkdir -p /var/run/secrets/kubernetes.io",
  'ln -s "$0" /var/run/secrets/kubernetes.io/serviceaccount',
];

/** For cgroups of version 1 and 2. */
function showLimit(bytes: number): string[] {
  return [
    "mount --no-mtab -t tmpfs tmpfs /sys/fs/cgroup",
    'v1=/sys/fs/cgroup/memory v2="/sys/fs/cgroup$(sed -n s/^0:://p /proc/self/cgroup)"',
    'mkdir -p "$v1" "$v2"',
    `echo ${bytes} | tee "$v1/memory.limit_in_bytes" "$v1/memory.soft_limit_in_bytes" "$v2/memory.max" > "$v2/memory.high"`,
  ];
}

/** That takes Linux with unprivileged user namespaces. */
export function canRunAsInPod(): boolean {
  return spawnSync("unshare", [...privateMounts, "sh", "-c", showAccount[0]!]).status === 0;
}

/** Gives a process the kubeconfig's token and authority in the files and variables where a pod finds them. */
export async function asInPod(kubeConfig: string, { limitMegabytes }: Pod): Promise<ProcessOptions> {
  const { cluster, user, namespace } = await loadAccess(kubeConfig);
  const folder = join(dirname(kubeConfig), "serviceaccount");
  mkdirSync(folder, { recursive: true });
  writeFileSync(join(folder, "ca.crt"), Buffer.from(cluster["certificate-authority-data"]!, "base64"));
  writeFileSync(join(folder, "token"), user.token!, { mode: 0o600 });
  writeFileSync(join(folder, "namespace"), namespace);

  const { hostname, port } = new URL(cluster.server);
  const steps = [...showAccount, ...(limitMegabytes ? showLimit(limitMegabytes * 2 ** 20) : []), 'exec "$@"'];
  return {
    env: { KUBERNETES_SERVICE_HOST: hostname, KUBERNETES_SERVICE_PORT: port },
    wrapper: ["unshare", ...privateMounts, "sh", "-c", steps.join(" && "), folder],
  };
}
