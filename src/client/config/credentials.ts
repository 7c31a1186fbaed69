import { readFile } from "node:fs/promises";
import type { OutgoingHttpHeaders } from "node:http";
import type { Access, ClientNodeKubeConfig, UserEntry } from "./access.js";
import { runExecPlugin } from "./exec-plugin.js";
import { readPem } from "./kubeconfig.js";

export interface ClientCertificate {
  readonly cert?: string | undefined;
  readonly key?: string | undefined;
}

export interface Credential extends ClientCertificate {
  readonly headers: Readonly<OutgoingHttpHeaders>;
  /** When to fetch the next one, in milliseconds since the epoch. */
  readonly staleAt: number;
}

interface Proof extends ClientCertificate {
  readonly authorization?: string | undefined;
  readonly staleAt?: number;
}

/** The kubelet replaces a token at least two minutes before it expires. */
const rereadAfter = 60_000;
/** So that a token does not expire on its way to the server. */
const expiryMargin = 10_000;
/** A plugin that fails, or whose credential is refused, is not run again for every request. */
const shortestInterval = 1000;

/** Keeps the credential for one user fresh, fetching at most one at a time. */
export class Credentials {
  readonly #access: Access;
  readonly #signal: AbortSignal;
  #latest: Credential | undefined;
  #fetching: Promise<Credential> | undefined;
  #failedAt = -Infinity;
  #refusedAt = -Infinity;
  /** Open connections go on presenting the old certificate, so their owner needs to know. */
  onNewCertificate: (() => void) | undefined;

  /** `signal` ends a plugin that is still running. */
  constructor(access: Access, signal: AbortSignal) {
    this.#access = access;
    this.#signal = signal;
  }

  /** The credential, if it can be had without waiting. */
  get current(): Credential | undefined {
    return this.#latest !== undefined && Date.now() < this.#latest.staleAt ? this.#latest : undefined;
  }

  async get(): Promise<Credential> {
    return this.current ?? this.#refresh();
  }

  /** Call on a 401. Tells whether there is now another credential to try. */
  async replace(refused: Credential): Promise<boolean> {
    if (refused === this.#latest && performance.now() - this.#refusedAt >= shortestInterval) {
      this.#refusedAt = performance.now();
      this.#latest = { ...refused, staleAt: 0 };
    }
    const next = await this.get();
    return next.headers.authorization !== refused.headers.authorization || next.cert !== refused.cert;
  }

  #refresh(): Promise<Credential> {
    if (this.#failedAt > -Infinity && performance.now() - this.#failedAt >= shortestInterval) {
      this.#fetching = undefined;
      this.#failedAt = -Infinity;
    }
    return (this.#fetching ??= this.#fetch());
  }

  async #fetch(): Promise<Credential> {
    const proof = await prove(this.#access, this.#signal).catch((error: unknown) => {
      this.#failedAt = performance.now();
      throw error;
    });
    const { authorization, cert, key, staleAt = Date.now() + rereadAfter } = proof;
    const headers = { ...impersonation(this.#access.user), ...(authorization && { authorization }) };
    const previous = this.#latest;
    this.#latest = { headers, cert, key, staleAt };
    this.#fetching = undefined;
    if (previous !== undefined && previous.cert !== cert) this.onNewCertificate?.();
    return this.#latest;
  }
}

async function prove({ cluster, user, clientNode }: Access, signal: AbortSignal): Promise<Proof> {
  if (cluster.server.startsWith("http:") && cluster["insecure-skip-tls-verify"] !== true) return {};

  const certificate = {
    cert: await readPem(user["client-certificate-data"], user["client-certificate"]),
    key: await readPem(user["client-key-data"], user["client-key"]),
  };
  if (user.tokenFile)
    return { ...certificate, authorization: bearer(await readFile(user.tokenFile, "utf8")) };
  if (user.token) return { ...certificate, authorization: bearer(user.token) };
  if (user.username) {
    const encoded = Buffer.from(`${user.username}:${user.password ?? ""}`).toString("base64");
    return { ...certificate, authorization: `Basic ${encoded}` };
  }
  if (user.exec && !certificate.cert) {
    const status = await runExecPlugin(user.exec, cluster, signal);
    const expiry = Date.parse(status.expirationTimestamp ?? "") || Infinity;
    return {
      cert: status.clientCertificateData,
      key: status.clientKeyData,
      authorization: status.token && bearer(status.token),
      staleAt: Math.max(expiry - expiryMargin, Date.now() + shortestInterval),
    };
  }
  if (clientNode && !user.exec) return askClientNode(clientNode);
  if (user["auth-provider"]) return { ...(await askClientNode(await authProvider(user))), ...certificate };
  return certificate;
}

function bearer(token: string): string {
  const trimmed = String(token).trim();
  if (/^[\x20-\x7e]+$/.test(trimmed)) return `Bearer ${trimmed}`;
  throw new Error("The token is empty, or holds characters that a header cannot carry.");
}

async function askClientNode(kubeConfig: ClientNodeKubeConfig): Promise<Proof> {
  const options: { headers: Record<string, string>; cert?: Buffer | string; key?: Buffer | string } = {
    headers: {},
  };
  await kubeConfig.applyToHTTPSOptions(options);
  const authorization = options.headers.Authorization ?? options.headers.authorization;
  return {
    authorization: authorization?.trim(),
    cert: options.cert?.toString(),
    key: options.key?.toString(),
  };
}

/** Providers keep refreshed tokens in their KubeConfig, so each user keeps one. */
const providers = new WeakMap<UserEntry, ClientNodeKubeConfig>();

async function authProvider(user: UserEntry): Promise<ClientNodeKubeConfig> {
  const known = providers.get(user);
  if (known) return known;
  // Imported only here, since it takes longer and more memory to load than all of crdkit.
  const { KubeConfig } = await import("@kubernetes/client-node");
  const kubeConfig = new KubeConfig();
  kubeConfig.loadFromClusterAndUser(
    { name: "unused", server: "https://unused.invalid", skipTLSVerify: false },
    { name: "user", authProvider: user["auth-provider"] },
  );
  providers.set(user, kubeConfig);
  return kubeConfig;
}

function impersonation(user: UserEntry): OutgoingHttpHeaders {
  const headers: OutgoingHttpHeaders = {};
  if (user.as) headers["impersonate-user"] = user.as;
  if (user["as-uid"]) headers["impersonate-uid"] = user["as-uid"];
  if (user["as-groups"]?.length) headers["impersonate-group"] = [...user["as-groups"]];
  for (const [key, values] of Object.entries(user["as-user-extra"] ?? {})) {
    headers[`impersonate-extra-${encodeURIComponent(key).toLowerCase()}`] = [...values];
  }
  return headers;
}
