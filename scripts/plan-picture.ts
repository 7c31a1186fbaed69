// Draws docs/charts/plan.svg: what `crdkit plan` prints for a change to the PostgreSQL example, on a real server.
import { writeFileSync } from "node:fs";
import { Operator } from "crdkit";
import { StatefulSet } from "crdkit/k8s";
import { startControlPlane } from "crdkit/testing";
import { planText } from "../cli/inspect/plan-text.js";
import { clusterHandlers } from "../examples/postgres/cluster.js";
import { PostgresCluster } from "../generated/postgres.example.com/v1/PostgresCluster.js";

/** By the terminal's code for each. */
const styles: Readonly<Record<string, string>> = {
  1: 'font-weight="bold"',
  31: 'fill="#ff7b72"',
  32: 'fill="#7ee787"',
  33: 'fill="#e3b341"',
  36: 'fill="#76e3ea"',
  90: 'fill="#8b949e"',
};
const [columns, margin, lineHeight, columnWidth] = [110, 16, 19, 7.9];

async function planOfNewImage(): Promise<string> {
  const plane = await startControlPlane({ crds: "examples/postgres/crds" });
  const { client, kubeConfig } = plane;
  const operator = (): Operator =>
    new Operator({ name: "postgres.example.com", handlers: clusterHandlers("0 3 * * *"), kubeConfig });
  const running = operator();
  const shop = { name: "shop", namespace: "default" };
  const signal = AbortSignal.timeout(60_000);
  try {
    await running.start();
    await client.create(PostgresCluster, { metadata: shop, spec: {} });
    for await (const { object } of client.watch(StatefulSet, { signal }))
      if (object.metadata.name === shop.name) break;
    const rolledOut = { replicas: 1, readyReplicas: 1, currentReplicas: 1, updatedReplicas: 1 };
    await client.patchStatus(StatefulSet, shop, {
      observedGeneration: 1,
      availableReplicas: 1,
      ...rolledOut,
    });
    for await (const { object } of client.watch(PostgresCluster, { signal }))
      if (object.status?.conditions?.some(({ status }) => status === "True")) break;
    await running.stop();

    await client.patch(PostgresCluster, shop, { spec: { image: "postgres:18.1" } });
    return planText(await operator()["~plan"]({ kubeConfig, selects: () => true }), {
      columns: Infinity,
      coloured: true,
    });
  } finally {
    await running.stop();
    await plane.stop();
  }
}

function draw(output: string): string {
  // eslint-disable-next-line no-control-regex
  const escapeCode = /\u001b\[(\d+)m/g;
  const width = (line: string): number => line.replace(escapeCode, "").length;
  const fold = (line: string): string[] =>
    width(line) > columns ? line.replace(" -> ", "\n        -> ").split("\n") : [line];
  const lines = output.split("\n").flatMap(fold);
  const size = `width="${Math.ceil(2 * margin + columns * columnWidth)}" height="${2 * margin + lines.length * lineHeight}"`;
  const texts = lines.map((line, index) => {
    const spans = line
      .replaceAll("&", "&amp;")
      .replaceAll("<", "&lt;")
      .replace(escapeCode, (_, code: string) =>
        code === "0" ? "" : code in styles ? `<tspan ${styles[code]}>` : "</tspan>",
      );
    return `<text x="${margin}" y="${margin + 14 + index * lineHeight}" xml:space="preserve">${spans}</text>`;
  });
  return [
    `<svg xmlns="http://www.w3.org/2000/svg" ${size} font-family="monospace" font-size="13" fill="#e6edf3">`,
    `<rect ${size} rx="6" fill="#0d1117"/>`,
    ...texts,
    "</svg>\n",
  ].join("\n");
}

writeFileSync("docs/charts/plan.svg", draw(`$ crdkit plan operator.ts\n\n${await planOfNewImage()}`));
