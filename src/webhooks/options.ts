import type { Duration } from "../base/duration.js";
import type { ClientOptions } from "../client/options.js";

/** How an operator serves its `onValidate`, `onMutate` and `onConvert` handlers. Without any, no port is opened. */
export interface WebhookOptions {
  /** The HTTPS port, of the process and of its Service. Default: 9443. */
  readonly port?: number | undefined;
  /** The address to listen on. Default: all. */
  readonly host?: string | undefined;
  /**
   * PEM files that something else, such as cert-manager, keeps current; that must also fill in the caBundles.
   * Default: the operator manages certificates itself, in a Secret.
   */
  readonly certificate?: { readonly certFile: string; readonly keyFile: string } | undefined;
  /** How long a self-managed certificate is valid. Each is served for a third of that. Default: 360d. */
  readonly certificateLifetime?: Duration | undefined;
  /**
   * For a control plane on this machine: listen on a free port of 127.0.0.1, register there at start, and undo
   * that at stop. Registering takes an administrator's `kubeConfig`, if the operator's own is not one. The other
   * options are ignored. Default: on under `crdkit dev`, otherwise off.
   */
  readonly loopback?: boolean | Pick<ClientOptions, "kubeConfig"> | undefined;
}
