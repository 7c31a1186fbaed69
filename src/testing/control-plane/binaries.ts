import { execFile } from "node:child_process";
import { delimiter } from "node:path";
import { promisify } from "node:util";
import { findProgram } from "../install/cache.js";
import { condaPrograms, installFromConda } from "../install/conda.js";
import { envtestPrograms, installEnvtest } from "../install/envtest.js";

/** The programs of a control plane are not on this machine and could not be installed. The message says how to get them. */
export class ControlPlaneUnavailableError extends Error {
  override readonly name = "ControlPlaneUnavailableError";
}

export interface Binaries {
  /** Such as `1.34.3`. */
  readonly version: string;
  readonly etcd: string;
  readonly apiServer: string;
  /** Only if garbage collection was asked for. */
  readonly controllerManager: string | undefined;
}

export interface Needs {
  readonly version?: string | undefined;
  readonly garbageCollection?: boolean | undefined;
}

const defaultVersion = "1.34";

/** Looks in KUBEBUILDER_ASSETS, on PATH and in the user's cache, and then tries to install. */
export async function findBinaries(needs: Needs, env: NodeJS.ProcessEnv = process.env): Promise<Binaries> {
  const asked = parseVersion(needs.version ?? (env.CRDKIT_KUBERNETES_VERSION || undefined));
  const version = asked ?? defaultVersion;
  if (process.platform === "win32") {
    throw new ControlPlaneUnavailableError("kube-apiserver does not run on Windows. Use WSL.");
  }

  const name = `kubernetes-${version}`;
  // conda-forge has Kubernetes for Arm, but no etcd, which then comes from PATH or from an envtest release.
  const serverOnly = `kubernetes-server-${version}`;
  const withEtcd = (programs: string): string =>
    [programs, env.KUBEBUILDER_ASSETS, envtestPrograms(version, env), env.PATH].join(delimiter);
  const installApart = async (): Promise<string> => {
    const programs = withEtcd(await installFromConda(serverOnly, [`kubernetes-server=${version}`], env));
    if (!findProgram("etcd", programs)) await installEnvtest(version, env);
    return programs;
  };
  const sources: [label: string, searchPath: () => string | undefined | Promise<string>][] = [
    ["KUBEBUILDER_ASSETS", () => env.KUBEBUILDER_ASSETS],
    ["PATH", () => env.PATH],
    ["the cache (conda-forge)", () => condaPrograms(name, env)],
    ["the cache (envtest)", () => envtestPrograms(version, env)],
    ["the cache (conda-forge, with another etcd)", () => withEtcd(condaPrograms(serverOnly, env))],
    ["conda-forge", () => installFromConda(name, [`kubernetes-server=${version}`, "etcd"], env)],
  ];
  // An envtest release has no kube-controller-manager.
  if (!needs.garbageCollection) sources.push(["envtest", () => installEnvtest(version, env)]);
  sources.push(["conda-forge, with another etcd", installApart]);

  const setbacks: string[] = [];
  for (const [label, searchPath] of sources) {
    try {
      return await inspect(await searchPath(), { ...needs, version: asked });
    } catch (error) {
      setbacks.push(`  ${label}: ${(error as Error).message.replaceAll("\n", "\n    ")}`);
    }
  }
  const programs = `etcd and kube-apiserver${needs.garbageCollection ? " and kube-controller-manager" : ""}`;
  throw new ControlPlaneUnavailableError(
    [
      `No local control plane for Kubernetes ${version} could be had.`,
      ...setbacks,
      `To get one, put micromamba on PATH, or set KUBEBUILDER_ASSETS to a folder that holds ${programs}.`,
    ].join("\n"),
  );
}

function parseVersion(version: string | undefined): string | undefined {
  if (version === undefined) return undefined;
  if (/^v?\d+\.\d+(\.\d+)?$/.test(version)) return String(version).replace(/^v/, "");
  throw new TypeError(
    `${JSON.stringify(version)} is not a Kubernetes version. Use one such as "1.34" or "1.34.3".`,
  );
}

/** Programs that are already there are used whatever their version, unless one was asked for. */
async function inspect(searchPath: string | undefined, needs: Needs): Promise<Binaries> {
  if (!searchPath) throw new Error("not set");
  const find = (name: string): string => {
    const file = findProgram(name, searchPath);
    if (file === undefined) throw new Error(`no ${name}`);
    return file;
  };
  const apiServer = find("kube-apiserver");
  const etcd = find("etcd");
  const controllerManager = needs.garbageCollection ? find("kube-controller-manager") : undefined;
  const { stdout } = await promisify(execFile)(apiServer, ["--version"]);
  const version = /\d+\.\d+\.\d+/.exec(stdout)?.[0] ?? "unknown";
  if (needs.version !== undefined && !`${version}.`.startsWith(`${needs.version}.`)) {
    throw new Error(`has version ${version}`);
  }
  return { version, etcd, apiServer, controllerManager };
}
