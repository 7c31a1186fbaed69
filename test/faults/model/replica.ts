import { apiError, ConnectionError } from "../../../src/client/errors.js";
import { targetOf } from "../../../src/client/paths.js";
import { Engine } from "../../../src/engine/engine.js";
import { ApiCluster } from "../../../src/operator/api-cluster.js";
import { defineOperator } from "../../../src/operator/definition.js";
import type { ModelServer } from "./server.js";

export const operatorName = "model.example.com";
export const finalizer = `${operatorName}/finalizer`;
const noop = () => {};
const log: any = { debug: noop, info: noop, warn: noop, error: noop, child: () => log };

/** `late` is applied now and answered on a later turn. `lost` is applied and never answered. */
export type Treatment = "answered" | "late" | "lost" | "unavailable" | "forbidden";

/** One of the operator's writes, as it lands. `after` is undefined for a deletion. */
export interface Write {
  replica: Replica;
  before: any;
  after: any;
}

export interface Surroundings {
  readonly server: ModelServer;
  /** The status code with which all requests for a kind are refused, for now. */
  readonly refusals: Map<string, number>;
  handlers(replica: Replica): any[];
  written(write: Write): void;
}

interface Watch {
  kind: string;
  /** The index in the server's history of the next event to look at. */
  next: number;
  data(chunk: Buffer): void;
  end(error: Error): void;
}

/** The real engine, cache, list-and-watch and write loop. Requests, events and handlers move only when told to. */
export class Replica {
  readonly engine: Engine;
  readonly requests: ((treatment: Treatment) => void)[] = [];
  /** Handlers that are waiting to be told whether they fail. */
  readonly calls: ((fails: boolean) => void)[] = [];
  readonly watches = new Set<Watch>();
  /** By kind and name, the revision of its last write that was answered. */
  readonly answered = new Map<string, number>();
  /** The names of the parents that it has been given. */
  names = new Set<string>();
  holdsLease = true;

  constructor(private readonly world: Surroundings) {
    const transport: any = {
      request: (request) => this.#request(request),
      stream: (request, listener) => this.#watch(request, listener),
      discovery: { hasStatusSubresource: async () => world.server.statusSubresource, forget: noop },
    };
    const cluster = new ApiCluster(transport, undefined as any, { post: noop }, operatorName);
    cluster.servedSchema = async () => undefined;
    const definition = defineOperator({ name: operatorName, handlers: world.handlers(this) });
    this.engine = new Engine({ ...definition, cluster, log, holdsLease: () => this.holdsLease });
    this.engine.start();
  }

  assign(names: Iterable<string>, positions?: Record<string, string>) {
    const owned = (this.names = new Set(names));
    return this.engine.assign(({ metadata }) => owned.has(metadata.name), positions);
  }

  /** Passes on a watch's next event, and says whether there was one. */
  deliver(watch: Watch): boolean {
    const { history } = this.world.server;
    while (history[watch.next] && history[watch.next]!.object.kind !== watch.kind) watch.next++;
    if (!history[watch.next]) return false;
    watch.data(Buffer.from(`${JSON.stringify(history[watch.next++])}\n`));
    return true;
  }

  /** Where a handler waits for something slow, which may fail. */
  pause(): Promise<void> {
    return new Promise((resolve, reject) =>
      this.calls.push((fails) => (fails ? reject(new Error("fails")) : resolve())),
    );
  }

  async #arrive(kind: string): Promise<Treatment> {
    const treatment = await new Promise<Treatment>((resolve) => this.requests.push(resolve));
    const code = this.world.refusals.get(kind) ?? { unavailable: 503, forbidden: 403 }[treatment];
    if (code) throw apiError(kind, code, {});
    return treatment;
  }

  async #request(request: any) {
    const { verb, resource, name } = targetOf(request.method, request.path, false);
    const kind = kindOf(resource);
    const writes = request.method !== "GET";
    if (writes && !this.holdsLease) throw new Error("not sent, because this replica does not hold the Lease");
    const treatment = await this.#arrive(kind);
    const { server } = this.world;
    const before = server.get(kind, name!);
    const reply = this.#serve(verb, kind, before, request);
    if (writes) this.world.written({ replica: this, before, after: verb === "delete" ? undefined : reply });
    const revision = verb === "patch" ? +reply.metadata.resourceVersion : server.revision;
    if (treatment === "late") await new Promise((resolve) => this.requests.push(resolve));
    if (treatment === "lost") throw new ConnectionError("the reply was lost");
    if (writes) this.answered.set(`${kind} ${name}`, revision);
    return reply;
  }

  #serve(verb: string, kind: string, live: any, { path, query, body, contentType }: any) {
    const { server } = this.world;
    if (verb === "create") throw apiError("dry run", 409, { message: "exists", reason: "AlreadyExists" });
    if (verb === "delete") return server.delete(live, body.propagationPolicy, body.preconditions);
    if (verb === "patch")
      return contentType
        ? server.apply(live, body, query.fieldManager)
        : server.patch(live, body, path.endsWith("/status"));
    if (verb === "get" && !live) throw apiError("get", 404, {});
    if (verb === "get") return live;
    const items = server
      .list(kind)
      .filter(({ metadata }) => [undefined, `metadata.name=${metadata.name}`].includes(query.fieldSelector));
    return { metadata: { resourceVersion: String(server.revision) }, items };
  }

  async #watch({ path, query, signal }: any, { opened, data }: any) {
    const kind = kindOf(targetOf("GET", path, true).resource);
    if ((await this.#arrive(kind)) === "lost") throw new ConnectionError("the watch did not open");
    signal.throwIfAborted();
    await new Promise((_, reject) => {
      const end = (error: Error) => (this.watches.delete(watch), reject(error));
      const watch = { kind, next: query.resourceVersion - 1, data, end };
      this.watches.add(watch);
      signal.addEventListener("abort", () => end(signal.reason));
      opened();
    });
  }
}

/** `Widget` for `widgets/status` */
function kindOf(resource: string): string {
  return resource[0]!.toUpperCase() + resource.split("/")[0]!.slice(1, -1);
}
