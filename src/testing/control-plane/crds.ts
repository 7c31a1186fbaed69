import { readdir, readFile, stat } from "node:fs/promises";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { isList, isRecord, valueAt } from "../../base/json.js";
import { plainScalar } from "../../base/yaml-scalar.js";
import type { Client } from "../../client/client.js";
import { ApiError, ignoreNotFound } from "../../client/errors.js";
import { resourcePath } from "../../client/paths.js";
import { waitUntil } from "../wait.js";

/** A YAML or JSON file, a folder of them, or a CustomResourceDefinition. Other kinds in a file are skipped. */
export type CrdSource = string | URL | object;

interface Crd {
  readonly metadata: { readonly name: string };
  readonly spec: {
    readonly group: string;
    readonly names: { readonly plural: string };
    readonly versions: readonly { name: string; served: boolean; subresources?: { status?: object } }[];
  };
  readonly status?: {
    readonly conditions?: readonly { type: string; status: string; message?: string }[] | null;
  };
}

const definitions = {
  apiVersion: "apiextensions.k8s.io/v1",
  plural: "customresourcedefinitions",
  namespaced: false,
};

/** Creates or updates the CRDs, and resolves once the server serves every version of each. */
export async function installCrds(client: Client, sources: CrdSource | readonly CrdSource[]): Promise<void> {
  const crds = (await Promise.all([sources].flat().map(readSource))).flat();
  await Promise.all(crds.map((crd) => install(client, crd)));
}

async function install(client: Client, crd: Crd): Promise<void> {
  const { name } = crd.metadata;
  const path = resourcePath(definitions, { name });
  // A CRD that was exported from a cluster has fields that apply refuses, or takes as preconditions.
  const identity = { uid: undefined, resourceVersion: undefined, managedFields: undefined };
  await client.request({
    method: "PATCH",
    path,
    query: { fieldManager: "crdkit-testing", force: true },
    contentType: "application/apply-patch+yaml",
    body: { ...crd, metadata: { ...crd.metadata, ...identity }, status: undefined },
  });

  await waitUntil(
    async () => isEstablished(await client.request<Crd>({ method: "GET", path })) && isServed(client, crd),
    () => `the CRD ${name} is not served.`,
  );
}

function isEstablished({ metadata, status }: Crd): boolean {
  const clash = status?.conditions?.find(
    ({ type, status }) => type === "NamesAccepted" && status === "False",
  );
  if (clash) throw new Error(`The CRD ${metadata.name} cannot be served: ${clash.message}`);
  return status?.conditions?.some(({ type, status }) => type === "Established" && status === "True") ?? false;
}

async function isServed(client: Client, { spec: { group, names, versions } }: Crd): Promise<boolean> {
  for (const { name, subresources } of versions.filter(({ served }) => served)) {
    const path = `/apis/${group}/${name}`;
    const found = await client
      .request<{ resources: { name: string }[] }>({ method: "GET", path })
      .catch(ignoreNotFound);
    const has = (resource: string): boolean =>
      found?.resources.some(({ name }) => name === resource) ?? false;
    if (!has(names.plural) || has(`${names.plural}/status`) !== Boolean(subresources?.status)) return false;
    // The first request for a kind starts its storage. Doing that here spares the first watch a 429.
    await client
      .request({ method: "GET", path: `${path}/${names.plural}`, query: { limit: 1 } })
      .catch((error) => {
        if (!(error instanceof ApiError)) throw error;
      });
  }
  return true;
}

async function readSource(source: CrdSource): Promise<Crd[]> {
  const path = source instanceof URL ? fileURLToPath(source) : source;
  const crds = typeof path === "string" ? await readPath(path) : crdsIn(path);
  if (crds.length > 0) return crds;
  throw new Error(`${typeof path === "string" ? path : "The object"} holds no CustomResourceDefinition.`);
}

async function readPath(path: string): Promise<Crd[]> {
  if ((await stat(path)).isDirectory()) {
    const files = (await readdir(path, { recursive: true })).filter((name) => /\.(ya?ml|json)$/i.test(name));
    return (await Promise.all(files.sort().map((name) => readPath(join(path, name))))).flat();
  }
  const { loadAll, defineScalarTag, CORE_SCHEMA, FAILSAFE_SCHEMA, mergeTag } = await import("js-yaml");
  const asKubectl = defineScalarTag("!plain", {
    implicit: true,
    resolve: plainScalar,
    identify: () => false,
  });
  // The first tag that takes a plain scalar wins, so the core tags serve only where a file names them.
  const schema = FAILSAFE_SCHEMA.withTags(mergeTag, asKubectl, ...CORE_SCHEMA.tags);
  return loadAll(await readFile(path, "utf8"), { filename: path, schema }).flatMap(crdsIn);
}

function crdsIn(document: unknown): Crd[] {
  if (!isRecord(document)) return [];
  if (isList(document.items)) return document.items.flatMap(crdsIn);
  const isCrd = document.kind === "CustomResourceDefinition" && valueAt(document, ["metadata", "name"]);
  return isCrd ? [document as unknown as Crd] : [];
}
