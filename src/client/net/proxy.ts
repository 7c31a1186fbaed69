import { request as httpRequest } from "node:http";
import { request as httpsRequest } from "node:https";
import { isIP, type Socket } from "node:net";
import type { ClusterEntry } from "../config/access.js";
import { addressOf, inSubnet, isLoopback, type Address } from "./hosts.js";

/** The cluster's `proxy-url`; else HTTPS_PROXY or HTTP_PROXY, except for loopback and what NO_PROXY lists. */
export function proxyFor(cluster: ClusterEntry, env: NodeJS.ProcessEnv = process.env): URL | undefined {
  if (cluster["proxy-url"]) return parseProxy(cluster["proxy-url"], "proxy-url");
  const variable = (name: string): string => env[name] || env[name.toLowerCase()] || "";
  const server = new URL(cluster.server);
  const name = server.protocol === "https:" ? "HTTPS_PROXY" : "HTTP_PROXY";
  const target = addressOf(server);
  if (variable(name) === "" || isLoopback(target.host)) return undefined;
  const exemptions = variable("NO_PROXY").toLowerCase().split(",");
  if (exemptions.some((entry) => exempts(entry.trim(), target))) return undefined;
  return parseProxy(variable(name), name);
}

function parseProxy(text: string, setting: string): URL {
  const url = text.includes("://") ? text : `http://${text}`;
  if (/^(https?|socks5h?):/.test(url) && URL.canParse(url)) return new URL(url);
  // The text may hold a password.
  throw new Error(`${setting} must be an http, https or socks5 URL.`);
}

function exempts(entry: string, { host, port }: Address): boolean {
  if (entry === "*" || entry === host || inSubnet(host, entry)) return true;
  const name = entry.replace(new RegExp(`:${port}$`), "").replace(/^\*(?=\.)|^\[|\]$/g, "");
  if (name === "") return false;
  return name.startsWith(".") ? host.endsWith(name) : host === name || host.endsWith(`.${name}`);
}

/** A socket to `target` by way of the proxy. */
export function tunnel(proxy: URL, target: Address, signal: AbortSignal): Promise<Socket> {
  return proxy.protocol.startsWith("socks")
    ? socksTunnel(proxy, target)
    : connectTunnel(proxy, target, signal);
}

function connectTunnel(proxy: URL, { host, port }: Address, signal: AbortSignal): Promise<Socket> {
  const authority = `${host.includes(":") ? `[${host}]` : host}:${port}`;
  const login = Buffer.from(decodeURIComponent(`${proxy.username}:${proxy.password}`)).toString("base64");
  const headers = { host: authority, ...(proxy.username && { "proxy-authorization": `Basic ${login}` }) };
  const send = proxy.protocol === "https:" ? httpsRequest : httpRequest;
  const address = addressOf(proxy);
  // Node would take the name to verify from the Host header, which is the API server's.
  const servername = isIP(address.host) ? "" : address.host;
  return new Promise((resolve, reject) => {
    send({ ...address, servername, method: "CONNECT", path: authority, headers, agent: false, signal })
      .on("connect", ({ statusCode }, socket) => {
        if (statusCode === 200) return resolve(socket);
        socket.destroy();
        reject(new Error(`the proxy ${proxy.host} answered ${statusCode}`));
      })
      .on("error", reject)
      .end();
  });
}

async function socksTunnel(proxy: URL, destination: Address): Promise<Socket> {
  const { SocksClient } = await import("socks");
  const login = { userId: decodeURIComponent(proxy.username), password: decodeURIComponent(proxy.password) };
  const options = { ...addressOf(proxy), type: 5 as const, ...(proxy.username && login) };
  const connecting = SocksClient.createConnection({ command: "connect", proxy: options, destination });
  const { socket } = await connecting.catch((error: Error) => {
    // The library's own error carries the password.
    throw new Error(`the proxy ${proxy.host} failed: ${error.message}`);
  });
  return socket;
}
