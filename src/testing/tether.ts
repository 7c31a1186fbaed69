// Processes and folders that end with this process, however it ends. Exit hooks do not run after kill -9,
// so each is watched by a shell that reads from a pipe, which the kernel closes when we die.
import { spawn, type ChildProcess } from "node:child_process";
import { closeSync, openSync, readFileSync } from "node:fs";
import { mkdtemp, rm } from "node:fs/promises";
import type { Socket } from "node:net";

export interface TetheredProcess {
  readonly pid: number | undefined;
  readonly running: boolean;
  /** Resolves to the exit status, or to null if it was killed. */
  exited(): Promise<number | null>;
  /** The last lines that it printed. */
  output(): string;
  /** Kills it and all that it started. */
  stop(): Promise<void>;
}

export interface TetheredDirectory {
  readonly path: string;
  remove(): Promise<void>;
  /** Lets it outlive this process after all. */
  keep(): Promise<void>;
}

const killGroupWhenPipeCloses = '(read -r _ <&3; kill -9 0) & exec "$@" 3<&-';
// The pause lets the processes that write to the folder die first.
const removeWhenPipeCloses = 'read -r _ <&3 || { sleep 1; rm -rf -- "$1"; }';

/** Starts a program, with its output going to `logFile`. It does not keep this process alive. */
export function startTethered(
  command: readonly string[],
  logFile: string,
  env: NodeJS.ProcessEnv = process.env,
): TetheredProcess {
  const log = openSync(logFile, "w");
  const { child, pipe, exited } = shell(killGroupWhenPipeCloses, command, log, env);
  closeSync(log);
  return {
    pid: child.pid,
    get running() {
      return child.exitCode === null && child.signalCode === null;
    },
    exited,
    output: () => readFileSync(logFile, "utf8").trimEnd().split("\n").slice(-12).join("\n"),
    async stop() {
      pipe.destroy();
      await exited();
    },
  };
}

/** Makes a new folder whose name starts with `prefix`. */
export async function tetheredDirectory(prefix: string): Promise<TetheredDirectory> {
  const path = await mkdtemp(prefix);
  const watcher = process.platform === "win32" ? undefined : shell(removeWhenPipeCloses, [path], "ignore");
  const keep = async (): Promise<void> => {
    watcher?.pipe.end("keep\n");
    await watcher?.exited();
  };
  return { path, keep, remove: () => rm(path, { recursive: true, force: true, maxRetries: 3 }).then(keep) };
}

function shell(
  script: string,
  parameters: readonly string[],
  output: number | "ignore",
  env = process.env,
): { child: ChildProcess; pipe: Socket; exited: () => Promise<number | null> } {
  // Detached gives it a process group of its own, so `kill 0` reaches nothing else, and Ctrl-C does not reach it.
  const child = spawn("/bin/sh", ["-c", script, "crdkit-tether", ...parameters], {
    detached: true,
    env,
    stdio: ["ignore", output, output, "pipe"],
  });
  const pipe = (child.stdio[3] as Socket).on("error", () => {}).unref();
  const exit = new Promise<number | null>((resolve) =>
    child.on("exit", resolve).on("error", () => resolve(null)),
  );
  void exit.then(() => pipe.destroy());
  child.unref();
  const exited = (): Promise<number | null> => {
    child.ref();
    return exit;
  };
  return { child, pipe, exited };
}
