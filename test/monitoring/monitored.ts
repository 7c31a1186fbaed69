import type { OperatorOptions } from "crdkit";
import { expect } from "vitest";
import { stage } from "../engine/stage.js";

/** A stage whose operators serve on a free loopback port. */
export async function monitored(Kind: any) {
  const scene = await stage(Kind);
  const ports = () => scene.logs.about("serving health checks").map(({ port }) => port);

  async function launch(handlers: OperatorOptions["handlers"], more: Partial<OperatorOptions> = {}) {
    const index = ports().length;
    const monitoring = { port: 0, host: "127.0.0.1", ...more.monitoring };
    const { runtime, started } = scene.launch(handlers, { ...more, monitoring });
    await expect.poll(() => ports().length).toBeGreaterThan(index);
    const request = (path: string, init?: RequestInit) =>
      fetch(`http://127.0.0.1:${ports()[index]}${path}`, init);
    const text = async (path: string) => (await request(path)).text();
    const code = async (path: string) => (await request(path)).status;
    return {
      runtime,
      started,
      request,
      text,
      codes: async () => ({
        livez: await code("/livez"),
        healthz: await code("/healthz"),
        readyz: await code("/readyz"),
      }),
      /** The value of one series, such as `crdkit_objects{kind="Widget"}`. */
      async metric(series: string) {
        const line = (await text("/metrics")).split("\n").find((line) => line.startsWith(`${series} `));
        return line === undefined ? undefined : Number(line.slice(series.length));
      },
    };
  }

  async function start(...parameters: Parameters<typeof launch>) {
    const operator = await launch(...parameters);
    await operator.started;
    return operator;
  }

  return { ...scene, launch, start };
}
