import { createSecureServer } from "node:http2";
import type { Socket } from "node:net";
import { tmpdir } from "node:os";
import { join } from "node:path";
import type { KubeConfigSource } from "../../client/config/access.js";
import { loadAccess } from "../../client/config/kubeconfig.js";
import { loopbackCertificate } from "../../base/certificate.js";
import { writeKubeConfig } from "../kubeconfig-file.js";
import { tetheredDirectory } from "../tether.js";
import { ActiveFault, type Fault, type FaultRule } from "./faults.js";
import { forward, type ProxyParts } from "./forward.js";
import { listenOnLoopback, Relay } from "./relay.js";
import { checkFilter, matches, type ProxiedRequest, type RequestFilter } from "./requests.js";
import { Upstream } from "./upstream.js";
import { WatchRegistry, type Watches } from "./watches.js";

/** Stands between an operator and a real API server, records what passes, and breaks it to order. */
export interface FaultProxy {
  /** The path of a kubeconfig that leads through the proxy, with the same user and namespace. */
  readonly kubeConfig: string;
  /** Every request so far, in order of arrival. Set its length to 0 to start afresh. */
  readonly requests: ProxiedRequest[];
  /** How many connections are open and not silent. */
  readonly connections: number;
  /** The recorded requests that match. */
  find(filter: RequestFilter): ProxiedRequest[];
  /** Disturbs requests that arrive from now on. */
  inject(rule: FaultRule): Fault;
  /** The watches that match, to cut, expire, hold, delay or write to. Default: all. */
  watches(filter?: RequestFilter): Watches;
  /** Closes every connection abruptly. */
  dropConnections(): void;
  /**
   * Leaves every connection open and passes nothing on it ever again, pings included. New ones work, unless
   * `newConnections` (default: false) silences those too until `release()`.
   */
  goSilent(options?: { readonly newConnections?: boolean }): { release(): void };
  /** Closes every connection. Held requests are never passed on. */
  stop(): Promise<void>;
}

/** Starts a proxy, on loopback, for a cluster that is on loopback too. Like the API server it offers HTTP/2 over TLS. */
export async function startFaultProxy(kubeConfig: KubeConfigSource): Promise<FaultProxy> {
  if (!kubeConfig) throw new TypeError("startFaultProxy needs the kubeconfig of a test cluster.");
  const access = await loadAccess(kubeConfig);
  const stopping = new AbortController();
  let faults: ActiveFault[] = [];
  const parts: ProxyParts = {
    upstream: new Upstream(access, stopping.signal),
    watches: new WatchRegistry(stopping.signal),
    requests: [],
    faultsFor(request) {
      faults = faults.filter((fault) => !fault.released);
      // Once a fault has ended a request, later ones save themselves for the next.
      const claimed: ActiveFault[] = [];
      for (const fault of faults) {
        if (!fault.claims(request)) continue;
        claimed.push(fault);
        if (fault.rule.refuse !== undefined || fault.rule.drop !== undefined) break;
      }
      return claimed;
    },
  };

  const identity = loopbackCertificate("crdkit-fault-proxy");
  const settings = { maxConcurrentStreams: 100 };
  const server = createSecureServer({ ...identity, allowHTTP1: true, settings, maxSessionMemory: 512 });
  const relay = new Relay(await listenOnLoopback(server));
  server.on("connection", (socket: Socket) => socket.setNoDelay(true).unref());
  server.on("request", (incoming, response) => {
    const { remotePort } = incoming.socket;
    const drop = (): void => relay.drop(remotePort);
    forward(parts, incoming, response).then((verdict) => verdict && drop(), drop);
  });

  const directory = await tetheredDirectory(join(tmpdir(), "crdkit-fault-proxy-"));
  const cluster = {
    server: `https://127.0.0.1:${await listenOnLoopback(relay.server)}`,
    "certificate-authority-data": Buffer.from(identity.cert).toString("base64"),
  };
  const user = { token: parts.upstream.token };

  return {
    kubeConfig: await writeKubeConfig(join(directory.path, "kubeconfig"), { ...access, cluster, user }),
    requests: parts.requests,
    get connections() {
      return relay.connections;
    },
    find(filter) {
      checkFilter(filter);
      return parts.requests.filter((request) => matches(filter, request));
    },
    inject(rule) {
      const fault = new ActiveFault(rule);
      faults.push(fault);
      return fault;
    },
    watches: (filter = {}) => parts.watches.select(filter),
    dropConnections: () => relay.dropAll(),
    goSilent: ({ newConnections = false } = {}) => relay.silence(newConnections),
    async stop() {
      stopping.abort(new Error("the fault proxy has stopped"));
      for (const fault of faults) fault.release();
      relay.close();
      server.close();
      await directory.remove();
    },
  };
}
