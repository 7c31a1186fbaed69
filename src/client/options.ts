import type { LabelFilter } from "../schema/labels.js";
import type { KubeConfigSource } from "./config/access.js";

export interface ClientOptions {
  /** Default: where kubectl looks, which is KUBECONFIG, then ~/.kube/config, then the pod's service account. */
  readonly kubeConfig?: KubeConfigSource | undefined;
  /** The name that the server records as the owner of the fields that this client writes. Default: `crdkit`. */
  readonly fieldManager?: string | undefined;
}

export interface CallOptions {
  /** Aborting rejects the call with the signal's reason. A write that is on its way may still be applied. */
  readonly signal?: AbortSignal | undefined;
}

export interface ListOptions extends CallOptions {
  /** Default: all namespaces. */
  readonly namespace?: string | undefined;
  /** Default: any labels. */
  readonly labels?: LabelFilter | undefined;
  /** In the server's syntax, such as `spec.nodeName=node-1`. Default: none. */
  readonly fieldSelector?: string | undefined;
}

export interface WatchOptions extends ListOptions {
  /** Aborting ends the loop, without an error. */
  readonly signal?: AbortSignal | undefined;
  /**
   * Hears of each failure before the watch tries again, and may throw to end the loop with that error.
   * By default a failed first list or a refusal (400, 401, 403, 404) ends the loop, and an outage is waited out.
   */
  readonly onError?: ((error: Error) => void) | undefined;
}

export interface WriteOptions extends CallOptions {
  /** Have the server check the write and store nothing. Default: false. */
  readonly dryRun?: boolean | undefined;
}

export interface ApplyOptions extends WriteOptions {
  /** Take over fields that another manager owns, rather than fail with `ConflictError`. Default: false. */
  readonly force?: boolean | undefined;
  /** Default: the client's. */
  readonly fieldManager?: string | undefined;
}

export interface DeleteOptions extends WriteOptions {
  /** What becomes of the object's dependents. Default: `Background`, as with kubectl. */
  readonly propagation?: "Background" | "Foreground" | "Orphan" | undefined;
  /** Default: the kind's own. */
  readonly gracePeriodSeconds?: number | undefined;
}

export interface EvictOptions extends WriteOptions {
  /** Default: the Pod's own. */
  readonly gracePeriodSeconds?: number | undefined;
}

export interface LogOptions extends CallOptions {
  /** Needed if the Pod has more than one. */
  readonly container?: string | undefined;
  /** Read the log of the container's run before its last restart. Default: false. */
  readonly previous?: boolean | undefined;
  /** Begin this many lines before the end. Default: all lines. */
  readonly tailLines?: number | undefined;
  /** Begin this many seconds ago. Not together with `sinceTime`. */
  readonly sinceSeconds?: number | undefined;
  /** Begin at this time, which the server rounds down to a second. */
  readonly sinceTime?: Date | undefined;
  /** Put each line's time, in RFC 3339, and a space before it. Default: false. */
  readonly timestamps?: boolean | undefined;
  /** End after about this many bytes, even within a line. Default: no limit. */
  readonly limitBytes?: number | undefined;
}

export interface FollowLogOptions extends LogOptions {
  /** Aborting ends the loop, without an error. */
  readonly signal?: AbortSignal | undefined;
}

/** Names one object. An object's `metadata` is one. */
export interface ObjectRef {
  readonly name: string;
  /** Default: the namespace of the current context, or of the pod. */
  readonly namespace?: string | undefined;
  /** If given, another object that has taken the name counts as missing. */
  readonly uid?: string | undefined;
}
