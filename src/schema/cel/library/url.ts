import { unescape } from "node:querystring";
import type { CelFunc } from "@bufbuild/cel";
import { parseRequestUri, type Url as Parts } from "../../formats/url.js";
import { fail } from "../errors.js";
import { Opaque } from "../opaque.js";
import { func, methodsOf } from "./declare.js";

const brokenEscape = /%(?![\da-f]{2})/i;

class Url extends Opaque {
  readonly #parts: Parts;

  constructor(readonly identity: string) {
    super();
    const [beforeFragment = "", ...fragment] = identity.split("#");
    const isValid = parseRequestUri(identity) && !brokenEscape.test(fragment.join("#"));
    // Without a scheme, `//host/path` is a path to the validity check, but has a host once parsed.
    const isRelative = /^\/\/(?!\/)/.test(identity);
    const parts = isValid ? parseRequestUri((isRelative ? "x:" : "") + beforeFragment) : undefined;
    if (!parts) fail("a string is not a URL");
    this.#parts = isRelative ? { ...parts, scheme: "" } : parts;
  }

  getScheme(): string {
    return this.#parts.scheme;
  }

  getHost(): string {
    return unescape(this.#parts.host);
  }

  getHostname(): string {
    return this.getHost()
      .replace(/:\d*$/, "")
      .replace(/^\[(.*)\]$/, "$1");
  }

  getPort(): string {
    return /:(\d*)$/.exec(this.#parts.host)?.[1] ?? "";
  }

  /** The path as written if that is a valid escaping; otherwise it is escaped afresh. */
  getEscapedPath(): string {
    const { path } = this.#parts;
    if (/^[\w.~!$&'()*+,;=:@[\]%/-]*$/.test(path)) return path;
    const percent = (text: string): string =>
      Buffer.from(text).toString("hex").toUpperCase().replace(/../g, "%$&");
    return unescape(path).replace(/[^\w.~$&+,/:;=@-]+/g, percent);
  }

  getQuery(): Map<string, string[]> {
    const pairs = this.#parts.query
      .split("&")
      .filter((pair) => !pair.includes(";") && !brokenEscape.test(pair));
    const query = new URLSearchParams(`&${pairs.join("&")}`);
    return new Map([...query.keys()].map((key) => [key, query.getAll(key)]));
  }
}

export function urlFunctions(): CelFunc[] {
  return [
    func("url", ["string"], (text) => new Url(text)),
    func("isURL", ["string"], (text) => parseRequestUri(text) !== undefined),
    ...methodsOf(Url),
  ];
}
