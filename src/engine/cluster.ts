import type { JsonObject } from "../base/json.js";
import type { Watch } from "../cache/cache.js";
import type { Client } from "../client/client.js";
import type { EventInput } from "../handlers/context.js";
import type { Descriptor } from "../schema/kind.js";
import type { KubernetesObject, Stored } from "../schema/object.js";
import type { Schema } from "../schema/schema.js";

/** Everything that the engine asks of a cluster. */
export interface Cluster {
  /** Handed to handlers; the engine does not use it. */
  readonly client: Client;
  readonly watch: Watch;
  hasStatusSubresource(kind: Descriptor): Promise<boolean>;
  /** Drops what was learned about a kind, because its CRD may have changed. */
  forget(kind: Descriptor): void;
  /** The schema that the cluster serves, if it says. */
  servedSchema(kind: Descriptor): Promise<Schema | undefined>;
  /** The same object as it is now, or undefined if it is gone. */
  refresh(kind: Descriptor, object: Stored): Promise<Stored | undefined>;
  /** Sends the merge patch that `change` makes for the latest object. Undefined if the object is gone. */
  update(
    kind: Descriptor,
    latest: Stored,
    change: (latest: Stored) => JsonObject | undefined,
    subresource?: "status",
  ): Promise<Stored | undefined>;
  apply(kind: Descriptor, object: KubernetesObject, fieldManager: string): Promise<Stored>;
  /** Deletes this object, and never a later one of the same name. */
  delete(kind: Descriptor, object: Stored): Promise<void>;
  /** Returns at once, and never throws. */
  postEvent(object: Stored, event: EventInput): void;
}
