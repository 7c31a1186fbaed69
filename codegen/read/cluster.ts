import { InputError, reasonOf } from "../../src/base/input-error.js";
import { ApiError } from "../../src/client/errors.js";
import { fetchOpenApi, type OpenApiDocument } from "../../src/client/openapi.js";
import { groupVersionPath } from "../../src/client/paths.js";
import { Transport, type KubeConfigSource } from "../../src/client/transport.js";
import { readCrd, type Crd, type KindDefinition } from "../../src/crd/crd.js";
import { closestName } from "../../src/schema/suggest.js";
import { answersTo, splitApiVersion, type KindNames } from "./kind-names.js";

export interface ClusterOptions {
  /** A kubeconfig's path, or a `KubeConfig`. Default: as for kubectl, or else the pod's service account. */
  readonly kubeConfig?: KubeConfigSource | undefined;
}

/** One version of one kind, as discovery lists it. */
interface Served extends KindNames {
  readonly namespaced: boolean;
  readonly statusSubresource: boolean;
}

interface ApiGroup {
  readonly versions: readonly { readonly groupVersion: string }[];
}

interface ApiResource {
  readonly name: string;
  readonly kind: string;
  readonly namespaced: boolean;
  readonly singularName?: string;
  readonly shortNames?: readonly string[];
}

const place = { file: "cluster" };

/** Connects for as long as `use` runs. Whatever goes wrong with the cluster becomes an `InputError`. */
export async function withCluster<T>(
  options: ClusterOptions,
  use: (cluster: ClusterReader) => Promise<T>,
): Promise<T> {
  const transport = new Transport({ kubeConfig: options.kubeConfig });
  try {
    return await use(new ClusterReader(transport));
  } catch (error) {
    throw error instanceof InputError
      ? error
      : new InputError(place, `cannot be read: ${reasonOf(error)}`, { cause: error });
  } finally {
    await transport.close();
  }
}

/** Reads definitions from a cluster, asking for each document once. */
export class ClusterReader {
  private everything: Promise<Served[]> | undefined;
  private readonly discovered = new Map<string, Promise<Served[]>>();
  private readonly documents = new Map<string, Promise<OpenApiDocument>>();

  constructor(private readonly transport: Transport) {}

  /**
   * The kind with this name, which is as for kubectl. A CRD gives all its served versions and a built-in kind its
   * preferred one, unless the name has a version, as `deployments.v1.apps` and `apps/v1/Deployment` do.
   */
  async definitions(name: string): Promise<KindDefinition[]> {
    const all = await (this.everything ??= this.discoverEverything());
    const matches = all.filter((served) => answersTo(name, served));
    const fullNames = [...new Set(matches.map(fullName))];
    // As with kubectl, a core kind such as Service wins over others of that name.
    const chosen = fullNames.length === 1 ? fullNames[0] : fullNames.find((full) => !full.includes("."));
    const [preferred, ...others] = matches.filter((served) => fullName(served) === chosen);
    if (!preferred) throw new InputError(place, noSingleMatch(name, fullNames, all));

    const first = await this.definitionOf(preferred);
    return first.builtIn
      ? [first]
      : [first, ...(await Promise.all(others.map((one) => this.definitionOf(one))))];
  }

  /** One version of one kind, or undefined if the cluster does not serve it. */
  async find({
    apiVersion,
    kind,
  }: Pick<KindNames, "apiVersion" | "kind">): Promise<KindDefinition | undefined> {
    const served = (await this.discover(apiVersion)).find((served) => served.kind === kind);
    return served && this.definitionOf(served);
  }

  /** The CRD itself is the better source, but reading it takes a permission that OpenAPI does not. */
  private async definitionOf(served: Served): Promise<KindDefinition> {
    const { apiVersion, kind, plural, namespaced, statusSubresource } = served;
    const version = (await this.crdOf(served))?.versions.find(
      ({ definition }) => definition.apiVersion === apiVersion,
    );
    if (version) return version.definition;

    const document = await once(this.documents, apiVersion, () => fetchOpenApi(this.transport, apiVersion));
    const published = document.kind(kind);
    if (!published) throw new InputError(place, `publishes no OpenAPI v3 schema for ${apiVersion} ${kind}`);
    const { builtIn, schema } = published;
    return { apiVersion, kind, plural, namespaced, statusSubresource, ...(builtIn && { builtIn }), schema };
  }

  private async crdOf(served: Served): Promise<Crd | undefined> {
    const name = fullName(served);
    const path = `/apis/apiextensions.k8s.io/v1/customresourcedefinitions/${name}`;
    const value = await this.get(path, [403, 404]);
    return value === undefined
      ? undefined
      : readCrd({ value, placeOf: () => ({ file: `${name} in the cluster` }) });
  }

  /** Each group's preferred version comes first. */
  private async discoverEverything(): Promise<Served[]> {
    const { groups } = await this.transport.request<{ groups: ApiGroup[] }>({ method: "GET", path: "/apis" });
    const apiVersions = groups.flatMap(({ versions }) => versions.map(({ groupVersion }) => groupVersion));
    const lists = ["v1", ...apiVersions].map((apiVersion) => this.discover(apiVersion));
    return (await Promise.all(lists)).flat();
  }

  private discover(apiVersion: string): Promise<Served[]> {
    return once(this.discovered, apiVersion, async () => {
      // An extension server that is down answers 503, and hides only its own kinds.
      const list = await this.get<{ resources: ApiResource[] }>(groupVersionPath(apiVersion), [404, 503]);
      const resources = list?.resources ?? [];
      return resources
        .filter(({ name }) => !name.includes("/"))
        .map(({ name, kind, namespaced, singularName, shortNames = [] }) => ({
          apiVersion,
          kind,
          plural: name,
          aliases: singularName ? [singularName, ...shortNames] : shortNames,
          namespaced,
          statusSubresource: resources.some((other) => other.name === `${name}/status`),
        }));
    });
  }

  private async get<T>(path: string, tolerated: readonly number[]): Promise<T | undefined> {
    try {
      return await this.transport.request<T>({ method: "GET", path });
    } catch (error) {
      if (error instanceof ApiError && tolerated.includes(error.code)) return undefined;
      throw error;
    }
  }
}

function once<T>(cache: Map<string, T>, key: string, make: () => T): T {
  const value = cache.get(key) ?? make();
  cache.set(key, value);
  return value;
}

function fullName({ apiVersion, plural }: KindNames): string {
  return [plural, splitApiVersion(apiVersion).group].filter(Boolean).join(".");
}

function noSingleMatch(name: string, matches: readonly string[], all: readonly Served[]): string {
  if (matches.length > 1) return `has several kinds called ${name}; name one of ${matches.join(", ")}`;
  const guess = closestName(
    name,
    all.flatMap((served) => [served.kind, served.plural, fullName(served)]),
  );
  return `serves no kind called ${name}; ${guess ? `did you mean ${guess}?` : "see `kubectl api-resources`"}`;
}
