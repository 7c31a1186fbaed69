import { parseJson } from "../base/json.js";
import type { OutgoingHttpHeaders } from "node:http";
import { pause, unlessAborted } from "./abort.js";
import { encodeBody } from "./body.js";
import type { KubeConfigSource } from "./config/access.js";
import { Credentials, type Credential } from "./config/credentials.js";
import { loadAccess } from "./config/kubeconfig.js";
import { Discovery } from "./discovery.js";
import { asDryRun, dryRunVariable } from "./dry-run.js";
import { apiError, ConnectionError, DisruptionBudgetError } from "./errors.js";
import { parseExact } from "./large-integers.js";
import { dial } from "./net/dial.js";
import { exchange, explain, type BodySink, type NoReply, type Reply } from "./net/exchange.js";
import { ConnectionPool, unlimited, type PoolLimits } from "./net/pool.js";
import { describeTarget, targetOf, type Target } from "./paths.js";
import { withoutValues } from "./redact.js";
import { retryAfter, warningsOf } from "./reply.js";
import { pathWithQuery, type ApiRequest, type ExactRequest } from "./request.js";

export type { ApiRequest, KubeConfigSource };

export interface ResponseInfo {
  readonly verb: string;
  readonly resource: string;
  /** 0 if no reply came. */
  readonly code: number;
  /** For a watch, until it opened. */
  readonly seconds: number;
}

export interface TransportObserver {
  /** Called once for each attempt, unless the caller abandons it. */
  response?(info: ResponseInfo): void;
  /** The server's warnings, such as for a deprecated version. */
  warning?(text: string): void;
}

export interface TransportOptions {
  readonly kubeConfig?: KubeConfigSource | undefined;
  readonly userAgent?: string | undefined;
  readonly observer?: TransportObserver | undefined;
  /** Sends every write as a dry run. */
  readonly dryRun?: boolean | undefined;
}

/** What exists once the kubeconfig has been read. */
interface Link {
  readonly namespace: string;
  /** Some gateways serve a cluster under a path. */
  readonly prefix: string;
  readonly credentials: Credentials;
  readonly requests: ConnectionPool;
  /** Watches hold their streams for minutes, so they have connections of their own and cannot starve requests. */
  readonly watches: ConnectionPool;
}

const requestLimits: PoolLimits = { http2: 4, http1: 32 };
const defaultTimeout = 60_000;
const mostAttempts = 6;
const longestRetryAfter = 60_000;

/**
 * Sends requests to one cluster over kept-alive connections. It tries again only when that is safe: when
 * the server asks for it, when a 401 has brought a new credential, or when a connection broke under a read.
 */
export class Transport {
  /** Called in the same tick as each write goes out, after any waiting. If it throws, nothing is sent. */
  beforeWrite: ((request: ApiRequest) => void) | undefined;
  /** Shared by all who use this transport. */
  readonly discovery = new Discovery(this);
  readonly #options: TransportOptions;
  readonly #dryRun: boolean;
  readonly #closing = new AbortController();
  #linking: Promise<Link> | undefined;
  #link: Link | undefined;

  /** Reads nothing and opens nothing until the first request. */
  constructor(options: TransportOptions = {}) {
    this.#options = options;
    this.#dryRun = Boolean(options.dryRun || process.env[dryRunVariable]);
  }

  /** Resolves to the reply's JSON, or its text if it is not JSON. Rejects with `ApiError` or `ConnectionError`. */
  async request<T>(request: ExactRequest): Promise<T> {
    const { headers, body } = await this.#send(request, undefined);
    if (!headers["content-type"]?.startsWith("application/json")) return body as T;
    const value = parseJson(body, request.exact === "reply" ? parseExact : undefined);
    if (value === undefined && body !== "")
      throw new ConnectionError(`${describe(request)}: the reply is not JSON`);
    return value as T;
  }

  /** Passes the reply's body to `sink` as it arrives, and resolves when the server ends it. */
  async stream(request: ApiRequest, sink: BodySink): Promise<void> {
    await this.#send(request, sink);
  }

  /** The namespace of the current context, or of the pod. */
  async defaultNamespace(): Promise<string> {
    return (await this.#connect()).namespace;
  }

  /** Fails all requests, present and future, and closes the connections. */
  close(): Promise<void> {
    this.#closing.abort(new ConnectionError("the client is closed"));
    return Promise.resolve();
  }

  /** Whether the server has turned out to speak only HTTP/1.1, which has no pings to tell a dead stream by. */
  get lacksPings(): boolean {
    return this.#link?.requests.multiplexed === false || this.#link?.watches.multiplexed === false;
  }

  get closed(): boolean {
    return this.#closing.signal.aborted;
  }

  async #send(given: ExactRequest, sink: BodySink | undefined): Promise<Reply> {
    const request = this.#dryRun ? asDryRun(given) : given;
    const { method, signal, size, timeout = defaultTimeout } = request;
    this.#closing.signal.throwIfAborted();
    const body = encodeBody(request);
    const link = this.#link ?? (await this.#connect());
    const path = link.prefix + pathWithQuery(request);
    const beforeSend = method === "GET" ? undefined : (): void => this.beforeWrite?.(request);

    for (let attempt = 1; ; attempt++) {
      const credential = link.credentials.current ?? (await unlessAborted(link.credentials.get(), signal));
      const startedAt = performance.now();
      const outcome = await exchange(
        sink ? link.watches : link.requests,
        { method, path, headers: this.#headers(request, credential), body },
        { timeout, signal, size, beforeSend, sink: sink && this.#observed(sink, request, startedAt) },
      );
      if ("error" in outcome) {
        if (!sink || outcome.stage !== "answering") this.#observe(request, 0, startedAt);
        if (canResend(request, outcome, attempt) && !this.closed) continue;
        throw new ConnectionError(`${describe(request)}: ${explain(outcome.error)}`, {
          cause: outcome.error,
        });
      }

      const { code, headers } = outcome;
      if (!sink || code >= 300) this.#observe(request, code, startedAt);
      for (const text of warningsOf(headers)) this.#options.observer?.warning?.(withoutValues(text));
      if (code < 300) return outcome;

      const refusal = apiError(describe(request), code, parseJson(outcome.body) ?? outcome.body);
      // How long to wait for a budget is the caller's to decide.
      const delay = refusal instanceof DisruptionBudgetError ? undefined : retryAfter(code, headers);
      if (delay !== undefined && delay <= longestRetryAfter && attempt < mostAttempts) {
        await pause(delay * (1 + Math.random() / 10), signal, this.#closing.signal);
        continue;
      }
      const renewable = code === 401 && attempt <= 2;
      if (renewable && (await unlessAborted(link.credentials.replace(credential), signal))) continue;
      throw refusal;
    }
  }

  #headers({ method, body, accept, contentType }: ApiRequest, credential: Credential): OutgoingHttpHeaders {
    const headers: OutgoingHttpHeaders = {
      accept: accept ?? "application/json, */*",
      "user-agent": this.#options.userAgent ?? "crdkit",
      ...credential.headers,
    };
    if (body !== undefined) {
      headers["content-type"] =
        contentType ?? `application/${method === "PATCH" ? "merge-patch+json" : "json"}`;
    }
    return headers;
  }

  #observe(request: ApiRequest, code: number, startedAt: number): void {
    const { observer } = this.#options;
    if (observer?.response === undefined) return;
    const { verb, resource } = target(request);
    observer.response({ verb, resource, code, seconds: (performance.now() - startedAt) / 1000 });
  }

  #observed(sink: BodySink, request: ApiRequest, startedAt: number): BodySink {
    return {
      opened: (flow) => {
        this.#observe(request, 200, startedAt);
        sink.opened(flow);
      },
      data: (chunk) => sink.data(chunk),
    };
  }

  #connect(): Promise<Link> {
    return (this.#linking ??= createLink(this.#options.kubeConfig, this.#closing.signal).then(
      (link) => (this.#link = link),
      (error: unknown) => {
        this.#linking = undefined;
        throw error;
      },
    ));
  }
}

async function createLink(source: KubeConfigSource | undefined, closed: AbortSignal): Promise<Link> {
  const access = await loadAccess(source);
  const credentials = new Credentials(access, closed);
  const pool = (limits: PoolLimits): ConnectionPool =>
    new ConnectionPool(async () => dial(access.cluster, await credentials.get(), closed), limits, closed);
  const requests = pool(requestLimits);
  const watches = pool(unlimited);
  credentials.onNewCertificate = () => {
    requests.renew();
    watches.renew();
  };
  const prefix = new URL(access.cluster.server).pathname.replace(/\/+$/, "");
  return { namespace: access.namespace, prefix, credentials, requests, watches };
}

function canResend({ method }: ApiRequest, { stage }: NoReply, attempt: number): boolean {
  if (stage === "unsent") return attempt < mostAttempts;
  return stage === "unanswered" && method === "GET" && attempt === 1;
}

function target({ method, path, query }: ApiRequest): Target {
  return targetOf(
    method,
    path.includes("?") ? path.slice(0, path.indexOf("?")) : path,
    query?.watch === true,
  );
}

function describe(request: ApiRequest): string {
  return describeTarget(target(request));
}
