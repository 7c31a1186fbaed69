import { fork, type ChildProcess } from "node:child_process";
import { once } from "node:events";
import { closeSync, openSync } from "node:fs";
import { join } from "node:path";
import type { FaultProxy } from "crdkit/testing";

export interface Vitals {
  /** What it is busy with, if anything. */
  activity?: string;
  objects: number;
  heapMb: number;
  peakRssMb: number;
  descriptors: number;
}

/** The operator as a process, behind a proxy of its own. */
export class Replica {
  /** How often it ended without being asked to, or failed to stop. */
  crashes = 0;
  #child!: ChildProcess;

  constructor(
    readonly name: string,
    readonly proxy: FaultProxy,
    private readonly folder: string,
    private readonly options: object,
  ) {
    this.#start();
  }

  async killAndRestart(signal?: NodeJS.Signals) {
    await this.kill(signal);
    this.#start();
  }

  async kill(signal: NodeJS.Signals = "SIGKILL") {
    const child = this.#child;
    if (child.exitCode !== null || child.signalCode !== null) return;
    child.kill(signal);
    await once(child, "exit");
  }

  /** Undefined if it does not answer, as while it is starting. `collect` runs the garbage collector first. */
  async vitals(collect = false): Promise<Vitals | undefined> {
    const answer = once(this.#child, "message", { signal: AbortSignal.timeout(collect ? 30_000 : 2_000) });
    this.#child.send(collect, () => {});
    return answer.then(
      ([vitals]) => vitals,
      () => undefined,
    );
  }

  #start() {
    const log = openSync(join(this.folder, `${this.name}.log`), "a");
    const options = {
      ...this.options,
      kubeConfig: this.proxy.kubeConfig,
      journal: join(this.folder, "journal"),
    };
    const child = fork(new URL("replica-process.ts", import.meta.url), [JSON.stringify(options)], {
      execArgv: ["--import", "tsx", "--expose-gc"],
      stdio: ["ignore", log, log, "ipc"],
    });
    closeSync(log);
    child.on("exit", (code) => (this.crashes += child.killed && !code ? 0 : 1));
    this.#child = child;
  }
}
