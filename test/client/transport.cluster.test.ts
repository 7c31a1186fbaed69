import { execFile } from "node:child_process";
import { getEventListeners } from "node:events";
import { promisify } from "node:util";
import { expect, it } from "vitest";
import { ConnectionError } from "../../src/client/errors.js";
import { cluster, describeCluster } from "../support/cluster.js";
import { throughProxy } from "./fixtures.js";

const version = { method: "GET", path: "/version" } as const;
const creation = (path: string, name = "a") =>
  ({ method: "POST", path, body: { metadata: { name } } }) as const;

describeCluster("the transport", () => {
  it("sends one request after another over one connection", async () => {
    const { transport, proxy } = await throughProxy();
    for (let i = 0; i < 20; i++) await transport.request(version);
    expect(proxy.connections).toBe(1);
  });

  it("carries a burst on four connections, with one listener on the signal that they share", async () => {
    const { transport, proxy } = await throughProxy();
    const { signal } = new AbortController();
    const held = proxy.inject({ hold: "request", refuse: 404, times: Infinity });
    const burst = Array.from({ length: 450 }, () =>
      transport.request({ ...version, signal }).catch(() => {}),
    );
    await expect.poll(() => held.hits.length).toBe(400);
    expect(getEventListeners(signal, "abort")).toHaveLength(1);
    held.release();
    await Promise.all(burst);
    expect([proxy.connections, proxy.requests.length]).toEqual([4, 450]);
  });

  it("answers requests while more watches are open than one connection holds", async () => {
    const { transport, proxy, path } = await throughProxy();
    const watch = { method: "GET", path, query: { watch: true, resourceVersion: 0 } } as const;
    for (let i = 0; i < 110; i++) transport.stream(watch, { opened() {}, data() {} }).catch(() => {});
    await expect.poll(() => proxy.watches().count).toBe(110);
    expect(await transport.request(version)).toHaveProperty("gitVersion");
  });

  it("waits as long as Retry-After says, and then sends the write again", async () => {
    const { transport, proxy, path } = await throughProxy();
    const arrivals: number[] = [];
    proxy.inject({ times: 2, before: () => void arrivals.push(performance.now()) });
    proxy.inject({ refuse: 429, retryAfter: 1 });
    await transport.request(creation(path));
    expect(arrivals[1]! - arrivals[0]!).toBeGreaterThan(990);
  });

  it("gives up on a server that keeps saying Retry-After", async () => {
    const { transport, proxy } = await throughProxy();
    proxy.inject({ refuse: 429, retryAfter: 0, times: Infinity });
    await expect(transport.request(version)).rejects.toMatchObject({ code: 429 });
    expect(proxy.requests).toHaveLength(6);
  });

  it("repeats a read whose connection broke, but never a write", async () => {
    const { transport, proxy, path } = await throughProxy();
    proxy.inject({ on: { write: false }, drop: "reply" });
    proxy.inject({ on: { write: true }, drop: "reply" });
    await transport.request(version);
    await expect(transport.request(creation(path))).rejects.toThrow(/^create configmaps in test-/);
    expect(proxy.requests.map(({ method }) => method)).toEqual(["GET", "GET", "POST"]);
  });

  it("ends a request on its timeout, its signal, or close", async () => {
    const { transport, proxy } = await throughProxy();
    proxy.inject({ on: { path: "/version" }, hold: "request", times: Infinity });
    await expect(transport.request({ ...version, timeout: 50 })).rejects.toThrow("no reply within 0.05 s");
    const signal = AbortSignal.timeout(50);
    await expect(transport.request({ ...version, signal })).rejects.toMatchObject({ name: "TimeoutError" });
    const held = proxy.inject({ on: { path: "/livez" }, hold: "request" });
    const pending = transport.request({ method: "GET", path: "/livez" }).catch((error) => error);
    await held.hit;
    await transport.close();
    expect(await pending).toBeInstanceOf(ConnectionError);
    await expect(transport.request(version)).rejects.toThrow("the client is closed");
    await expect.poll(() => proxy.connections).toBe(0);
  });

  it("asks beforeWrite again after Retry-After, and sends nothing if it throws", async () => {
    const { transport, proxy, path } = await throughProxy();
    let leading = true;
    transport.beforeWrite = () => {
      if (!leading) throw new Error("fenced");
    };
    proxy.inject({ before: () => void (leading = false), refuse: 429, retryAfter: 0 });
    await expect(transport.request(creation(path))).rejects.toThrow("fenced");
    await transport.request(version);
    expect(proxy.requests.map(({ method, code }) => `${method} ${code}`)).toEqual(["POST 429", "GET 200"]);
  });

  it("asks beforeWrite only when a queued write gets its turn", async () => {
    const { transport, proxy, path } = await throughProxy();
    const held = proxy.inject({ hold: "request", refuse: 404, times: 400 });
    for (let i = 0; i < 400; i++) transport.request(version).catch(() => {});
    const write = transport.request(creation(path));
    await expect.poll(() => held.hits.length).toBe(400);
    transport.beforeWrite = () => {
      throw new Error("fenced");
    };
    held.release();
    await expect(write).rejects.toThrow("fenced");
    expect(proxy.find({ write: true })).toEqual([]);
  });

  it("tells the observer of each attempt and each warning", async () => {
    const seen: string[] = [];
    const { transport, proxy, path } = await throughProxy({
      userAgent: "mine",
      observer: {
        response: ({ verb, resource, code }) => seen.push(`${verb} ${resource} ${code}`),
        warning: (text) => seen.push(text),
      },
    });
    proxy.inject({ drop: "request" });
    await transport.request({ method: "GET", path });
    await transport.request({ method: "POST", path, body: { metadata: { name: "a" }, b: 1, é: 2 } });
    expect(seen).toEqual([
      "list configmaps 0",
      "list configmaps 200",
      "create configmaps 201",
      'unknown field "b"',
      'unknown field "é"',
    ]);
    expect(proxy.find({ userAgent: "mine" })).toHaveLength(3);
  });

  it("keeps a process alive for a request and no longer, without loading client-node", async () => {
    const script = `
      import { createRequire } from "node:module";
      import { Transport } from "./src/client/transport.ts";
      console.log(await new Transport().request({ method: "GET", path: "/livez" }));
      // client-node is ESM, so its CommonJS dependencies give it away.
      console.log(Object.keys(createRequire(import.meta.url).cache).some((file) => file.includes("node-fetch")));`;
    const { stdout } = await promisify(execFile)(
      process.execPath,
      ["--import", "tsx", "--input-type=module", "--eval", script],
      {
        env: { ...process.env, KUBECONFIG: cluster.kubeConfig, NO_COLOR: "1", FORCE_COLOR: "0" },
        timeout: 50_000,
      },
    );
    expect(stdout).toBe("ok\nfalse\n");
  });
});
