import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { createSecureServer } from "node:http2";
import type { Server, Socket } from "node:net";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { onTestFinished } from "vitest";
import { Transport } from "../../src/client/transport.js";
import { loopbackCertificate } from "../../src/base/certificate.js";
import { listenOnLoopback } from "../../src/testing/proxy/relay.js";

export const identity = loopbackCertificate("echo");
export const base64 = (text: string) => Buffer.from(text).toString("base64");

/** A folder that goes with the test, and a way to write files into it. */
export function scratch() {
  const directory = mkdtempSync(join(tmpdir(), "crdkit-test-"));
  onTestFinished(() => rmSync(directory, { recursive: true, force: true }));
  const write = (name: string, content: string | object, mode = 0o600) => {
    writeFileSync(join(directory, name), typeof content === "string" ? content : JSON.stringify(content), {
      mode,
    });
    return join(directory, name);
  };
  return { directory, write };
}

/** Listens until the test ends. */
export async function listen(server: Server) {
  const sockets: Socket[] = [];
  server.on("connection", (socket) => sockets.push(socket));
  onTestFinished(() => {
    server.close();
    for (const socket of sockets) socket.destroy();
  });
  return { port: await listenOnLoopback(server), sockets };
}

/** Answers with what it was sent, and with 401 to any token that starts with "bad". */
export function echo(request: any, response: any) {
  const code = request.headers.authorization?.startsWith("Bearer bad") ? 401 : 200;
  const { url, httpVersion, headers, socket } = request;
  const certificate = socket.getPeerCertificate?.().subject?.CN;
  request.resume();
  response.writeHead(code, { "content-type": "application/json" });
  response.end(JSON.stringify({ url, httpVersion, certificate, servername: socket.servername, ...headers }));
}

/** An echo server with TLS and HTTP/2, and the kubeconfig entry that trusts it. */
export async function echoCluster() {
  const server = createSecureServer({ ...identity, requestCert: true, rejectUnauthorized: false }, echo);
  const { port } = await listen(server);
  return { server: `https://127.0.0.1:${port}`, "certificate-authority-data": base64(identity.cert) };
}

export function kubeConfigOf(cluster: object, user: object = {}) {
  return {
    "current-context": "a",
    contexts: [{ name: "a", context: { cluster: "a", user: "a" } }],
    clusters: [{ name: "a", cluster }],
    users: [{ name: "a", user }],
  };
}

/** A transport that closes with the test, and `ask`, which returns what the echo server saw. */
export function connect(kubeConfig: any) {
  const transport = new Transport({ kubeConfig });
  onTestFinished(() => transport.close());
  return { transport, ask: () => transport.request<any>({ method: "GET", path: "/echo" }) };
}
