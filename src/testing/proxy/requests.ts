import { parseJson } from "../../base/json.js";
import { targetOf } from "../../client/paths.js";

/** A request that reached the proxy. Its reply is filled in when there is one. */
export interface ProxiedRequest {
  readonly method: string;
  /** Without the query. */
  readonly path: string;
  readonly query: Readonly<Record<string, string>>;
  /** As in RBAC: `get`, `list`, `watch`, `create`, `update`, `patch`, `delete` or `deletecollection`. */
  readonly verb: string;
  /** Such as `pods` or `pods/status`; the path itself where it names no resource. */
  readonly resource: string;
  readonly namespace?: string | undefined;
  readonly name?: string | undefined;
  /** Whether it is anything but a GET or a question about the caller's own rights. */
  readonly write: boolean;
  readonly userAgent: string;
  /** Parsed if it is JSON, otherwise text; undefined if there is none. */
  readonly body: unknown;
  /** The server's status code, even if the reply was then lost, or the injected one. 0 while there is none. */
  readonly code: number;
  /** The server's warnings. */
  readonly warnings: readonly string[];
}

export type Recorded = { -readonly [Key in keyof ProxiedRequest]: ProxiedRequest[Key] };

type Matchable = "method" | "path" | "verb" | "resource" | "namespace" | "name" | "userAgent";

/** Picks requests: by a function, or by fields that must all equal the text or match the pattern. */
export type RequestFilter =
  | ({ readonly [Key in Matchable]?: string | RegExp } & { readonly write?: boolean })
  | ((request: ProxiedRequest) => boolean);

export function matches(filter: RequestFilter, request: ProxiedRequest): boolean {
  if (typeof filter === "function") return filter(request);
  return Object.entries(filter).every(([key, wanted]) => {
    const value = request[key as Matchable];
    return wanted instanceof RegExp ? value !== undefined && value.search(wanted) !== -1 : value === wanted;
  });
}

export function record(method: string, url: string, userAgent: string, body: string): Recorded {
  const [path = "", ...rest] = url.split("?");
  const query = Object.fromEntries(new URLSearchParams(rest.join("?")));
  return {
    method,
    path,
    query,
    namespace: undefined,
    name: undefined,
    ...targetOf(method, path, query.watch === "true" || query.watch === "1"),
    write: method !== "GET" && !path.startsWith("/apis/authorization.k8s.io/v1/selfsubject"),
    userAgent,
    body: body === "" ? undefined : (parseJson(body) ?? body),
    code: 0,
    warnings: [],
  };
}

/** Throws now for a misspelt field, which would otherwise match nothing and let a test pass without its fault. */
export function checkFilter(filter: RequestFilter): void {
  if (typeof filter === "function") return;
  const sample = record("GET", "/", "", "");
  const unknown = Object.keys(filter).find((key) => !(key in sample));
  if (unknown !== undefined) throw new TypeError(`Requests have no field "${unknown}" to filter by.`);
}
