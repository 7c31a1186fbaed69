import { ConflictError, ignoreNotFound, NotFoundError } from "../../client/errors.js";
import { ListWatch, type ListWatchSink } from "../../client/list-watch.js";
import { resourcePath } from "../../client/paths.js";
import type { ApiRequest, Transport } from "../../client/transport.js";
import type { Descriptor } from "../../schema/kind.js";
import type { ObjectMeta, Stored } from "../../schema/object.js";

export interface LeaseSpec {
  readonly holderIdentity?: string;
  readonly leaseDurationSeconds?: number;
  readonly acquireTime?: string;
  readonly renewTime?: string;
  readonly leaseTransitions?: number;
}

export type Lease = Stored & { readonly spec?: LeaseSpec };

export interface LeaseSelector {
  readonly labelSelector?: string;
  readonly fieldSelector?: string;
}

const descriptor: Descriptor = {
  apiVersion: "coordination.k8s.io/v1",
  kind: "Lease",
  plural: "leases",
  namespaced: true,
  schema: {},
};

/**
 * The Leases of one namespace. A write applies only to the very version that it is given, and resolves
 * to undefined if someone else got there first.
 */
export class Leases {
  private readonly sent = new WeakSet<ApiRequest>();

  constructor(
    private readonly transport: Transport,
    readonly namespace: string,
    private readonly timeout: number,
  ) {}

  /** Whether a request is one of these, rather than the user's. */
  made(request: ApiRequest): boolean {
    return this.sent.has(request);
  }

  get(name: string): Promise<Lease | undefined> {
    return this.send("GET", name).catch(ignoreNotFound);
  }

  async list({ labelSelector }: Pick<LeaseSelector, "labelSelector">): Promise<Lease[]> {
    const path = resourcePath(descriptor, { namespace: this.namespace });
    const request = { method: "GET", path, query: { labelSelector }, timeout: this.timeout } as const;
    return (await this.transport.request<{ items: Lease[] }>(request)).items;
  }

  create(metadata: ObjectMeta, spec: LeaseSpec): Promise<Lease | undefined> {
    // Here a 404 is a missing namespace, which is worth reporting.
    return this.send("POST", undefined, { metadata, spec }).catch((error: unknown) => {
      if (error instanceof ConflictError) return undefined;
      throw error;
    });
  }

  /** The uid in `lease` keeps the server from creating a Lease that has been deleted. */
  update(lease: Lease): Promise<Lease | undefined> {
    return this.send("PUT", lease.metadata.name, lease).catch(ignoreLostRace);
  }

  delete({ metadata: { name, uid, resourceVersion } }: Lease): Promise<unknown> {
    return this.send("DELETE", name, { preconditions: { uid, resourceVersion } }).catch(ignoreLostRace);
  }

  watch(selector: LeaseSelector, signal: AbortSignal, sink: ListWatchSink): void {
    new ListWatch(this.transport, descriptor, { ...selector, namespace: this.namespace, signal }, sink);
  }

  private send(method: ApiRequest["method"], name: string | undefined, body?: object): Promise<Lease> {
    const path = resourcePath(descriptor, { namespace: this.namespace, name });
    const request = { method, path, body, timeout: this.timeout };
    this.sent.add(request);
    return this.transport.request(request);
  }
}

/** For people to read: replicas never compare times. The server takes exactly six fractional digits. */
export function timestamp(): string {
  return new Date().toISOString().replace("Z", "000Z");
}

function ignoreLostRace(error: unknown): undefined {
  if (!(error instanceof ConflictError || error instanceof NotFoundError)) throw error;
}
