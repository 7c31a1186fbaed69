import { readFile } from "node:fs/promises";
import type { OutgoingHttpHeaders } from "node:http";
import type { Access, ClientNodeKubeConfig, ClusterEntry, ExecEntry, UserEntry } from "./access.js";
import { runExecPlugin } from "./exec-plugin.js";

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

/** client-node supplies the credentials that it gets right. Token files and exec plugins are not among them. */
async function prove(access: Access, signal: AbortSignal): Promise<Proof> {
  const { cluster, user } = access;
  if (cluster.server.startsWith("http:") && cluster["insecure-skip-tls-verify"] !== true) return {};

  const token = user.tokenFile ? await readFile(user.tokenFile, "utf8") : user.token || undefined;
  const needsClientNode =
    user["client-certificate-data"] || user["client-certificate"] || user.username || user["auth-provider"];
  if (user.exec && token === undefined && !needsClientNode) return askPlugin(user.exec, cluster, signal);

  // The caller's own KubeConfig would run its exec plugin even where a token or certificate takes precedence.
  const callers = user.exec ? undefined : access.clientNode;
  const kubeConfig = callers ?? (needsClientNode ? await kubeConfigOf(user) : undefined);
  const proof = kubeConfig ? await askClientNode(kubeConfig) : {};
  return token === undefined ? proof : { ...proof, authorization: bearer(token) };
}

async function askPlugin(exec: ExecEntry, cluster: ClusterEntry, signal: AbortSignal): Promise<Proof> {
  const status = await runExecPlugin(exec, cluster, signal);
  const expiry = Date.parse(status.expirationTimestamp ?? "") || Infinity;
  return {
    cert: status.clientCertificateData,
    key: status.clientKeyData,
    authorization: status.token && bearer(status.token),
    staleAt: Math.max(expiry - expiryMargin, Date.now() + shortestInterval),
  };
}

function bearer(token: string): string {
  const trimmed = String(token).trim();
  if (/^[\x20-\x7e]+$/.test(trimmed)) return `Bearer ${trimmed}`;
  throw new Error("The token is empty, or holds characters that a header cannot carry.");
}

async function askClientNode(kubeConfig: ClientNodeKubeConfig): Promise<Proof> {
  const options: { headers: Record<string, string>; auth?: string; cert?: Buffer; key?: Buffer } = {
    headers: {},
  };
  await kubeConfig.applyToHTTPSOptions(options);
  const basic = options.auth && `Basic ${Buffer.from(options.auth).toString("base64")}`;
  return {
    authorization: (options.headers.Authorization ?? options.headers.authorization ?? basic)?.trim(),
    cert: options.cert?.toString(),
    key: options.key?.toString(),
  };
}

/** Auth providers keep refreshed tokens in their KubeConfig, so each user keeps one. */
const kubeConfigs = new WeakMap<UserEntry, ClientNodeKubeConfig>();

async function kubeConfigOf(user: UserEntry): Promise<ClientNodeKubeConfig> {
  const known = kubeConfigs.get(user);
  if (known) return known;
  // It takes longer and more memory to load than all of crdkit, which a pod with a token need not pay.
  const { KubeConfig } = await import("@kubernetes/client-node");
  const kubeConfig = new KubeConfig();
  const [certData, keyData] = [user["client-certificate-data"], user["client-key-data"]];
  kubeConfig.loadFromClusterAndUser(
    { name: "unused", server: "https://unused.invalid", skipTLSVerify: false },
    {
      name: "user",
      authProvider: user["auth-provider"],
      // Inline data wins over a file, as in kubectl.
      ...(certData ? { certData } : { certFile: user["client-certificate"] ?? "" }),
      ...(keyData ? { keyData } : { keyFile: user["client-key"] ?? "" }),
      username: user.username ?? "",
      password: user.password ?? "",
    },
  );
  kubeConfigs.set(user, kubeConfig);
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
