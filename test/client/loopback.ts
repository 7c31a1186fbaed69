import { once } from "node:events";
import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { createServer, request as httpRequest } from "node:http";
import { createSecureServer } from "node:http2";
import { createServer as createHttpsServer } from "node:https";
import { connect as connectTcp, createServer as createTcpServer, type Server, type Socket } from "node:net";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { onTestFinished } from "vitest";
import { Transport } from "../../src/client/transport.js";
import { loopbackCertificate, type KeyPair } from "../../src/base/certificate.js";
import { listenOnLoopback } from "../../src/testing/proxy/relay.js";

export const identity = loopbackCertificate("echo");
export const base64 = (text: string) => Buffer.from(text).toString("base64");

/** A folder that goes with the test, and a way to write files into it. */
export function scratch() {
  const directory = mkdtempSync(join(tmpdir(), "crdkit-test-"));
  onTestFinished(() => rmSync(directory, { recursive: true, force: true }));
  const write = (name: string, content: string | object, mode = 0o600) => {
    const isRaw = typeof content === "string" || Buffer.isBuffer(content);
    mkdirSync(dirname(join(directory, name)), { recursive: true });
    writeFileSync(join(directory, name), isRaw ? content : JSON.stringify(content), { mode });
    return join(directory, name);
  };
  return { directory, write };
}

/** Listens until the test ends. */
export async function listen(server: Server, host?: "::1") {
  const sockets: Socket[] = [];
  server.on("connection", (socket) => sockets.push(socket));
  onTestFinished(() => {
    server.close();
    for (const socket of sockets) socket.destroy();
  });
  if (host === undefined) return { port: await listenOnLoopback(server), sockets };
  await once(server.listen(0, host), "listening");
  return { port: (server.address() as { port: number }).port, sockets };
}

/** This machine, by an address that neither kubectl nor crdkit exempts from HTTPS_PROXY as they do loopback. */
export const proxiedHost = "0.0.0.0";

function splice(socket: Socket, port: number) {
  const onward = connectTcp(port, "127.0.0.1").on("error", () => {});
  socket.on("error", () => {}).on("close", () => onward.destroy());
  socket.pipe(onward).pipe(socket);
}

/** A proxy that sends everything to loopback, whatever its host, and notes the method of each request in `used`. */
export async function httpProxy({ tls, login }: { tls?: KeyPair; login?: string } = {}, used: string[] = []) {
  const admits = ({ method, headers }: any) => {
    used.push(method);
    return !login || headers["proxy-authorization"] === `Basic ${base64(login)}`;
  };
  const server = (tls ? createHttpsServer(tls) : createServer())
    .on("connect", (request, socket: Socket) => {
      if (!admits(request)) return void socket.end("HTTP/1.1 407 No\r\n\r\n");
      socket.write("HTTP/1.1 200 OK\r\n\r\n");
      splice(socket, Number(request.url!.split(":").at(-1)));
    })
    .on("request", (request, response) => {
      if (!admits(request)) return void response.writeHead(407).end();
      const { port, pathname, search } = new URL(request.url!);
      const { method, headers } = request;
      const onward = { host: "127.0.0.1", port, path: pathname + search, method, headers, agent: false };
      request.pipe(
        httpRequest(onward, (reply) => reply.pipe(response.writeHead(reply.statusCode!, reply.headers))),
      );
    });
  return { url: `${tls ? "https" : "http"}://127.0.0.1:${(await listen(server)).port}`, used };
}

/** The same for SOCKS5. */
export async function socksProxy(used: string[]) {
  const server = createTcpServer(async (socket) => {
    await once(socket, "data");
    socket.write(Buffer.from([5, 0]));
    const [request] = await once(socket, "data");
    used.push("SOCKS");
    socket.write(Buffer.from([5, 0, 0, 1, 0, 0, 0, 0, 0, 0]));
    splice(socket, request.readUInt16BE(request.length - 2));
  });
  return `socks5://127.0.0.1:${(await listen(server)).port}`;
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
