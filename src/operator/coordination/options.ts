import { milliseconds, type Duration } from "../../base/duration.js";
import { isRecord } from "../../base/json.js";
import { checkOptions } from "../../base/options.js";
import { dnsLabel } from "../../schema/metadata/names.js";

/**
 * - `none`: this process handles every object. Run only one.
 * - `leader`: one replica handles every object, and the others stand by.
 * - `sharded`: the replicas share the objects.
 */
export type CoordinationMode = "none" | "leader" | "sharded";

/** A mode of coordination, with the settings of its Leases. */
export interface CoordinationOptions {
  readonly mode: CoordinationMode;
  /** Where the Leases are kept. Default: the namespace of the pod, or of the current context. */
  readonly namespace?: string | undefined;
  /** Names this replica in its Lease. A random suffix is always added. Default: the host name, which is a pod's name. */
  readonly identity?: string | undefined;
  /** How long the others wait for a silent replica before they take over, in whole seconds. Default: 15s. */
  readonly leaseDuration?: Duration | undefined;
  /** How long a replica goes on working without a renewal. Default: two thirds of `leaseDuration`, so 10s. */
  readonly renewDeadline?: Duration | undefined;
  /** The time between renewals. Default: a fifth of `renewDeadline`, so 2s. */
  readonly retryPeriod?: Duration | undefined;
}

/** Checked, with defaults filled in and durations in milliseconds. */
export interface CoordinationSettings {
  readonly mode: CoordinationMode;
  /** Undefined stands for the operator's own. */
  readonly namespace: string | undefined;
  readonly identity: string | undefined;
  /** The leader's Lease, or the prefix of the shards'. Default: the operator's name. */
  readonly leaseName?: string | undefined;
  readonly leaseDuration: number;
  readonly renewDeadline: number;
  readonly retryPeriod: number;
}

/** What each mode does with `leases.coordination.k8s.io` in its namespace, in the words of RBAC. */
export const leaseVerbs: Readonly<Record<CoordinationMode, readonly string[]>> = {
  none: [],
  leader: ["get", "list", "watch", "create", "update"],
  sharded: ["get", "list", "watch", "create", "update", "delete"],
};

export function defineCoordination(
  given: CoordinationMode | CoordinationOptions = "none",
): CoordinationSettings {
  const options = (isRecord(given) ? given : { mode: given }) as CoordinationOptions;
  checkOptions("coordination", options, {
    mode: true,
    namespace: true,
    identity: true,
    leaseDuration: true,
    renewDeadline: true,
    retryPeriod: true,
  });
  const { mode, namespace, identity } = options;
  if (!Object.hasOwn(leaseVerbs, mode)) {
    throw new TypeError(
      `coordination: ${JSON.stringify(mode)} is not a mode. Use "none", "leader" or "sharded".`,
    );
  }
  if (namespace !== undefined && !dnsLabel.test(namespace)) {
    throw new TypeError(
      `coordination.namespace: ${JSON.stringify(namespace)} is not the name of a namespace.`,
    );
  }
  return { mode, namespace, identity, ...timings(options) };
}

function timings(
  options: CoordinationOptions,
): Pick<CoordinationSettings, "leaseDuration" | "renewDeadline" | "retryPeriod"> {
  const leaseDuration = milliseconds(options.leaseDuration ?? "15s", "coordination.leaseDuration");
  const renewDeadline = milliseconds(
    options.renewDeadline ?? (leaseDuration * 2) / 3,
    "coordination.renewDeadline",
  );
  const retryPeriod = milliseconds(options.retryPeriod ?? renewDeadline / 5, "coordination.retryPeriod");
  if (leaseDuration === 0 || leaseDuration % 1_000 !== 0) {
    throw new TypeError('coordination.leaseDuration must be a whole number of seconds, such as "15s".');
  }
  if (renewDeadline >= leaseDuration) {
    throw new TypeError(
      "coordination.renewDeadline must be shorter than leaseDuration, so that a replica stops before another takes over.",
    );
  }
  if (retryPeriod === 0 || retryPeriod > renewDeadline / 2) {
    throw new TypeError(
      "coordination.retryPeriod must be above 0 and at most half of renewDeadline, so that a failed renewal can be tried again.",
    );
  }
  return { leaseDuration, renewDeadline, retryPeriod };
}
