import { once } from "node:events";
import { connect as connectTcp, isIP, type Socket } from "node:net";
import { checkServerIdentity, connect as connectTls } from "node:tls";
import { onAbort, unlessAborted } from "../abort.js";
import type { ClusterEntry } from "../config/access.js";
import type { ClientCertificate } from "../config/credentials.js";
import { readPem } from "../config/kubeconfig.js";
import type { Connection } from "./connection.js";
import { addressOf } from "./hosts.js";
import { Http1Connection } from "./http1.js";
import { Http2Connection } from "./http2.js";
import { proxyFor, tunnel } from "./proxy.js";

const dialTimeout = 10_000;

/** Opens one connection to the cluster: through its proxy, over TLS, and with HTTP/2, where each applies. */
export async function dial(
  cluster: ClusterEntry,
  certificate: ClientCertificate,
  signal: AbortSignal,
): Promise<Connection> {
  signal.throwIfAborted();
  const server = new URL(cluster.server);
  const attempt = new AbortController();
  const timer = setTimeout(
    () => attempt.abort(new Error(`no connection to ${server.host} within ${dialTimeout / 1000} s`)),
    dialTimeout,
  );
  const stopListening = onAbort(signal, () => attempt.abort(signal.reason));
  try {
    return await unlessAborted(open(server, cluster, certificate, attempt.signal), attempt.signal);
  } catch (error) {
    attempt.abort(error);
    throw error;
  } finally {
    clearTimeout(timer);
    stopListening();
  }
}

async function open(
  server: URL,
  cluster: ClusterEntry,
  { cert, key }: ClientCertificate,
  signal: AbortSignal,
): Promise<Connection> {
  const address = addressOf(server);
  // Read for each connection, so that a rotated authority is picked up.
  const ca = await readPem(cluster["certificate-authority-data"], cluster["certificate-authority"]);
  const proxy = proxyFor(cluster);
  const plain = tiedTo(signal, proxy ? await tunnel(proxy, address, signal) : connectTcp(address));
  if (plain.connecting) await once(plain, "connect", { signal });
  plain.setNoDelay(true);
  if (server.protocol === "http:") return new Http1Connection(server.host, plain);

  const name = cluster["tls-server-name"] || address.host;
  const secure = connectTls({
    socket: plain,
    ca,
    cert,
    key,
    // Always given, so that NODE_TLS_REJECT_UNAUTHORIZED cannot turn verification off.
    rejectUnauthorized: cluster["insecure-skip-tls-verify"] !== true,
    checkServerIdentity: (_, peer) => checkServerIdentity(name, peer),
    ...(isIP(name) === 0 && { servername: name }),
    ALPNProtocols: ["h2", "http/1.1"],
  });
  await once(tiedTo(signal, secure), "secureConnect", { signal });
  if (secure.alpnProtocol === "h2") return Http2Connection.open(server.origin, secure);
  return new Http1Connection(server.host, secure);
}

/** Closes the socket if the attempt fails. Its errors reach whoever is waiting on it at the time. */
function tiedTo(signal: AbortSignal, socket: Socket): Socket {
  socket.on("error", () => {});
  if (signal.aborted) socket.destroy();
  signal.throwIfAborted();
  onAbort(signal, () => socket.destroy());
  return socket;
}
