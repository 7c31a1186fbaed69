/** The part of @kubernetes/client-node's `KubeConfig` that crdkit uses. Versions 1 and 2 both fit. */
export interface ClientNodeKubeConfig {
  exportConfig(): string;
  applyToHTTPSOptions(options: object): Promise<void>;
}

/** The path of a kubeconfig file, or a `KubeConfig` from @kubernetes/client-node. */
export type KubeConfigSource = string | ClientNodeKubeConfig;

/** A cluster as a kubeconfig describes it. */
export interface ClusterEntry {
  readonly server: string;
  readonly "certificate-authority"?: string;
  readonly "certificate-authority-data"?: string;
  readonly "insecure-skip-tls-verify"?: boolean;
  readonly "tls-server-name"?: string;
  readonly "proxy-url"?: string;
  readonly extensions?: readonly { readonly name: string; readonly extension: unknown }[];
}

export interface ExecEntry {
  readonly command: string;
  readonly apiVersion?: string;
  readonly args?: readonly string[] | null;
  readonly env?: readonly { readonly name: string; readonly value: string }[] | null;
  readonly installHint?: string;
  readonly interactiveMode?: string;
  readonly provideClusterInfo?: boolean;
}

export interface AuthProviderEntry {
  readonly name?: string;
  readonly config?: Readonly<Record<string, string | undefined>> | null;
}

/** In PEM. */
export interface ClientCertificate {
  readonly cert?: string | undefined;
  readonly key?: string | undefined;
}

/** Where a user is defined. */
export interface UserOrigin {
  readonly file: string;
  readonly name: string;
}

/** A user as a kubeconfig describes it. */
export interface UserEntry {
  readonly token?: string;
  readonly tokenFile?: string;
  readonly username?: string;
  readonly password?: string;
  readonly "client-certificate"?: string;
  readonly "client-certificate-data"?: string;
  readonly "client-key"?: string;
  readonly "client-key-data"?: string;
  readonly exec?: ExecEntry;
  readonly "auth-provider"?: AuthProviderEntry;
  readonly as?: string;
  readonly "as-uid"?: string;
  readonly "as-groups"?: readonly string[];
  readonly "as-user-extra"?: Readonly<Record<string, readonly string[]>>;
}

/** Where the API server is and who we are to it: the current context, with absolute file paths. */
export interface Access {
  readonly cluster: ClusterEntry;
  readonly user: UserEntry;
  readonly namespace: string;
  /** For an auth provider, which keeps its tokens there. */
  readonly userOrigin?: UserOrigin;
  /** The caller's own `KubeConfig`, which may have authenticators of its own. */
  readonly clientNode?: ClientNodeKubeConfig;
}
