import { parseAddress } from "./network.js";

/** The parts of a URL, still escaped. */
export interface Url {
  readonly scheme: string;
  /** With the port, and with the brackets of an IPv6 address. */
  readonly host: string;
  readonly path: string;
  readonly query: string;
}

const brokenEscape = /%(?![\da-f]{2})/i;
const userInfo = /^[\w.:~!$&'()*+,;=%@-]*$/;
// Only bytes outside ASCII, and the percent sign itself, may be escaped in a host.
const hostText = /^([\w.~!$&'()*+,;=:[\]<>"\u0080-\uffff-]|%25|%[89a-f][\da-f])*$/i;

function isHost(host: string): boolean {
  if (!host.includes("[")) return hostText.test(host) && /^[^:]*$|:\d*$/.test(host);
  const [, address = ""] = /\[([^[%]*)(?:%25[^[]*)?\](?::\d*)?$/.exec(host) ?? [];
  return parseAddress(address, "strict")?.bits === 128;
}

/**
 * Reads an absolute URL or an absolute path by the rules of Go, which differ from those of `new URL()`:
 * nothing is trimmed or fixed, and `#` is an ordinary character.
 */
export function parseRequestUri(text: string): Url | undefined {
  // eslint-disable-next-line no-control-regex
  if (/[\x00-\x1f\x7f]/.test(text)) return undefined;
  if (text === "*") return { scheme: "", host: "", path: "*", query: "" };
  const [, name = "", rest = "", query = ""] = /^(?:([a-z][a-z\d+.-]*):)?([^?]*)\??(.*)$/is.exec(text)!;
  const scheme = name.toLowerCase();
  if (!rest.startsWith("/")) return scheme ? { scheme, host: "", path: "", query } : undefined;

  const [, authority = "", path = rest] = (scheme && /^\/\/([^/]*)(.*)$/s.exec(rest)) || [];
  const hostFrom = authority.lastIndexOf("@") + 1;
  const user = authority.slice(0, hostFrom);
  const host = authority.slice(hostFrom);
  const valid = userInfo.test(user) && !brokenEscape.test(user) && isHost(host) && !brokenEscape.test(path);
  return valid ? { scheme, host, path, query } : undefined;
}
