import type { Feed } from "../cache/feed.js";
import type { Client } from "../client/client.js";
import {
  ApiError,
  ConflictError,
  isNamespaceTerminating,
  isOutage,
  NotFoundError,
} from "../client/errors.js";
import { ListWatch } from "../client/list-watch.js";
import { listAll, readByName, withKind, type Reading, type Selection } from "../client/list.js";
import { fetchSchema } from "../client/openapi.js";
import { resourcePath } from "../client/paths.js";
import { updateStatus, type StatusChange } from "../client/status.js";
import { StickyWatch } from "../client/sticky-watch.js";
import type { Transport } from "../client/transport.js";
import { getObject, updateObject, type Change } from "../client/write.js";
import type { Cluster } from "../engine/cluster.js";
import type { EventInput } from "../handlers/context.js";
import type { Descriptor } from "../schema/kind.js";
import type { KubernetesObject, Ref, Stored } from "../schema/object.js";
import type { Schema } from "../schema/schema.js";
import { events, type EventRecorder } from "./events.js";

/** The engine's view of a real API server. */
export class ApiCluster implements Cluster {
  constructor(
    private readonly transport: Transport,
    readonly client: Client,
    private readonly events: Pick<EventRecorder, "post">,
    private readonly fieldManager: string,
  ) {}

  watch(kind: Descriptor, selection: Selection & { signal: AbortSignal }, feed: Feed): { relist(): void } {
    return new (feed.store.stickyFinalizers ? StickyWatch : ListWatch)(this.transport, kind, selection, feed);
  }

  read(kind: Descriptor, ref: Ref): Promise<Reading> {
    return readByName(this.transport, kind, ref);
  }

  get(kind: Descriptor, ref: Ref): Promise<Stored | undefined> {
    return getObject(this.transport, kind, ref);
  }

  forget(kind: Descriptor): void {
    this.transport.discovery.forget(kind);
  }

  servedSchema(kind: Descriptor): Promise<Schema | undefined> {
    return fetchSchema(this.transport, kind);
  }

  update(kind: Descriptor, latest: Stored, change: Change): Promise<Stored | undefined> {
    return updateObject(this.transport, kind, latest, change, { fieldManager: this.fieldManager });
  }

  updateStatus(kind: Descriptor, latest: Stored, change: StatusChange): Promise<Stored | undefined> {
    const { transport, fieldManager } = this;
    return updateStatus(transport, kind, latest, change, { discovery: transport.discovery, fieldManager });
  }

  async apply(kind: Descriptor, object: KubernetesObject, fieldManager: string): Promise<Stored | undefined> {
    try {
      return await this.transport.request<Stored>({
        method: "PATCH",
        path: resourcePath(kind, object.metadata),
        // A controller knows best about its own children, so it takes back fields that others have changed.
        query: { fieldManager, force: true, fieldValidation: "Strict" },
        contentType: "application/apply-patch+yaml",
        body: object,
      });
    } catch (error) {
      // Another object of the same name is refused as a change of the uid, and not as a conflict.
      const replaced =
        error instanceof ApiError && error.causes.some(({ field }) => field === "metadata.uid");
      if (error instanceof ConflictError || replaced) return undefined;
      throw error;
    }
  }

  async delete(kind: Descriptor, { metadata }: Stored, propagationPolicy: string): Promise<boolean> {
    const { uid, resourceVersion } = metadata;
    const body = { propagationPolicy, preconditions: { uid, resourceVersion } };
    try {
      await this.transport.request({ method: "DELETE", path: resourcePath(kind, metadata), body });
      return true;
    } catch (error) {
      if (error instanceof ConflictError || error instanceof NotFoundError) return false;
      throw error;
    }
  }

  async patch(
    kind: Descriptor,
    { metadata }: Stored,
    patch: { metadata?: object },
    fieldManager: string,
  ): Promise<Stored | undefined> {
    const body = { ...patch, metadata: { ...patch.metadata, resourceVersion: metadata.resourceVersion } };
    try {
      const path = resourcePath(kind, metadata);
      return withKind(
        kind,
        await this.transport.request<Stored>({ method: "PATCH", path, query: { fieldManager }, body }),
      );
    } catch (error) {
      if (error instanceof ConflictError || error instanceof NotFoundError) return undefined;
      throw error;
    }
  }

  async wouldCreate(kind: Descriptor, body: KubernetesObject): Promise<boolean> {
    const path = resourcePath(kind, { namespace: body.metadata.namespace });
    try {
      await this.transport.request({ method: "POST", path, query: { dryRun: "All" }, body });
      return true;
    } catch (error) {
      if (!(error instanceof ApiError) || isOutage(error)) throw error;
      // The name is checked last.
      return error.reason === "AlreadyExists";
    }
  }

  /** Admission refuses any creation in a terminating namespace, before the server looks at what was sent. */
  async isTerminating(namespace: string): Promise<boolean> {
    const body = { metadata: { name: "crdkit" }, involvedObject: { namespace } };
    try {
      const path = resourcePath(events, { namespace });
      await this.transport.request({ method: "POST", path, query: { dryRun: "All" }, body });
      return false;
    } catch (error) {
      if (isOutage(error)) throw error;
      return isNamespaceTerminating(error);
    }
  }

  list(kind: Descriptor, selection: Selection): Promise<Stored[]> {
    return listAll(this.transport, kind, selection).then(({ objects }) => objects);
  }

  postEvent(object: Stored, event: EventInput): void {
    this.events.post(object, event);
  }
}
