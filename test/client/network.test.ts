import { once } from "node:events";
import { createServer } from "node:http";
import { createSecureServer } from "node:http2";
import { createServer as createHttpsServer } from "node:https";
import { connect as connectTcp, createServer as createTcpServer, type Socket } from "node:net";
import { afterEach, describe, expect, it, vi } from "vitest";
import { ConnectionError } from "../../src/client/errors.js";
import { proxyFor } from "../../src/client/net/proxy.js";
import { loopbackCertificate } from "../../src/base/certificate.js";
import { freePorts } from "../../src/testing/tether.js";
import { base64, connect, echo, echoCluster, identity, kubeConfigOf, listen, scratch } from "./loopback.js";

afterEach(() => void vi.unstubAllEnvs());

const to = (cluster: object, user?: object) =>
  connect(scratch().write("config", kubeConfigOf(cluster, user)));
const trusting = (port: number) => ({
  server: `https://127.0.0.1:${port}`,
  "certificate-authority-data": base64(identity.cert),
});

describe("TLS", () => {
  it("is verified unless the kubeconfig says otherwise, whatever the environment says", async () => {
    vi.spyOn(process, "emitWarning").mockImplementationOnce(() => {});
    vi.stubEnv("NODE_TLS_REJECT_UNAUTHORIZED", "0");
    const cluster = {
      ...(await echoCluster()),
      "certificate-authority-data": base64(loopbackCertificate("other").cert),
    };
    await expect(to(cluster).ask()).rejects.toThrow(/self.signed certificate/);
    expect((await to({ ...cluster, "insecure-skip-tls-verify": true }).ask()).httpVersion).toBe("2.0");
  });

  it("sends and verifies tls-server-name", async () => {
    const cluster = await echoCluster();
    expect((await to({ ...cluster, "tls-server-name": "localhost" }).ask()).servername).toBe("localhost");
    await expect(to({ ...cluster, "tls-server-name": "other.invalid" }).ask()).rejects.toThrow(
      "does not match",
    );
  });
});

describe("HTTP/2", () => {
  it("finishes a request when the server says goodbye, and sends the next on a new connection", async () => {
    const server = createSecureServer(identity, (request, response) => {
      request.stream.session!.close();
      echo(request, response);
    });
    const { port, sockets } = await listen(server);
    const { transport } = to(trusting(port));
    for (let i = 0; i < 3; i++) await transport.request({ method: "DELETE", path: "/echo" });
    expect(sockets).toHaveLength(3);
  });

  it("keeps the path of a server behind a gateway", async () => {
    const cluster = await echoCluster();
    expect((await to({ ...cluster, server: `${cluster.server}/clusters/a/` }).ask()).url).toBe(
      "/clusters/a/echo",
    );
  });

  it("names the request and the address when nothing listens", async () => {
    const [port] = await freePorts(1);
    await expect(to(trusting(port!)).ask()).rejects.toThrow(
      `get /echo: connect ECONNREFUSED 127.0.0.1:${port}`,
    );
  });
});

describe.each([
  ["https", (handler: any) => createHttpsServer(identity, handler)],
  ["http", (handler: any) => createServer(handler)],
])("HTTP/1.1 over %s", (scheme, serverOf) => {
  async function serve(handler: (request: any, response: any) => void) {
    const { port, sockets } = await listen(serverOf(handler));
    return {
      sockets,
      ...to({ ...trusting(port), server: `${scheme}://127.0.0.1:${port}` }, { token: "abc" }),
    };
  }

  it("keeps its connection alive, and sends the token only over TLS", async () => {
    const { ask, transport, sockets } = await serve(echo);
    for (let i = 0; i < 10; i++) await transport.request({ method: "DELETE", path: "/echo", body: { é: i } });
    expect((await ask()).authorization).toBe(scheme === "https" ? "Bearer abc" : undefined);
    expect(sockets).toHaveLength(1);
  });

  it("queues a burst on 32 connections", async () => {
    const held: (() => void)[] = [];
    const { ask, sockets } = await serve((request, response) => {
      held.push(() => echo(request, response));
      if (sockets.length >= 32) for (const answer of held.splice(0)) answer();
    });
    await Promise.all(Array.from({ length: 100 }, ask));
    expect(sockets).toHaveLength(32);
  });

  it("reconnects when the server closes after each reply", async () => {
    const { transport, sockets } = await serve((request, response) =>
      echo(request, response.setHeader("connection", "close")),
    );
    for (let i = 0; i < 3; i++) await transport.request({ method: "POST", path: "/echo" });
    expect(sockets).toHaveLength(3);
  });

  it("streams, and does not take a broken reply for a whole one", async () => {
    const { transport, sockets } = await serve((_, response) => response.write("part"));
    const sink = { opened() {}, data: () => sockets[0]!.destroy() };
    await expect(transport.stream({ method: "GET", path: "/echo" }, sink)).rejects.toThrow(ConnectionError);
  });
});

describe("proxies", () => {
  function splice(socket: Socket, port: number) {
    const onward = connectTcp(port, "127.0.0.1").on("error", () => {});
    socket.on("error", () => {}).on("close", () => onward.destroy());
    socket.pipe(onward).pipe(socket);
  }

  it("tunnel HTTP/2 through CONNECT, with a login", async () => {
    const proxy = createServer().on("connect", ({ url, headers }, socket: Socket) => {
      if (headers["proxy-authorization"] !== `Basic ${base64("me:p@ss")}`)
        return socket.end("HTTP/1.1 407 No\r\n\r\n");
      socket.write("HTTP/1.1 200 OK\r\n\r\n");
      splice(socket, Number(url!.split(":")[1]));
    });
    const [{ port }, cluster] = [await listen(proxy), await echoCluster()];
    expect(
      (await to({ ...cluster, "proxy-url": `http://me:p%40ss@127.0.0.1:${port}` }).ask()).httpVersion,
    ).toBe("2.0");
    await expect(to({ ...cluster, "proxy-url": `http://127.0.0.1:${port}` }).ask()).rejects.toThrow(
      "answered 407",
    );
  });

  it("tunnel HTTP/2 through SOCKS5", async () => {
    const proxy = createTcpServer(async (socket) => {
      await once(socket, "data");
      socket.write(Buffer.from([5, 0]));
      const [request] = await once(socket, "data");
      socket.write(Buffer.from([5, 0, 0, 1, 0, 0, 0, 0, 0, 0]));
      splice(socket, request.readUInt16BE(request.length - 2));
    });
    const { port, sockets } = await listen(proxy);
    const { ask } = to({ ...(await echoCluster()), "proxy-url": `socks5://127.0.0.1:${port}` });
    expect([(await ask()).httpVersion, sockets.length]).toEqual(["2.0", 1]);
  });

  it.each([
    ["api.example.com", "", true],
    ["127.0.0.1", "", false],
    ["api.example.com", "*", false],
    ["api.example.com", "other.com, example.com", false],
    ["api.example.com", "ample.com", true],
    ["example.com", ".example.com", true],
    ["api.example.com", "*.example.com:443", false],
    ["api.example.com", "example.com:80", true],
    ["192.0.2.1", "192.0.2.0/24", false],
    ["[2001:db8::1]", "192.0.2.0/24,2001:db8::/32", false],
  ])("are chosen for %s with NO_PROXY=%s: %s", (host, no_proxy, proxied) => {
    const proxy = proxyFor({ server: `https://${host}` }, { HTTPS_PROXY: "proxy.invalid:3128", no_proxy });
    expect(proxy?.href).toBe(proxied ? "http://proxy.invalid:3128/" : undefined);
  });
});
