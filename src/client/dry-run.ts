import { isRecord } from "../base/json.js";
import { targetOf } from "./paths.js";
import { pathWithQuery, type ApiRequest } from "./request.js";

/** While this variable is set, every transport that is made sends only dry runs. `crdkit plan` sets it. */
export const dryRunVariable = "CRDKIT_DRY_RUN";

/** These lead past the API server, to a container or a node that knows nothing of dry runs. Even a GET acts there. */
const tunnels = /\/(?:exec|attach|portforward|proxy)$/;

/**
 * The request in a form that the server judges, and does not store.
 * @throws If it has no such form.
 */
export function asDryRun<Request extends ApiRequest>(request: Request): Request {
  // The path is judged as the server will read it, and sent as it was judged.
  const { pathname, searchParams } = new URL(`http://cluster${pathWithQuery(request)}`);
  const method = request.method.toUpperCase();
  const route = decodeURIComponent(pathname).replace(/\/+/g, "/").replace(/\/$/, "");
  const { resource } = targetOf(method, route, false);
  if (tunnels.test(resource) || (method !== "GET" && resource === route))
    throw new Error(`${method} ${pathname} cannot be sent as a dry run, so it was not sent`);
  if (method === "GET") return request;

  searchParams.set("dryRun", "All");
  const dry = { ...request, path: `${pathname}?${searchParams.toString()}`, query: undefined };
  if (method !== "DELETE") return dry;
  // If a DELETE has a body, the server ignores its query.
  const options: unknown = JSON.parse(JSON.stringify(request.body ?? {}));
  return { ...dry, contentType: undefined, body: { ...(isRecord(options) && options), dryRun: ["All"] } };
}
