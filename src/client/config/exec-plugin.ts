import { once } from "node:events";
import { existsSync } from "node:fs";
import type { Socket } from "node:net";
import { basename, delimiter, isAbsolute, join } from "node:path";
import { buffer } from "node:stream/consumers";
import { isatty } from "node:tty";
import spawn from "cross-spawn";
import { toText } from "../../base/files.js";
import { valueAt } from "../../base/json.js";
import { pause, unlessAborted } from "../abort.js";
import type { ClusterEntry, ExecEntry } from "./access.js";
import { parseYaml, readPem } from "./text.js";

export interface ExecStatus {
  readonly token?: string;
  readonly clientCertificateData?: string;
  readonly clientKeyData?: string;
  readonly expirationTimestamp?: string;
}

/** Long enough for a person to log in through a browser. */
const timeout = 5 * 60_000;
/** How much of a plugin's stderr an error repeats. All of it has gone to our own. */
const mostComplaintBytes = 64 * 1024;
/** A browser that the plugin started may hold its stderr open for hours. */
const stderrGrace = 500;

/** Runs a credential plugin, such as `aws eks get-token`, once. Its stdout never appears in an error. */
export async function runExecPlugin(
  plugin: ExecEntry,
  cluster: ClusterEntry,
  signal: AbortSignal,
): Promise<ExecStatus> {
  const failure = (problem: string): Error =>
    new Error(`The credential plugin ${plugin.command} ${problem}`.trim());
  const failed = ({ code, message }: NodeJS.ErrnoException): never => {
    throw failure(code === "ENOENT" ? `is not installed. ${plugin.installHint ?? ""}` : `failed: ${message}`);
  };
  const interactive = plugin.interactiveMode !== "Never" && isatty(0);
  if (plugin.interactiveMode === "Always" && !interactive)
    throw failure("needs a terminal (interactiveMode: Always).");

  const spec = { interactive, cluster: plugin.provideClusterInfo ? await clusterInfo(cluster) : undefined };
  const env = {
    ...process.env,
    ...Object.fromEntries((plugin.env ?? []).map(({ name, value }) => [name, value])),
    KUBERNETES_EXEC_INFO: JSON.stringify({ apiVersion: plugin.apiVersion, kind: "ExecCredential", spec }),
  };
  signal.throwIfAborted();
  // Node's own spawn cannot start a .cmd file, which is how the Azure and Google tools come on Windows.
  const child = spawn(locate(plugin), plugin.args ?? [], {
    env,
    stdio: [interactive ? "inherit" : "ignore", "pipe", interactive && isatty(2) ? "inherit" : "pipe"],
  });
  await once(child, "spawn").catch(failed);
  const complaint = passOn(child.stderr as Socket | null);
  const output = child.stdout!;
  const overdue = new AbortController();
  const timer = setTimeout(() => overdue.abort(new Error(`no answer within ${timeout / 1000} s`)), timeout);
  const answer = unlessAborted(Promise.all([buffer(output), once(child, "exit")]), overdue.signal);
  // Given to spawn, the signal could raise an error event while nothing listens, which ends the process.
  const [stdout] = await unlessAborted(answer.catch(failed), signal).finally(() => {
    clearTimeout(timer);
    output.destroy();
    child.kill();
  });
  if (child.exitCode !== 0)
    throw failure(`failed (${child.exitCode ?? child.signalCode})${await complaint()}`);

  const status = valueAt((await parseYaml(toText(stdout))).value, ["status"]) as ExecStatus | undefined;
  if (status?.token || (status?.clientCertificateData && status.clientKeyData)) return status;
  throw failure(
    `did not print an ExecCredential with a token, or with a certificate and its key${await complaint()}`,
  );
}

/** kubectl looks on its own PATH. Node would look only on the one that the plugin is given. */
function locate({ command, env }: ExecEntry): string {
  if (command !== basename(command) || !env?.some(({ name }) => name === "PATH")) return command;
  const folders = process.env.PATH?.split(delimiter).filter(isAbsolute) ?? [];
  return folders.map((folder) => join(folder, command)).find(existsSync) ?? command;
}

/** Shows stderr as it comes, since plugins ask there for a login. Returns a way to end an error with it. */
function passOn(stderr: Socket | null): () => Promise<string> {
  if (stderr === null) return () => Promise.resolve(".");
  let kept = Buffer.alloc(0);
  const closed = new AbortController();
  stderr.unref().on("close", () => closed.abort());
  stderr.on("data", (chunk: Buffer) => {
    process.stderr.write(chunk);
    kept = Buffer.concat([kept, chunk]).subarray(-mostComplaintBytes);
  });
  return async () => {
    await pause(stderrGrace, closed.signal);
    const text = toText(kept).trim();
    return text ? `: ${text}` : ".";
  };
}

async function clusterInfo(cluster: ClusterEntry): Promise<object> {
  const { extensions, "certificate-authority": file, ...rest } = cluster;
  const authority = await readPem(cluster["certificate-authority-data"], file, "certificate authority");
  return {
    ...rest,
    "certificate-authority-data": authority && Buffer.from(authority).toString("base64"),
    config: extensions?.find(({ name }) => name === "client.authentication.k8s.io/exec")?.extension,
  };
}
