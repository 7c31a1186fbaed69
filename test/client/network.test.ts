import { EventEmitter, once } from "node:events";
import { createServer } from "node:http";
import { createSecureServer } from "node:http2";
import { createServer as createHttpsServer } from "node:https";
import { afterEach, describe, expect, it, onTestFinished, vi } from "vitest";
import { ConnectionError } from "../../src/client/errors.js";
import { ListWatch } from "../../src/client/list-watch.js";
import { proxyFor } from "../../src/client/net/proxy.js";
import { loopbackCertificate } from "../../src/base/certificate.js";
import { freePorts } from "../../src/testing/ports.js";
import { ConfigMap } from "./fixtures.js";
import { base64, connect, echo, echoCluster, identity, kubeConfigOf, listen, scratch } from "./loopback.js";

afterEach(() => void vi.unstubAllEnvs().useRealTimers());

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

  /** A stream that is open and quiet, on a connection that the server has begun to shut down. */
  async function afterGoodbye() {
    vi.useFakeTimers({ toFake: ["setInterval", "clearInterval"] });
    const server = createSecureServer(identity);
    const { port, sockets } = await listen(server);
    const opened = once(server, "stream");
    const chunks: string[] = [];
    const sink = { opened() {}, data: (chunk: Buffer) => void chunks.push(String(chunk)) };
    const ended = to(trusting(port)).transport.stream({ method: "GET", path: "/watch" }, sink);
    const [stream] = await opened;
    const roundTrip = () => new Promise((resolve) => stream.session.settings({}, resolve));
    stream.respond();
    stream.session.goaway(0, stream.id);
    await roundTrip();
    return { stream, roundTrip, ended, chunks, sockets };
  }

  it("keeps a quiet stream for as long as a server that said goodbye still answers", async () => {
    const { stream, roundTrip, ended, chunks } = await afterGoodbye();
    for (let seconds = 0; seconds < 60; seconds += 2) {
      vi.advanceTimersByTime(2000);
      await roundTrip();
      await roundTrip();
    }
    stream.end("late");
    await ended;
    expect(chunks).toEqual(["late"]);
  });

  it("gives such a stream up once the server stops answering", async () => {
    const { ended } = await afterGoodbye();
    vi.advanceTimersByTime(10_000);
    await expect(ended).rejects.toThrow("went silent");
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

  it("notices a mute watch within 90 s, and resumes it", async () => {
    vi.useFakeTimers({ toFake: ["setTimeout", "clearTimeout"] });
    vi.spyOn(Math, "random").mockReturnValue(0.999);
    onTestFinished(() => void vi.mocked(Math.random).mockRestore());
    const asked: URLSearchParams[] = [];
    const { transport } = await serve((request, response) => {
      const query = new URL(request.url, "http://localhost").searchParams;
      response.writeHead(200, { "content-type": "application/json" }).flushHeaders();
      if (query.has("watch")) asked.push(query);
      else response.end(JSON.stringify({ metadata: { resourceVersion: "7" }, items: [] }));
    });
    const told = new EventEmitter();
    const sink = {
      known: () => [],
      event() {},
      watching: () => told.emit("watching"),
      failed: (error: Error) => told.emit("failed", error),
    };
    new ListWatch(transport, ConfigMap["~descriptor"], { signal: new AbortController().signal }, sink);
    await once(told, "watching");
    const failed = once(told, "failed");
    vi.advanceTimersByTime(90_000);
    vi.useRealTimers();
    expect((await failed)[0]).toBeInstanceOf(ConnectionError);
    await once(told, "watching");
    // A server that is alive ends the watch before then, so a quiet kind raises no alarm.
    expect(asked.map((query) => [query.get("resourceVersion"), query.get("timeoutSeconds")])).toEqual([
      ["7", "70"],
      ["7", "70"],
    ]);
  });

  it("streams, and does not take a broken reply for a whole one", async () => {
    const { transport, sockets } = await serve((_, response) => response.write("part"));
    const sink = { opened() {}, data: () => sockets[0]!.destroy() };
    await expect(transport.stream({ method: "GET", path: "/echo" }, sink)).rejects.toThrow(ConnectionError);
  });
});

describe("proxies", () => {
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
    ["192.0.2.1", "192.0.2.1:443", false],
    ["192.0.2.1", "2.1", true],
    ["[2001:db8::1]", "2001:db8:0::1", false],
    ["[2001:db8::1]", "[2001:db8::1]:443", false],
    ["[2001:db8::1]", "192.0.2.0/24,2001:db8::/32", false],
  ])("are chosen for %s with NO_PROXY=%s: %s", (host, no_proxy, proxied) => {
    const proxy = proxyFor({ server: `https://${host}` }, { HTTPS_PROXY: "proxy.invalid:3128", no_proxy });
    expect(proxy?.href).toBe(proxied ? "http://proxy.invalid:3128/" : undefined);
  });
});
