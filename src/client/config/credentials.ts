import type { OutgoingHttpHeaders } from "node:http";
import { createSecureContext } from "node:tls";
import type {
  Access,
  ClientCertificate,
  ClientNodeKubeConfig,
  ClusterEntry,
  ExecEntry,
  UserEntry,
} from "./access.js";
import { basic, loginOf } from "../net/hosts.js";
import { readPem, readText } from "./text.js";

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
  #stored: Proof | undefined;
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
    const proof = await this.#prove().catch((error: unknown) => {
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

  /** In kubectl's order: what the kubeconfig holds or points to goes before a plugin or an auth provider. */
  async #prove(): Promise<Proof> {
    const { cluster, user, clientNode } = this.#access;
    const inUrl = loginOf(new URL(cluster.server));
    if (cluster.server.startsWith("http:") && cluster["insecure-skip-tls-verify"] !== true)
      return { authorization: inUrl };

    const stored = await this.#readStored();
    if (user.exec)
      return stored.authorization || stored.cert ? stored : askPlugin(user.exec, cluster, this.#signal);
    if (user["auth-provider"]?.name === "oidc" && !stored.authorization)
      return { ...stored, ...(await askIssuer(this.#access, this.#signal)) };

    const kubeConfig = clientNode ?? (user["auth-provider"] && (await kubeConfigOf(user)));
    const provided = kubeConfig ? await askClientNode(kubeConfig) : {};
    return { ...provided, ...stored, authorization: stored.authorization ?? provided.authorization ?? inUrl };
  }

  /** A file that is being replaced may be empty, missing or half of a pair. Meanwhile its last content serves. */
  async #readStored(): Promise<Proof> {
    const { user } = this.#access;
    try {
      return (this.#stored = await storedProof(user));
    } catch (error) {
      const last = this.#stored ?? (user.token ? await storedProof({ ...user, tokenFile: "" }) : undefined);
      if (last === undefined) throw error;
      return { ...last, staleAt: Date.now() + shortestInterval };
    }
  }
}

async function storedProof(user: UserEntry): Promise<Proof> {
  const token = user.tokenFile ? await readText(user.tokenFile, "token file") : user.token || undefined;
  if (user.tokenFile && token?.trim() === "") throw new Error(`The token file ${user.tokenFile} is empty.`);
  const login = user.username ? basic(`${user.username}:${user.password ?? ""}`) : undefined;
  return { authorization: token === undefined ? login : bearer(token), ...(await clientCertificate(user)) };
}

async function clientCertificate(user: UserEntry): Promise<ClientCertificate> {
  const cert = await readPem(
    user["client-certificate-data"],
    user["client-certificate"],
    "client certificate",
  );
  if (cert === undefined) return {};
  const key = await readPem(user["client-key-data"], user["client-key"], "client key");
  try {
    if (!cert || !key) throw new Error("one of them is empty or not set");
    createSecureContext({ cert, key });
  } catch (error) {
    const files = [
      user["client-certificate"] || "client-certificate-data",
      user["client-key"] || "client-key-data",
    ];
    throw new Error(`${files.join(" and ")} are not a certificate and its key: ${(error as Error).message}`, {
      cause: error,
    });
  }
  return { cert, key };
}

async function askPlugin(exec: ExecEntry, cluster: ClusterEntry, signal: AbortSignal): Promise<Proof> {
  const { runExecPlugin } = await import("./exec-plugin.js");
  const status = await runExecPlugin(exec, cluster, signal);
  return {
    cert: status.clientCertificateData,
    key: status.clientKeyData,
    authorization: status.token && bearer(status.token),
    staleAt: shortlyBefore(Date.parse(status.expirationTimestamp ?? "") || Infinity),
  };
}

async function askIssuer(access: Access, signal: AbortSignal): Promise<Proof> {
  const { idToken } = await import("./oidc.js");
  const { token, expiry } = await idToken(access, Date.now() + expiryMargin, signal);
  return { authorization: bearer(token), staleAt: Math.min(shortlyBefore(expiry), Date.now() + rereadAfter) };
}

function shortlyBefore(expiry: number): number {
  return Math.max(expiry - expiryMargin, Date.now() + shortestInterval);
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
  const login = options.auth && basic(options.auth);
  return {
    authorization: (options.headers.Authorization ?? options.headers.authorization ?? login)?.trim(),
    cert: options.cert?.toString(),
    key: options.key?.toString(),
  };
}

/** Auth providers keep refreshed tokens in their KubeConfig, so each user keeps one. */
const kubeConfigs = new WeakMap<UserEntry, ClientNodeKubeConfig>();

async function kubeConfigOf(user: UserEntry): Promise<ClientNodeKubeConfig> {
  const known = kubeConfigs.get(user);
  if (known) return known;
  // It takes longer and more memory to load than all of crdkit, and only its auth providers are needed.
  const { KubeConfig } = await import("@kubernetes/client-node");
  const kubeConfig = new KubeConfig();
  kubeConfig.loadFromClusterAndUser(
    { name: "unused", server: "https://unused.invalid", skipTLSVerify: false },
    { name: "user", authProvider: user["auth-provider"] },
  );
  kubeConfigs.set(user, kubeConfig);
  return kubeConfig;
}

function impersonation(user: UserEntry): OutgoingHttpHeaders {
  const headers: OutgoingHttpHeaders = {};
  if (user.as) headers["impersonate-user"] = asUtf8(user.as);
  if (user["as-uid"]) headers["impersonate-uid"] = asUtf8(user["as-uid"]);
  if (user["as-groups"]?.length) headers["impersonate-group"] = user["as-groups"].map(asUtf8);
  for (const [key, values] of Object.entries(user["as-user-extra"] ?? {})) {
    headers[`impersonate-extra-${encodeURIComponent(key).toLowerCase()}`] = values.map(asUtf8);
  }
  return headers;
}

/** Node sends one byte for each character of a header, which would make another name of "Zoë". */
function asUtf8(text: string): string {
  return Buffer.from(String(text)).toString("latin1");
}
