import type { Descriptor } from "../schema/kind.js";

export interface Location {
  /** Ignored for a cluster-scoped kind. A collection without one spans all namespaces. */
  readonly namespace?: string | undefined;
  readonly name?: string | undefined;
  readonly subresource?: string | undefined;
}

export const pods = { apiVersion: "v1", plural: "pods", namespaced: true };

export function groupVersionPath(apiVersion: string): string {
  return apiVersion.includes("/") ? `/apis/${apiVersion}` : `/api/${apiVersion}`;
}

/** The apiVersion that a request's path is in, or "" if it is in none. */
export function groupVersionOf(path: string): string {
  return /^\/(?:api\/([^/]+)|apis\/([^/]+\/[^/]+))/.exec(path)?.slice(1).join("") ?? "";
}

/** The URL path of a collection, an object or a subresource. Throws for a name that no object can have. */
export function resourcePath(
  kind: Pick<Descriptor, "apiVersion" | "plural" | "namespaced">,
  { namespace, name, subresource }: Location = {},
): string {
  let path = groupVersionPath(kind.apiVersion);
  if (kind.namespaced && (namespace !== undefined || name !== undefined)) {
    path += `/namespaces/${segment(namespace, "namespace", kind.plural)}`;
  }
  path += `/${kind.plural}`;
  if (name === undefined && subresource === undefined) return path;
  path += `/${segment(name, "name", kind.plural)}`;
  return subresource === undefined ? path : `${path}/${segment(subresource, "subresource", kind.plural)}`;
}

// Escaping is not enough: the server decodes %2F before it routes.
function segment(text: string | undefined, what: string, plural: string): string {
  if (typeof text !== "string" || /^\.{0,2}$|[/%]/.test(text)) {
    throw new TypeError(
      `${plural}: ${JSON.stringify(text)} is not a ${what}. It must be text other than "", "." and "..", without "/" or "%".`,
    );
  }
  return encodeURIComponent(text);
}

/** What a request does, in the words of RBAC. */
export interface Target {
  /** `get`, `list`, `watch`, `create`, `update`, `patch`, `delete` or `deletecollection`. */
  readonly verb: string;
  /** Such as `pods` or `pods/status`; the path itself where it names no resource. */
  readonly resource: string;
  readonly namespace?: string | undefined;
  readonly name?: string | undefined;
}

const objectVerbs: Readonly<Record<string, string>> = { POST: "create", PUT: "update" };
const collectionVerbs: Readonly<Record<string, string>> = {
  GET: "list",
  POST: "create",
  DELETE: "deletecollection",
};
const resourcePattern =
  /^\/(?:api|apis\/[^/]+)\/[^/]+(?:\/namespaces\/([^/]+)(?!\/(?:status|finalize)$))?\/([^/]+)(?:\/([^/]+)(?:\/([^/]+).*)?)?$/s;

/** The inverse of `resourcePath`, for errors and metrics. `path` has no query. */
export function targetOf(method: string, path: string, watch: boolean): Target {
  const [, namespace, plural, name, subresource] = resourcePattern.exec(path) ?? [];
  if (plural === undefined) return { verb: method.toLowerCase(), resource: path };
  const verb = watch ? "watch" : ((name ? objectVerbs : collectionVerbs)[method] ?? method.toLowerCase());
  return { verb, resource: subresource ? `${plural}/${subresource}` : plural, namespace, name };
}

/** `patch pods/status default/web`, `list pods in default` */
export function describeTarget({ verb, resource, namespace, name }: Target): string {
  if (name === undefined) return namespace ? `${verb} ${resource} in ${namespace}` : `${verb} ${resource}`;
  return `${verb} ${resource} ${namespace ? `${namespace}/` : ""}${name}`;
}
