import { X509Certificate } from "node:crypto";
import { isIP, type Socket } from "node:net";
import { checkServerIdentity, connect, type PeerCertificate, type TLSSocket } from "node:tls";
import type { ClientCertificate } from "../config/access.js";

export interface TlsSettings extends ClientCertificate {
  /** The host name or address that the certificate must be for. */
  readonly name: string;
  readonly ca: string | string[] | undefined;
  readonly insecure: boolean;
  readonly protocols?: string[];
}

/** Begins a handshake that trusts what kubectl would. */
export function startTls(
  socket: Socket,
  { name, ca, cert, key, insecure, protocols }: TlsSettings,
): TLSSocket {
  return connect({
    socket,
    ca,
    cert,
    key,
    // Any certificate in `ca` is an anchor, though it be an intermediate or the server's own.
    allowPartialTrustChain: true,
    // Always given, so that NODE_TLS_REJECT_UNAUTHORIZED cannot turn verification off.
    rejectUnauthorized: !insecure,
    checkServerIdentity: (_, peer) => checkName(name, peer),
    ...(isIP(name) === 0 && { servername: name }),
    ALPNProtocols: protocols,
  });
}

/** In some releases of Node 22 and 24, `checkServerIdentity` matches no IPv6 address. */
function checkName(name: string, peer: PeerCertificate): Error | undefined {
  if (isIP(name) === 6 && new X509Certificate(peer.raw).checkIP(name)) return undefined;
  return checkServerIdentity(name, peer);
}
