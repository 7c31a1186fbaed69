import { request, type OutgoingHttpHeaders } from "node:http";
import { isIP, type Socket } from "node:net";
import { unescape } from "node:querystring";
import type { ClusterEntry } from "../config/access.js";
import { addressOf, inSubnet, isLoopback, loginOf, type Address } from "./hosts.js";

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
  if (/^(https?|socks5h?):/i.test(url) && URL.canParse(url)) return new URL(url);
  // The text may hold a password.
  throw new Error(`${setting} must be an http, https or socks5 URL.`);
}

function exempts(entry: string, { host, port }: Address): boolean {
  if (entry === "*" || inSubnet(host, entry) || inSubnet(host, `${entry}/128`)) return true;
  const name = entry.replace(new RegExp(`:${port}$`), "").replace(/^\*(?=\.)|^\[|\]$/g, "");
  if (isIP(host) !== 0) return inSubnet(host, `${name}/${isIP(name) === 4 ? 32 : 128}`);
  if (name === "") return false;
  return name.startsWith(".") ? host.endsWith(name) : host === name || host.endsWith(`.${name}`);
}

export function proxyHeaders(proxy: URL): OutgoingHttpHeaders {
  const login = loginOf(proxy);
  return login ? { "proxy-authorization": login } : {};
}

/** Has the HTTP proxy at the other end of `socket` pass it on to the target. */
export function connectTunnel(proxy: URL, socket: Socket, { host, port }: Address): Promise<void> {
  const authority = `${host.includes(":") ? `[${host}]` : host}:${port}`;
  const headers = { host: authority, ...proxyHeaders(proxy) };
  return new Promise((resolve, reject) => {
    request({ createConnection: () => socket, method: "CONNECT", path: authority, headers })
      .on("connect", ({ statusCode }) => {
        if (statusCode === 200) resolve();
        else reject(new Error(`the proxy ${proxy.host} answered ${statusCode}`));
      })
      .on("error", reject)
      .end();
  });
}

export async function socksTunnel(proxy: URL, destination: Address): Promise<Socket> {
  const { SocksClient } = await import("socks");
  const login = { userId: unescape(proxy.username), password: unescape(proxy.password) };
  const options = { ...addressOf(proxy), type: 5 as const, ...(proxy.username && login) };
  const connecting = SocksClient.createConnection({ command: "connect", proxy: options, destination });
  const { socket } = await connecting.catch((error: Error) => {
    // The library's own error carries the password.
    throw new Error(`the proxy ${proxy.host} failed: ${error.message}`);
  });
  return socket;
}
