import { milliseconds, type Duration } from "../../base/duration.js";
import { checkOptions } from "../../base/options.js";

/** A check of the user's own. It fails by throwing, by returning false, or by outlasting `probeTimeout`. */
export type Probe = (context: { readonly signal: AbortSignal }) => unknown;

/** The part of a prom-client `Registry` that crdkit uses. */
export interface MetricsSource {
  readonly contentType: string;
  metrics(): Promise<string>;
}

/** An operator's health checks and metrics. */
export interface MonitoringOptions {
  /** Serves `/healthz`, `/readyz`, `/livez` and `/metrics`. CRDKIT_MONITORING_PORT overrides it. Default: none is opened. */
  readonly port?: number | undefined;
  /** The address to listen on. CRDKIT_MONITORING_HOST overrides it. Default: all interfaces. */
  readonly host?: string | undefined;
  /** Checks by name, whose failure means that this replica cannot do its work now. Default: none. */
  readonly readiness?: Readonly<Record<string, Probe>> | undefined;
  /** Checks by name, whose failure means that the process should be restarted. Default: none. */
  readonly liveness?: Readonly<Record<string, Probe>> | undefined;
  /** How long a check may take. Default: 900ms, since the kubelet waits for 1s. */
  readonly probeTimeout?: Duration | undefined;
  /** Your own metrics, served after crdkit's. Default: prom-client's global registry. */
  readonly registry?: MetricsSource | undefined;
}

/** Checked, with defaults filled in. The environment is not read until the operator starts. */
export interface MonitoringSettings {
  readonly port: number | undefined;
  readonly host: string | undefined;
  readonly readiness: Readonly<Record<string, Probe>>;
  readonly liveness: Readonly<Record<string, Probe>>;
  readonly probeTimeout: number;
  readonly registry: MetricsSource | undefined;
}

export interface Address {
  readonly port: number;
  readonly host: string | undefined;
}

export function defineMonitoring(options: MonitoringOptions = {}): MonitoringSettings {
  checkOptions("monitoring", options, {
    port: true,
    host: true,
    readiness: true,
    liveness: true,
    probeTimeout: true,
    registry: true,
  });
  const { port, host, readiness = {}, liveness = {}, registry } = options;
  if (port !== undefined) checkPort(port, "monitoring.port");
  for (const [list, probes] of Object.entries({ readiness, liveness })) {
    for (const [name, probe] of Object.entries(probes)) {
      if (/^[\w.-]+$/.test(name) && typeof probe === "function") continue;
      throw new TypeError(
        `monitoring.${list}: ${JSON.stringify(name)} must be a function, named with letters, digits, "_", "." and "-".`,
      );
    }
  }
  const probeTimeout = milliseconds(options.probeTimeout ?? "900ms", "monitoring.probeTimeout");
  return { port, host, readiness, liveness, probeTimeout, registry };
}

/** Undefined if nobody has asked for a port. The environment wins, because the pod's probes were written with it. */
export function addressOf(settings: MonitoringSettings): Address | undefined {
  const { CRDKIT_MONITORING_PORT: text, CRDKIT_MONITORING_HOST: host } = process.env;
  const port = text
    ? checkPort(/^\d+$/.test(text) ? Number(text) : text, "CRDKIT_MONITORING_PORT")
    : settings.port;
  return port === undefined ? undefined : { port, host: host || settings.host };
}

function checkPort(port: unknown, what: string): number {
  if (typeof port === "number" && Number.isInteger(port) && port >= 0 && port <= 65_535) return port;
  throw new TypeError(
    `${what}: ${JSON.stringify(port)} is not a port. Use a number up to 65535, or 0 for any free one.`,
  );
}
