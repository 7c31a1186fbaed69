import { fork } from "node:child_process";
import { extname } from "node:path";
import { settlesWithin } from "../../src/base/timers.js";
import { loopbackVariable } from "../../src/webhooks/definition.js";

export interface DevChildOptions {
  readonly file: string;
  /** The local control plane's administrator. */
  readonly kubeConfig: string;
  readonly rbac: boolean;
}

export interface OperatorProcess {
  stop(): Promise<void>;
}

const childModule = new URL(`child${extname(import.meta.url)}`, import.meta.url);
/** A restart should not wait out a handler that ignores its signal. */
const stopGrace = 5_000;

/** Runs an operator in a process of its own, so that each restart begins from nothing. */
export function startOperatorProcess(
  options: DevChildOptions,
  onFailure: (reason: string) => void,
): OperatorProcess {
  const env = { ...process.env, KUBECONFIG: options.kubeConfig, [loopbackVariable]: options.kubeConfig };
  const child = fork(childModule, [JSON.stringify(options)], { env, stdio: ["ignore", 1, 2, "ipc"] });
  let stopping = false;
  let reason: string | undefined;
  child.on("message", (message) => {
    if (typeof message === "string") reason = message;
  });
  const exited = new Promise<void>((resolve) => {
    child.on("exit", (code, signal) => {
      // Ctrl-C reaches both processes.
      const failed = !stopping && code !== 0 && signal !== "SIGINT";
      if (failed) onFailure(reason ?? `the operator ended with ${signal ?? `status ${code}`}`);
      resolve();
    });
  });
  return {
    async stop() {
      stopping = true;
      if (child.connected) child.disconnect();
      if (!(await settlesWithin(stopGrace, exited))) child.kill("SIGKILL");
      await exited;
    },
  };
}
