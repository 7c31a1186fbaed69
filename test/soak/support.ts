import { setTimeout as sleep } from "node:timers/promises";
import type { ControlPlane } from "crdkit/testing";
import { ConfigMap, Namespace } from "crdkit/k8s";

/** What each part of the soak is given. */
export interface Bench {
  plane: ControlPlane;
  /** For logs and the journal. */
  folder: string;
  /** Prints a line, and fails the soak unless `holds`. */
  check(promise: string, holds: boolean, figures: string): void;
}

export const settingsCount = 50;

/** A namespace with the ConfigMaps that widgets refer to. */
export async function prepareNamespace({ client }: ControlPlane, namespace: string) {
  await client.create(Namespace, { metadata: { name: namespace } });
  await inParallel(settingsCount, (i) =>
    client.create(ConfigMap, { metadata: { name: `settings-${i}`, namespace }, data: { value: "0" } }),
  );
}

export function widgetInput(namespace: string, i: number, size = 0) {
  return {
    metadata: { name: `widget-${i}`, namespace },
    spec: { size, ref: `settings-${i % settingsCount}` },
  };
}

export async function inParallel(count: number, work: (i: number) => Promise<unknown>) {
  let next = 0;
  const lane = async () => {
    while (next < count) await work(next++);
  };
  await Promise.all(Array.from({ length: 16 }, lane));
}

/** Resolves to the seconds that it took until `obstacle` named none. */
export async function secondsUntil(
  obstacle: () => Promise<string | undefined>,
  interval: number,
  limit = 300,
) {
  const start = performance.now();
  for (;;) {
    const found = await obstacle();
    const seconds = (performance.now() - start) / 1000;
    if (found === undefined) return seconds;
    if (seconds > limit) throw new Error(`after ${limit} s, ${found}`);
    await sleep(interval);
  }
}
