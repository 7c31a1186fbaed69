import type { CacheSource } from "../cache/watches.js";
import type { Client } from "../client/client.js";
import type { Selection } from "../client/list.js";
import type { StatusChange } from "../client/status.js";
import type { Change } from "../client/write.js";
import type { Ending } from "../core/runs.js";
import type { Result, RunStart } from "../core/state.js";
import type { EventInput } from "../handlers/context.js";
import type { Definition } from "../handlers/definition.js";
import type { Handler } from "../handlers/options.js";
import type { Descriptor } from "../schema/kind.js";
import type { KubernetesObject, Stored } from "../schema/object.js";
import type { Schema } from "../schema/schema.js";

/** Everything that the engine asks of a cluster. */
export interface Cluster extends CacheSource {
  /** Handed to handlers; the engine does not use it. */
  readonly client: Client;
  /** The schema that the cluster serves, if it says. */
  servedSchema(kind: Descriptor): Promise<Schema | undefined>;
  /** Drops what was learned about a kind, because its CRD may have changed. */
  forget(kind: Descriptor): void;
  /** Sends the merge patch that `change` makes for the latest object. Undefined if the object was not found. */
  update(kind: Descriptor, latest: Stored, change: Change): Promise<Stored | undefined>;
  updateStatus(kind: Descriptor, latest: Stored, change: StatusChange): Promise<Stored | undefined>;
  /** Undefined if the live object is not the one that the uid and resource version name. */
  apply(kind: Descriptor, object: KubernetesObject, fieldManager: string): Promise<Stored | undefined>;
  /** Deletes this very version of the object. False if the server has another, or none. */
  delete(kind: Descriptor, object: Stored, propagationPolicy: "Background" | "Orphan"): Promise<boolean>;
  /** Sends a merge patch for this very version of the object. Undefined if the server has another, or none. */
  patch(kind: Descriptor, object: Stored, patch: object, fieldManager: string): Promise<Stored | undefined>;
  /** Whether the server would take the object as a new one, were its name free. It changes nothing. */
  wouldCreate(kind: Descriptor, object: KubernetesObject): Promise<boolean>;
  /** Needs no right beyond that to post Events there. */
  isTerminating(namespace: string): Promise<boolean>;
  list(kind: Descriptor, selection: Selection): Promise<Stored[]>;
  /** Returns at once, and never throws. */
  postEvent(object: Stored, event: EventInput): void;
}

/** Told what handlers and watches do. Its methods must not throw. */
export interface Observer {
  /** Surrounds one run of a handler. It must make the call at once, and pass its ending on. */
  around?: (
    run: RunStart & { readonly interrupted: boolean },
    call: () => Promise<Ending>,
  ) => Promise<Ending>;
  /** The handler threw, timed out, or returned a result that cannot be stored. */
  failed?(handler: Handler, error: Error, final: boolean): void;
  /** A child that is no longer wanted was deleted, or let go. */
  removed?(handler: Handler, child: Stored, action: "delete" | "release"): void;
  /** These results are about to be sent, in one write of the object's status. */
  storing?(object: Stored, results: readonly Result[]): void;
  /** A watch was opened. `recovered` says that the one before it failed. */
  watching?(kind: Descriptor, recovered: boolean): void;
}

/** Decides which of a user's functions a dry run calls. That nothing is written is the transport's to ensure. */
export interface DryRun {
  withholds(object: Stored, handler: Definition): boolean;
  /** An `external` handler has found that an action is due, and is stopped before it. */
  actionDue(run: RunStart, action: string): void;
}
