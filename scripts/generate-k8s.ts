// Generates `crdkit/k8s` from the local control plane's OpenAPI. With --check, only says whether it is current.
import { mkdir, readFile, rm, writeFile } from "node:fs/promises";
import { dirname, join } from "node:path";
import { fileURLToPath } from "node:url";
import { parseArgs } from "node:util";
import { glob } from "tinyglobby";
import { emitKind, MemberCache } from "../codegen/emit/index.js";
import { generatedNotice, kindFile } from "../codegen/model/layout.js";
import { formatterFor } from "../codegen/output/formatter.js";
import { withCluster } from "../codegen/read/cluster.js";
import { isRecord } from "../src/base/json.js";
import type { Client } from "../src/client/client.js";
import { groupVersionPath } from "../src/client/paths.js";
import type { KindDefinition } from "../src/crd/crd.js";
import type { Schema } from "../src/schema/schema.js";
import { startControlPlane } from "../src/testing/index.js";

const out = fileURLToPath(new URL("../generated/k8s", import.meta.url));

/** The kinds of each group's preferred version, if that is stable. The core group comes first. */
async function stableKinds(client: Client): Promise<{ apiVersion: string; kind: string }[]> {
  const get = <T>(path: string): Promise<T> => client.request<T>({ method: "GET", path });
  const { groups } = await get<{ groups: { preferredVersion: { groupVersion: string } }[] }>("/apis");
  const preferred = groups.map(({ preferredVersion }) => preferredVersion.groupVersion);

  const kinds = [];
  for (const apiVersion of ["v1", ...preferred.filter((name) => /\/v\d+$/.test(name)).sort()]) {
    const { resources } = await get<{ resources: { name: string; kind: string; verbs: string[] }[] }>(
      groupVersionPath(apiVersion),
    );
    const writable = resources.filter(({ name, verbs }) => !name.includes("/") && verbs.includes("create"));
    kinds.push(...writable.map(({ kind }) => ({ apiVersion, kind })));
  }
  return kinds;
}

async function readDefinitions(): Promise<KindDefinition[]> {
  const plane = await startControlPlane();
  try {
    const kinds = await stableKinds(plane.client);
    const found = await withCluster({ kubeConfig: plane.kubeConfig }, (cluster) =>
      Promise.all(kinds.map((kind) => cluster.find(kind))),
    );
    return found.filter((definition) => definition !== undefined);
  } finally {
    await plane.stop();
  }
}

function withoutDescriptions({ description, ...schema }: Schema): Schema {
  const { properties, items, additionalProperties: values } = schema;
  const fields = Object.entries(properties ?? {}).map(([name, field]) => [name, withoutDescriptions(field)]);
  return {
    ...schema,
    ...(properties && { properties: Object.fromEntries(fields) as Record<string, Schema> }),
    ...(items && { items: withoutDescriptions(items) }),
    ...(isRecord(values) && { additionalProperties: withoutDescriptions(values) }),
  };
}

/** Where two groups have a kind, as with Event, the flat name is the first one's. */
function flatIndex(definitions: readonly KindDefinition[]): string {
  const lines = definitions
    .filter((one) => definitions.find(({ kind }) => kind === one.kind) === one)
    .map((one) => `export { ${one.kind} } from "./${kindFile(one).replace(/ts$/, "js")}";`);
  return `${generatedNotice}\n\n${lines.join("\n")}\n`;
}

async function generate(): Promise<Map<string, string>> {
  const definitions = await readDefinitions();
  const { format, options } = await formatterFor(join(out, "index.ts"));
  const cache = new MemberCache(options);
  const files = new Map([["index.ts", flatIndex(definitions)]]);
  for (const definition of definitions) {
    const schema = withoutDescriptions(definition.schema);
    files.set(kindFile(definition), await emitKind({ ...definition, schema }, format, cache));
  }
  return files;
}

const { check } = parseArgs({ options: { check: { type: "boolean" } } }).values;
const files = await generate();
const stale: string[] = [];
for (const file of new Set([...files.keys(), ...(await glob("**/*.ts", { cwd: out }))])) {
  const path = join(out, file);
  const wanted = files.get(file);
  if (wanted === (await readFile(path, "utf8").catch(() => undefined))) continue;
  stale.push(file);
  if (check) continue;
  await mkdir(dirname(path), { recursive: true });
  await (wanted === undefined ? rm(path) : writeFile(path, wanted));
}

if (check && stale.length > 0) {
  console.error(`generated/k8s is stale; run \`npm run gen:k8s\`:\n  ${stale.join("\n  ")}`);
  process.exitCode = 1;
} else {
  console.log(`generated/k8s has ${files.size - 1} kinds; ${stale.length} files changed.`);
}
