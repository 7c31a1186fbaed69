import { fileURLToPath } from "node:url";
import { filesUnder, readFile } from "../../base/files.js";
import { InputError } from "../../base/input-error.js";
import { valueAt } from "../../base/json.js";
import type { Client } from "../../client/client.js";
import { ApiError, ignoreNotFound } from "../../client/errors.js";
import { resourcePath } from "../../client/paths.js";
import type { CrdManifest } from "../../crd/bundle.js";
import type { Crd } from "../../crd/crd.js";
import { formatPath } from "../../schema/problem.js";
import { crdKind } from "../../webhooks/manifests.js";
import { waitUntil } from "../wait.js";

/** A YAML or JSON file, a folder of them, or a CustomResourceDefinition. Other kinds in a file are skipped. */
export type CrdSource = string | URL | object;

interface InstalledCrd {
  readonly metadata: { readonly name: string };
  readonly status?: {
    readonly conditions?: readonly { type: string; status: string; message?: string }[] | null;
  };
}

/** Creates or updates the CRDs, and resolves once every version is served. A conversion that is in use stays. */
export async function installCrds(client: Client, sources: CrdSource | readonly CrdSource[]): Promise<void> {
  const crds = await read([sources].flat());
  await Promise.all(crds.map(([crd, manifest]) => install(client, crd, manifest)));
}

async function read(sources: readonly CrdSource[]): Promise<[Crd, CrdManifest][]> {
  // Tests that start no control plane need no YAML parser.
  const { crdsInFiles, crdsInObject, manifestOf, mergeCrds } = await import("../../crd/bundle.js");
  const { nameProblems } = await import("../../crd/problems.js");
  const options = { forServer: true };
  const all = sources.flatMap((given) => {
    const source = given instanceof URL ? fileURLToPath(given) : given;
    const name = typeof source === "string" ? source : "The object";
    const { crds, skipped } =
      typeof source === "string"
        ? crdsInFiles(
            filesUnder(source).map((file) => readFile(file, file !== source)),
            options,
          )
        : crdsInObject(withListKind(source), name, options);
    if (crds.length > 0) return crds;
    throw skipped[0] ?? new Error(`${name} holds no CustomResourceDefinition.`);
  });
  return mergeCrds(all).map((crd) => {
    // The name is in the request's path, so the server could only say that the two differ.
    for (const { path, message } of nameProblems(crd)) {
      throw new InputError(crd.document.placeOf(path), `${formatPath(path)} ${message}`);
    }
    return [crd, manifestOf(crd)];
  });
}

/** Clients may give a list as `{ items }` alone. */
function withListKind(source: object): object {
  return "items" in source && !("kind" in source) ? { ...source, apiVersion: "v1", kind: "List" } : source;
}

async function install(client: Client, crd: Crd, manifest: CrdManifest): Promise<void> {
  const { name } = crd;
  const path = resourcePath(crdKind, { name });
  const installed = await client.request<InstalledCrd>({ method: "GET", path }).catch(ignoreNotFound);
  await client.request({
    method: "PATCH",
    path,
    query: { fieldManager: "crdkit-testing", force: true },
    contentType: "application/apply-patch+yaml",
    body: keepingConversion(manifest, installed),
  });

  await waitUntil(
    async () =>
      isEstablished(await client.request<InstalledCrd>({ method: "GET", path })) && isServed(client, crd),
    () => `the CRD ${name} is not served.`,
  );
}

/** A conversion with a caBundle leads to a running operator. Only a manifest with a caBundle of its own replaces it. */
function keepingConversion(manifest: CrdManifest, installed: InstalledCrd | undefined): CrdManifest {
  const isWired = (crd: unknown): boolean =>
    Boolean(valueAt(crd, ["spec", "conversion", "webhook", "clientConfig", "caBundle"]));
  if (!isWired(installed) || isWired(manifest)) return manifest;
  return { ...manifest, spec: { ...manifest.spec, conversion: valueAt(installed, ["spec", "conversion"]) } };
}

function isEstablished({ metadata, status }: InstalledCrd): boolean {
  const clash = status?.conditions?.find(
    ({ type, status }) => type === "NamesAccepted" && status === "False",
  );
  if (clash) throw new Error(`The CRD ${metadata.name} cannot be served: ${clash.message}`);
  return status?.conditions?.some(({ type, status }) => type === "Established" && status === "True") ?? false;
}

async function isServed(client: Client, { plural, versions }: Crd): Promise<boolean> {
  for (const { definition } of versions.filter(({ served }) => served)) {
    const path = `/apis/${definition.apiVersion}`;
    const found = await client
      .request<{ resources: { name: string }[] }>({ method: "GET", path })
      .catch(ignoreNotFound);
    const has = (resource: string): boolean =>
      found?.resources.some(({ name }) => name === resource) ?? false;
    if (!has(plural) || has(`${plural}/status`) !== definition.statusSubresource) return false;
    // The first request for a kind starts its storage. Doing that here spares the first watch a 429.
    await client.request({ method: "GET", path: `${path}/${plural}`, query: { limit: 1 } }).catch((error) => {
      if (!(error instanceof ApiError)) throw error;
    });
  }
  return true;
}
