import { execFile } from "node:child_process";
import type { ClusterEntry, ExecEntry } from "./access.js";
import { readPem } from "./kubeconfig.js";

export interface ExecStatus {
  readonly token?: string;
  readonly clientCertificateData?: string;
  readonly clientKeyData?: string;
  readonly expirationTimestamp?: string;
}

/** Long enough for a person to log in through a browser. */
const timeout = 5 * 60_000;

/** Runs a credential plugin, such as `aws eks get-token`, once. Its output never appears in an error. */
export async function runExecPlugin(
  plugin: ExecEntry,
  cluster: ClusterEntry,
  signal: AbortSignal,
): Promise<ExecStatus> {
  const failure = (problem: string): Error =>
    new Error(`The credential plugin ${plugin.command} ${problem}`.trim());
  if (plugin.interactiveMode === "Always") throw failure("needs a terminal (interactiveMode: Always).");

  const env = {
    ...process.env,
    ...Object.fromEntries((plugin.env ?? []).map(({ name, value }) => [name, value])),
    KUBERNETES_EXEC_INFO: JSON.stringify({
      apiVersion: plugin.apiVersion,
      kind: "ExecCredential",
      spec: {
        interactive: false,
        cluster: plugin.provideClusterInfo ? await clusterInfo(cluster) : undefined,
      },
    }),
  };
  const output = await new Promise<string>((resolve, reject) => {
    const child = execFile(
      plugin.command,
      plugin.args ?? [],
      { env, signal, timeout },
      (error, stdout, stderr) => {
        if (error === null) resolve(stdout);
        else if (error.code === "ENOENT") reject(failure(`is not installed. ${plugin.installHint ?? ""}`));
        else reject(failure(`failed (${error.code ?? error.signal}): ${stderr.trim().slice(-1000)}`));
      },
    );
    child.stdin?.end();
    // Plugins that need a person, to enter a device code say, ask on stderr.
    if (process.stderr.isTTY) child.stderr?.pipe(process.stderr, { end: false });
  });

  const status = parseStatus(output);
  if (status?.token || (status?.clientCertificateData && status.clientKeyData)) return status;
  throw failure("did not print an ExecCredential with a token, or with a certificate and its key.");
}

function parseStatus(output: string): ExecStatus | undefined {
  try {
    return (JSON.parse(output) as { status?: ExecStatus }).status;
  } catch {
    return undefined;
  }
}

async function clusterInfo(cluster: ClusterEntry): Promise<object> {
  const { extensions, "certificate-authority": authorityFile, ...rest } = cluster;
  const authority = await readPem(cluster["certificate-authority-data"], authorityFile);
  return {
    ...rest,
    "certificate-authority-data": authority && Buffer.from(authority).toString("base64"),
    config: extensions?.find(({ name }) => name === "client.authentication.k8s.io/exec")?.extension,
  };
}
