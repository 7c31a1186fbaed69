import { execFileSync } from "node:child_process";
import { cpSync } from "node:fs";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { buildSync } from "esbuild";
import { Transport } from "../../src/client/transport.js";
import { startControlPlane, type ControlPlane } from "../../src/testing/control-plane/control-plane.js";
import { progress } from "../harness/report.js";
import { crdkitCommand, workspace } from "../harness/workspace.js";
import { Widgets } from "./widgets.js";

const crd = fileURLToPath(new URL("widget.yaml", import.meta.url));
export const subjectSources = fileURLToPath(new URL("subjects", import.meta.url));
/** A copy of the subjects, beside the class that the built generator makes for them. */
export const subjectFolder = join(workspace, "subjects");

/** A control plane on loopback, with a namespace for each set of widgets. */
export class Cluster {
  readonly #transport: Transport;
  readonly #bySize = new Map<number, Widgets>();
  #namespaces = 0;

  constructor(readonly plane: ControlPlane) {
    this.#transport = new Transport({ kubeConfig: plane.kubeConfig });
  }

  /** A new namespace with this many widgets, none of which has a status. */
  async createWidgets(count: number, payloadLength = 500): Promise<Widgets> {
    if (count > 0) progress(`  creating ${count} objects`);
    const name = `bench-${++this.#namespaces}`;
    await this.#transport.request({
      method: "POST",
      path: "/api/v1/namespaces",
      body: { metadata: { name } },
    });
    const widgets = new Widgets(this.#transport, name, payloadLength);
    await widgets.fill(count);
    return widgets;
  }

  /** The widgets of an earlier part, if it had this many. */
  async widgets(count: number): Promise<Widgets> {
    if (!this.#bySize.has(count)) this.#bySize.set(count, await this.createWidgets(count));
    return this.#bySize.get(count)!;
  }

  /** The server's own count of requests to change objects, refused ones included. */
  async writes(resources = ["widgets", "events"]): Promise<number> {
    const metrics = await this.#transport.request<string>({
      method: "GET",
      path: "/metrics",
      accept: "text/plain",
    });
    return metrics
      .split("\n")
      .filter((line) => line.startsWith("apiserver_request_total{"))
      .filter((line) => resources.some((resource) => line.includes(`,resource="${resource}"`)))
      .filter((line) => !/verb="(GET|LIST|WATCH)"/.test(line))
      .reduce((sum, line) => sum + Number(line.split(" ").at(-1)), 0);
  }

  async stop(): Promise<void> {
    await this.#transport.close();
    await this.plane.stop();
  }
}

let running: Cluster | undefined;

/** Starts on first use, so that the other benchmarks need no control plane. */
export async function sharedCluster(): Promise<Cluster> {
  if (running) return running;
  cpSync(subjectSources, subjectFolder, { recursive: true });
  execFileSync(process.execPath, [crdkitCommand, "gen", "--crd", crd], { cwd: subjectFolder, stdio: "pipe" });
  const generated = join(subjectFolder, "generated");
  buildSync({ entryPoints: [`${generated}/**/*.ts`], outdir: generated, target: "es2023" });
  return (running = new Cluster(await startControlPlane({ crds: crd })));
}

export async function stopCluster(): Promise<void> {
  await running?.stop();
  running = undefined;
}
