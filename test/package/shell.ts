import { spawn } from "node:child_process";
import { once } from "node:events";
import { delimiter } from "node:path";
import process from "node:process";

export const userPath = process.env.PATH?.split(delimiter)
  .filter((folder) => !folder.includes("node_modules"))
  .join(delimiter);

/** A user's environment: nothing of this checkout's npm script, and no cluster unless a test names one. */
const baseEnv = {
  ...Object.fromEntries(
    Object.entries(process.env).filter(
      ([name]) => !/^(npm_(?!config_(registry|cache)$)|INIT_CWD|VITEST|NODE_(ENV|PATH))/.test(name),
    ),
  ),
  PATH: userPath,
  KUBECONFIG: "/no-cluster",
  NO_COLOR: "1",
  npm_config_audit: "false",
  npm_config_fund: "false",
  npm_config_prefer_offline: "true",
};

export function start(cwd: string, [command = "", ...args]: string[], env: object = {}) {
  const child = spawn(command, args, { cwd, env: { ...baseEnv, ...env }, stdio: ["ignore", "pipe", "pipe"] });
  const printed = { stdout: "", all: "" };
  child.stdout.on("data", (text) => (printed.stdout += text));
  for (const stream of [child.stdout, child.stderr]) stream.on("data", (text) => (printed.all += text));
  const exited = once(child, "close").then(([code]) => code as number | null);
  /** Resolves to the exit status. */
  const stop = (signal: NodeJS.Signals = "SIGTERM") => (child.kill(signal), exited);
  return { printed, exited, stop };
}

/** Resolves to stdout, and rejects with all output if the command fails. */
export async function run(cwd: string, command: string[], env?: object) {
  const { printed, exited } = start(cwd, command, env);
  if ((await exited) !== 0) throw new Error(`${command.join(" ")} failed in ${cwd}:\n${printed.all}`);
  return printed.stdout;
}
