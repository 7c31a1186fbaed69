import { spawn, type ChildProcessWithoutNullStreams } from "node:child_process";
import { randomUUID } from "node:crypto";
import { readFileSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { fileURLToPath } from "node:url";
import { workspace } from "./workspace.js";

export interface Usage {
  /** User and system time of all threads, start-up included. */
  readonly cpuSeconds: number;
  /** The peak resident set, in units of 2^20 bytes. */
  readonly peakMegabytes: number;
}

/** What a run used, and how long it took. */
export interface TimedUsage extends Usage {
  readonly wallSeconds: number;
}

export const cpu = ({ cpuSeconds }: Usage): number => cpuSeconds;
export const memory = ({ peakMegabytes }: Usage): number => peakMegabytes;
export const elapsed = ({ wallSeconds }: TimedUsage): number => wallSeconds;

export interface ProcessOptions {
  /** Default: the workspace. */
  readonly cwd?: string;
  /** The process gets these, PATH, and a HOME of its own: so no kube context and no proxy. */
  readonly env?: Readonly<Record<string, string>>;
  /** A command that ends by executing the arguments which follow it. */
  readonly wrapper?: readonly string[];
  /** The first argument is a program of any kind. It is measured from outside, which takes Linux. */
  readonly outside?: boolean;
}

const probe = fileURLToPath(new URL("probe.cjs", import.meta.url));
const alive = new Set<ChildProcessWithoutNullStreams>();
process.on("exit", () => alive.forEach((child) => child.kill("SIGKILL")));

/** Runs `node ...args` to its end, and counts the Node processes that it starts too. It must exit with 0. */
export async function measure(
  args: readonly string[],
  options: ProcessOptions = {},
): Promise<TimedUsage & { readonly stdout: string }> {
  const startedAt = performance.now();
  const running = new MeasuredProcess(args, options);
  const code = await running.ended;
  const wallSeconds = (performance.now() - startedAt) / 1000;
  const reports = running.reports();
  await running.stop();
  if (code !== 0) throw running.failure();
  return {
    cpuSeconds: reports.reduce((sum, { cpuSeconds }) => sum + cpuSeconds, 0),
    peakMegabytes: Math.max(...reports.map(({ peakMegabytes }) => peakMegabytes)),
    wallSeconds,
    stdout: running.stdout,
  };
}

/** Plain `node ...args`, with a probe that tells what it has used. */
export class MeasuredProcess {
  readonly ended: Promise<number | null>;
  stdout = "";
  readonly #child: ChildProcessWithoutNullStreams;
  readonly #usageFile = join(workspace, `usage-${randomUUID()}`);
  readonly #outside: boolean;
  #lastOfStderr = "";

  constructor(
    args: readonly string[],
    { cwd = workspace, env, wrapper = [], outside = false }: ProcessOptions = {},
  ) {
    const [program, ...rest] = [...wrapper, ...(outside ? [] : [process.execPath]), ...args];
    this.#outside = outside;
    writeFileSync(this.#usageFile, "");
    const child = spawn(program!, rest, {
      cwd,
      env: {
        PATH: process.env.PATH,
        HOME: workspace,
        NODE_OPTIONS: `--require ${JSON.stringify(probe)}`,
        BENCH_USAGE_FILE: this.#usageFile,
        ...env,
      },
    });
    this.#child = child;
    alive.add(child);
    child.stdin.end();
    child.stdout.on("data", (chunk: Buffer) => (this.stdout += chunk.toString()));
    child.stderr.on("data", (chunk: Buffer) => {
      this.#lastOfStderr = (this.#lastOfStderr + chunk.toString()).slice(-2000);
    });
    this.ended = new Promise((resolve, reject) => child.on("close", resolve).on("error", reject));
  }

  /** What it has used so far. */
  async usage(): Promise<Usage> {
    if (this.#outside) return usageOfProcess(this.#child.pid!);
    const known = this.reports().length;
    this.#child.kill("SIGUSR2");
    await this.until(() => this.reports().length > known);
    return this.reports().at(-1)!;
  }

  /** Rejects if the process ends before the condition holds. */
  async until(condition: () => boolean): Promise<void> {
    while (!condition()) {
      if (this.#child.exitCode !== null || this.#child.signalCode !== null) throw this.failure();
      await sleep(5);
    }
  }

  reports(): Usage[] {
    const lines = readFileSync(this.#usageFile, "utf8").split("\n").slice(0, -1);
    return lines.map((line) => JSON.parse(line) as Usage);
  }

  failure(): Error {
    const { spawnargs, exitCode, signalCode } = this.#child;
    const output = this.#lastOfStderr || this.stdout.slice(-2000);
    return new Error(`${spawnargs.join(" ")} ended with ${exitCode ?? signalCode}:\n${output}`);
  }

  async stop(): Promise<void> {
    this.#child.kill("SIGKILL");
    await this.ended;
    alive.delete(this.#child);
    rmSync(this.#usageFile, { force: true });
  }
}

function usageOfProcess(pid: number): Usage {
  const read = (file: string): string => readFileSync(`/proc/${pid}/${file}`, "utf8");
  // After the name come the state and ten more fields, and then the times, in hundredths of a second.
  const [user, system] = read("stat").split(") ").at(-1)!.split(" ").slice(11).map(Number);
  return {
    cpuSeconds: (user! + system!) / 100,
    peakMegabytes: Number(/VmHWM:\s*(\d+)/.exec(read("status"))![1]) / 1024,
  };
}
