import { STATUS_CODES, type OutgoingHttpHeaders } from "node:http";
import { promisify } from "node:util";
import { gunzip } from "node:zlib";
import type { ClusterEntry } from "../config/access.js";
import { ConnectionError, ReplyTooLargeError } from "../errors.js";
import type { Connection } from "./connection.js";
import { dial } from "./dial.js";
import { exchange, explain, type Reply } from "./exchange.js";
import { loginOf } from "./hosts.js";
import { ConnectionPool, unlimited } from "./pool.js";

export interface DownloadOptions {
  /** In milliseconds, for each reply. */
  readonly timeout: number;
  /** Beyond this, it rejects with `ReplyTooLargeError`. Default: no limit. */
  readonly mostBytes?: number;
  /** Default: the machine's authorities. */
  readonly authority?: Pick<ClusterEntry, "certificate-authority" | "certificate-authority-data">;
  /** Default: the login in the URL, if any. */
  readonly authorization?: string | undefined;
  /** Makes it a POST, which follows no redirect. */
  readonly form?: Readonly<Record<string, string>>;
  readonly env?: NodeJS.ProcessEnv;
  readonly signal?: AbortSignal;
}

export interface Download {
  readonly code: number;
  /** Such as `404 Not Found`. */
  readonly status: string;
  readonly body: Buffer;
}

const redirects = [301, 302, 303, 307, 308];
const mostRedirects = 20;

/** Asks a server other than the cluster, by the same proxies and authorities. `fetch` knows neither. */
export async function download(address: string, options: DownloadOptions): Promise<Download> {
  let url = new URL(address);
  let authorization = options.authorization ?? loginOf(url);
  for (let followed = 0; followed <= mostRedirects; followed++) {
    const { code, headers, body } = await ask(url, { ...options, authorization });
    if (!redirects.includes(code) || !headers.location || options.form)
      return { code, status: `${code} ${STATUS_CODES[code] ?? ""}`.trim(), body };
    const next = new URL(headers.location, url);
    if (next.origin !== url.origin) authorization = undefined;
    url = next;
  }
  throw new ConnectionError(`more than ${mostRedirects} redirects`);
}

async function ask(url: URL, options: DownloadOptions): Promise<Omit<Reply, "body"> & { body: Buffer }> {
  if (!/^https?:$/.test(url.protocol)) throw new ConnectionError(`${url.protocol} is neither http nor https`);
  const { timeout, mostBytes = Infinity, authority, authorization, form, env, signal } = options;
  const body = form && new URLSearchParams(form).toString();
  const headers: OutgoingHttpHeaders = {
    accept: "*/*",
    "accept-encoding": form ? "identity" : "gzip",
    "user-agent": "crdkit",
    ...(authorization && { authorization }),
    ...(body && { "content-type": "application/x-www-form-urlencoded", "content-length": body.length }),
  };
  const done = new AbortController();
  const connect = (): Promise<Connection> => dial({ ...authority, server: url.origin }, {}, done.signal, env);
  const chunks: Buffer[] = [];
  const outcome = await exchange(
    new ConnectionPool(connect, unlimited, done.signal),
    { method: form ? "POST" : "GET", path: url.pathname + url.search, headers, body },
    {
      timeout,
      signal,
      size: { bytes: 0, most: mostBytes },
      sink: { opened() {}, data: (chunk) => void chunks.push(chunk) },
      beforeSend: undefined,
    },
  ).finally(() => done.abort());
  if ("error" in outcome) throw new ConnectionError(explain(outcome.error), { cause: outcome.error });
  if (outcome.code >= 300) return { ...outcome, body: Buffer.from(outcome.body) };
  const bytes = Buffer.concat(chunks);
  const isPacked = outcome.headers["content-encoding"] === "gzip";
  return { ...outcome, body: isPacked ? await unpack(bytes, options.mostBytes) : bytes };
}

function unpack(bytes: Buffer, maxOutputLength: number | undefined): Promise<Buffer> {
  return promisify(gunzip)(bytes, { maxOutputLength }).catch((error: NodeJS.ErrnoException) => {
    throw error.code === "ERR_BUFFER_TOO_LARGE" ? new ReplyTooLargeError(error.message) : error;
  });
}
