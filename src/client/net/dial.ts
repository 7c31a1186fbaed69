import { once } from "node:events";
import { connect as connectTcp, type Socket } from "node:net";
import type { TLSSocket } from "node:tls";
import { onAbort, unlessAborted } from "../abort.js";
import type { ClientCertificate, ClusterEntry } from "../config/access.js";
import { readPem } from "../config/text.js";
import type { Connection } from "./connection.js";
import { addressOf, type Address } from "./hosts.js";
import { Http1Connection } from "./http1.js";
import { Http2Connection } from "./http2.js";
import { connectTunnel, proxyFor, proxyHeaders, socksTunnel } from "./proxy.js";
import { startTls, type TlsSettings } from "./tls.js";

const dialTimeout = 10_000;

/** Opens one connection to the cluster: through its proxy, over TLS, and with HTTP/2, where each applies. */
export async function dial(
  cluster: ClusterEntry,
  certificate: ClientCertificate,
  signal: AbortSignal,
  env: NodeJS.ProcessEnv = process.env,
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
    return await unlessAborted(open(cluster, certificate, attempt.signal, env), attempt.signal);
  } catch (error) {
    attempt.abort(error);
    throw error;
  } finally {
    clearTimeout(timer);
    stopListening();
  }
}

async function open(
  cluster: ClusterEntry,
  { cert, key }: ClientCertificate,
  signal: AbortSignal,
  env: NodeJS.ProcessEnv,
): Promise<Connection> {
  const server = new URL(cluster.server);
  const address = addressOf(server);
  const proxy = proxyFor(cluster, env);
  const isPlain = server.protocol === "http:";
  const insecure = cluster["insecure-skip-tls-verify"] === true;
  // Read for each connection, so that a rotated authority is picked up.
  const { "certificate-authority-data": data, "certificate-authority": file } = cluster;
  const ca = isPlain ? undefined : await readPem(data, file, "certificate authority");

  let socket: Socket;
  if (proxy === undefined) socket = await plainSocket(address, signal);
  else if (proxy.protocol.startsWith("socks")) socket = tiedTo(signal, await socksTunnel(proxy, address));
  else {
    socket = await plainSocket(addressOf(proxy), signal);
    if (proxy.protocol === "https:") {
      // kubectl holds a proxy to the cluster's TLS settings. The machine's own authorities serve as well.
      const roots = [...(ca ? [ca] : []), ...(await machineRoots(env))];
      const settings = { name: addressOf(proxy).host, ca: roots, cert, key, insecure };
      socket = await secureSocket(socket, settings, signal).catch((error: Error) => {
        throw new Error(`the proxy ${proxy.host} failed: ${error.message}`, { cause: error });
      });
    }
    // Many proxies allow CONNECT only to the port of HTTPS.
    if (isPlain) return new Http1Connection(server.host, socket, proxyHeaders(proxy));
    await connectTunnel(proxy, socket, address);
  }
  if (isPlain) return new Http1Connection(server.host, socket);

  const name = cluster["tls-server-name"] || address.host;
  const roots = insecure ? undefined : ca || (await machineRoots(env));
  const settings = { name, ca: roots, cert, key, insecure, protocols: ["h2", "http/1.1"] };
  const secure = await secureSocket(socket, settings, signal);
  if (secure.alpnProtocol === "h2") return Http2Connection.open(server, secure);
  return new Http1Connection(server.host, secure);
}

async function plainSocket(address: Address, signal: AbortSignal): Promise<Socket> {
  const socket = tiedTo(signal, connectTcp(address));
  await once(socket, "connect", { signal });
  return socket;
}

async function secureSocket(socket: Socket, settings: TlsSettings, signal: AbortSignal): Promise<TLSSocket> {
  const secure = tiedTo(signal, startTls(socket, settings));
  await once(secure, "secureConnect", { signal });
  return secure;
}

/** A pod is given its cluster's authority, and never loads these. */
async function machineRoots(env: NodeJS.ProcessEnv): Promise<string[]> {
  return (await import("./system-roots.js")).systemRoots(env);
}

/** Closes the socket if the attempt fails. Its errors reach whoever is waiting on it at the time. */
function tiedTo<S extends Socket>(signal: AbortSignal, socket: S): S {
  socket.setNoDelay(true).on("error", () => {});
  if (signal.aborted) socket.destroy();
  signal.throwIfAborted();
  onAbort(signal, () => socket.destroy());
  return socket;
}
