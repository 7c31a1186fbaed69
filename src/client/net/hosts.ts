import { BlockList, isIP } from "node:net";
import { unescape } from "node:querystring";

export interface Address {
  readonly host: string;
  readonly port: number;
}

const defaultPorts: Readonly<Record<string, number>> = { "http:": 80, "https:": 443 };
const socksPort = 1080;

export function addressOf(url: URL): Address {
  const port = Number(url.port) || (defaultPorts[url.protocol] ?? socksPort);
  return { host: url.hostname.replace(/^\[|\]$/g, ""), port };
}

/** The Authorization header for `name:password`. */
export function basic(login: string): string {
  return `Basic ${Buffer.from(login).toString("base64")}`;
}

/** The Authorization header for the name and password in a URL, if it has any. */
export function loginOf({ username, password }: URL): string | undefined {
  return username || password ? basic(unescape(`${username}:${password}`)) : undefined;
}

export function isLoopback(host: string): boolean {
  return host === "localhost" || inSubnet(host, "127.0.0.0/8") || inSubnet(host, "::1/128");
}

/** False unless `host` is an IP address and `cidr` a subnet of the same family. */
export function inSubnet(host: string, cidr: string): boolean {
  const [, network = "", bits] = /^(.+)\/(\d+)$/.exec(cidr) ?? [];
  const version = isIP(host);
  if (version === 0 || version !== isIP(network) || Number(bits) > (version === 4 ? 32 : 128)) return false;
  const family = version === 4 ? "ipv4" : "ipv6";
  const subnet = new BlockList();
  subnet.addSubnet(network, Number(bits), family);
  return subnet.check(host, family);
}
