import type { Duration } from "../base/duration.js";
import type { Logger } from "../base/logger.js";
import type { OptionNames } from "../base/options.js";
import type { Client } from "../client/client.js";
import type { ClientOptions } from "../client/options.js";
import type { Index } from "../handlers/indices.js";
import type { Handler } from "../handlers/options.js";
import type { WebhookOptions } from "../webhooks/options.js";
import type { CoordinationMode, CoordinationOptions } from "./coordination/options.js";
import type { MonitoringOptions } from "./monitoring/options.js";
import type { Permission } from "./permissions/permission.js";
import type { TakeOverOptions } from "./take-over-options.js";

/** What `onStartup` and `onShutdown` are called with. */
export interface HookContext {
  readonly client: Client;
  readonly log: Logger;
  /** True under `crdkit plan`, where writes to the cluster are not stored, but calls to other services are real. */
  readonly dryRun?: boolean;
}

/** The options of `new Operator`. */
export interface OperatorOptions extends Pick<ClientOptions, "kubeConfig"> {
  /**
   * A DNS name such as `signer.example.com`. It prefixes the finalizer and the state annotation, so an
   * operator that is renamed no longer knows what it has done.
   */
  readonly name: string;
  /** The handlers of one object run in this order, one at a time. */
  readonly handlers: readonly Handler[];
  /** The indices that handlers pass to `lookup`. Default: none. */
  readonly indices?: readonly Index[] | undefined;
  /** Names, or globs such as `team-*` and `!kube-*`, which are followed live. Default: the whole cluster. */
  readonly namespaces?: readonly string[] | undefined;
  /** What calls to `client` need, for `crdkit manifests` and the check at start. Default: nothing. */
  readonly permissions?: readonly Permission[] | undefined;
  /** How many objects are handled at once. Default: 16. */
  readonly concurrency?: number | undefined;
  /**
   * Whether the annotation `<name>/crdkit-paused: "true"` stops all handlers for an object. Whoever may edit an
   * object can then escape them. Default: false.
   */
  readonly pausable?: boolean | undefined;
  /** Moves live objects over from another operator. Default: what others have left is not touched. */
  readonly takeOverFrom?: TakeOverOptions | undefined;
  /** How several replicas divide the work, through Leases. Default: `"none"`, for a single process. */
  readonly coordination?: CoordinationMode | CoordinationOptions | undefined;
  /** Health checks and metrics over HTTP. Default: no port is opened, unless CRDKIT_MONITORING_PORT is set. */
  readonly monitoring?: MonitoringOptions | undefined;
  /** How webhook handlers are served. Default: on port 9443, with self-managed certificates. */
  readonly webhooks?: WebhookOptions | undefined;
  /** Default: stderr, readable on a terminal and JSON otherwise, at `CRDKIT_LOG_LEVEL` or `info`. */
  readonly logger?: Logger | undefined;
  /**
   * Runs on every replica, before anything is watched. If it throws a `TemporaryError`, it is called again after
   * that error's delay. If it throws anything else, so does `start`. Default: none.
   */
  readonly onStartup?: ((context: HookContext) => unknown) | undefined;
  /**
   * Runs after the last handler has ended, if `onStartup` succeeded. With `coordination`, it may write only if
   * the operator is `active`. Default: none.
   */
  readonly onShutdown?: ((context: HookContext) => unknown) | undefined;
  /** How long `stop` waits for running handlers after aborting their signals. Default: 20s. */
  readonly shutdownTimeout?: Duration | undefined;
}

export const optionNames: OptionNames<OperatorOptions> = {
  name: true,
  handlers: true,
  indices: true,
  namespaces: true,
  permissions: true,
  concurrency: true,
  pausable: true,
  takeOverFrom: true,
  coordination: true,
  monitoring: true,
  webhooks: true,
  kubeConfig: true,
  logger: true,
  onStartup: true,
  onShutdown: true,
  shutdownTimeout: true,
};
