import type { JsonObject } from "../base/json.js";
import type { Watch } from "../cache/cache.js";
import type { Client } from "../client/client.js";
import { Discovery } from "../client/discovery.js";
import { ConflictError, ignoreNotFound } from "../client/errors.js";
import { listWatch } from "../client/list-watch.js";
import { fetchSchema } from "../client/openapi.js";
import { resourcePath } from "../client/paths.js";
import type { Transport } from "../client/transport.js";
import { getObject, updateObject } from "../client/write.js";
import type { Cluster } from "../engine/cluster.js";
import type { EventInput } from "../handlers/context.js";
import type { Descriptor } from "../schema/kind.js";
import type { KubernetesObject, Stored } from "../schema/object.js";
import type { Schema } from "../schema/schema.js";
import type { EventRecorder } from "./events.js";

/** The engine's view of a real API server. */
export class ApiCluster implements Cluster {
  private readonly discovery: Discovery;

  constructor(
    private readonly transport: Transport,
    readonly client: Client,
    private readonly events: EventRecorder,
    private readonly fieldManager: string,
  ) {
    this.discovery = new Discovery(transport);
  }

  readonly watch: Watch = (kind, options, feed) => void listWatch(this.transport, kind, options, feed);

  hasStatusSubresource(kind: Descriptor): Promise<boolean> {
    return this.discovery.hasStatusSubresource(kind);
  }

  forget(kind: Descriptor): void {
    this.discovery.forget(kind);
  }

  servedSchema(kind: Descriptor): Promise<Schema | undefined> {
    return fetchSchema(this.transport, kind);
  }

  async refresh(kind: Descriptor, { metadata }: Stored): Promise<Stored | undefined> {
    const latest = await getObject(this.transport, kind, metadata);
    return latest?.metadata.uid === metadata.uid ? latest : undefined;
  }

  update(
    kind: Descriptor,
    latest: Stored,
    change: (latest: Stored) => JsonObject | undefined,
    subresource?: "status",
  ): Promise<Stored | undefined> {
    return updateObject(this.transport, kind, latest, change, {
      subresource,
      fieldManager: this.fieldManager,
    });
  }

  apply(kind: Descriptor, object: KubernetesObject, fieldManager: string): Promise<Stored> {
    return this.transport.request({
      method: "PATCH",
      path: resourcePath(kind, object.metadata),
      // A controller knows best about its own children, so it takes back fields that others have changed.
      query: { fieldManager, force: true, fieldValidation: "Strict" },
      contentType: "application/apply-patch+yaml",
      body: object,
    });
  }

  async delete(kind: Descriptor, { metadata }: Stored): Promise<void> {
    const body = { propagationPolicy: "Background", preconditions: { uid: metadata.uid } };
    try {
      await this.transport.request({ method: "DELETE", path: resourcePath(kind, metadata), body });
    } catch (error) {
      if (!(error instanceof ConflictError)) ignoreNotFound(error);
    }
  }

  postEvent(object: Stored, event: EventInput): void {
    this.events.post(object, event);
  }
}
