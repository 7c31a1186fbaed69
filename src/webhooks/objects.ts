import type { JsonObject } from "../base/json.js";
import { ignoreNotFound } from "../client/errors.js";
import { resourcePath } from "../client/paths.js";
import type { Transport } from "../client/transport.js";
import { getObject, updateObject } from "../client/write.js";
import type { Descriptor } from "../schema/kind.js";
import type { Ref, Stored } from "../schema/object.js";

export type Resource = Omit<Descriptor, "schema">;

/** Reads and writes the few built-in objects that webhooks depend on, without loading their classes. */
export class Objects {
  constructor(
    private readonly transport: Transport,
    private readonly fieldManager: string,
    private readonly signal?: AbortSignal,
  ) {}

  get<Fields>(resource: Resource, ref: Ref): Promise<Stored<Fields> | undefined> {
    const found = getObject(this.transport, { ...resource, schema: {} }, ref, this.signal);
    return found as Promise<Stored<Fields> | undefined>;
  }

  /** Like `updateObject`, from an object or its name. Resolves to undefined if there is no such object. */
  async update<Fields>(
    resource: Resource,
    object: Ref | Stored<Fields>,
    change: (latest: Fields) => object | undefined,
  ): Promise<Fields | undefined> {
    const { transport, fieldManager, signal } = this;
    const latest = ("metadata" in object ? object : await this.get(resource, object)) as Stored | undefined;
    const patchOf = (object: Stored): JsonObject | undefined =>
      change(object as Fields) as JsonObject | undefined;
    const updated =
      latest &&
      updateObject(transport, { ...resource, schema: {} }, latest, patchOf, { fieldManager, signal });
    return (await updated) as Fields | undefined;
  }

  async apply(resource: Resource, metadata: Ref, fields: object): Promise<void> {
    await this.transport.request({
      method: "PATCH",
      path: resourcePath(resource, metadata),
      query: { fieldManager: this.fieldManager, force: true, fieldValidation: "Strict" },
      contentType: "application/apply-patch+yaml",
      body: { apiVersion: resource.apiVersion, kind: resource.kind, metadata, ...fields },
      signal: this.signal,
    });
  }

  async delete(resource: Resource, ref: Ref): Promise<void> {
    const path = resourcePath(resource, ref);
    await this.transport.request({ method: "DELETE", path, signal: this.signal }).catch(ignoreNotFound);
  }
}
