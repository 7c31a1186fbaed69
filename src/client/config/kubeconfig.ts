import { existsSync } from "node:fs";
import { readFile } from "node:fs/promises";
import { homedir } from "node:os";
import { delimiter, dirname, join, resolve } from "node:path";
import { isList, isRecord } from "../../base/json.js";
import type { Access, ClusterEntry, KubeConfigSource } from "./access.js";

type Entry = Readonly<Record<string, unknown>>;

interface Document {
  /** What to call it in errors. */
  readonly origin: string;
  /** What its relative paths start from. */
  readonly directory: string;
  readonly content: Entry;
}

const serviceAccountDirectory = "/var/run/secrets/kubernetes.io/serviceaccount";
const pathKeys = ["certificate-authority", "client-certificate", "client-key", "tokenFile"];

/** Without a source, looks where kubectl does: KUBECONFIG, then ~/.kube/config, then the pod's service account. */
export async function loadAccess(source?: KubeConfigSource): Promise<Access> {
  if (typeof source === "object") {
    const content = JSON.parse(source.exportConfig()) as Entry;
    return { ...currentContext([{ origin: "KubeConfig", directory: ".", content }]), clientNode: source };
  }
  if (source !== undefined) return currentContext([await readDocument(source)]);

  const candidates = process.env.KUBECONFIG?.split(delimiter).filter(Boolean) ?? [];
  const listed = candidates.length > 0;
  if (!listed) candidates.push(join(homedir(), ".kube", "config"));
  const files = candidates.filter((file) => existsSync(file));
  if (files.length > 0) return currentContext(await Promise.all(files.map(readDocument)));
  // A mistyped KUBECONFIG must not lead to some other cluster.
  if (!listed && process.env.KUBERNETES_SERVICE_HOST) return inClusterAccess(serviceAccountDirectory);
  throw new Error(
    `No cluster to talk to: there is no ${candidates.join(" or ")}. Set KUBECONFIG to a kubeconfig file, pass the kubeConfig option, or run in a pod.`,
  );
}

/** A pod's own service account, whose files are in `directory`. */
export async function inClusterAccess(directory: string): Promise<Access> {
  const { KUBERNETES_SERVICE_HOST: host = "", KUBERNETES_SERVICE_PORT: port = "443" } = process.env;
  const tokenFile = join(directory, "token");
  if (!existsSync(tokenFile)) {
    throw new Error(`This pod has no ${tokenFile}. Set automountServiceAccountToken to true.`);
  }
  const namespace = await readFile(join(directory, "namespace"), "utf8").catch(() => "default");
  const server = `https://${host.includes(":") ? `[${host}]` : host}:${port}`;
  return {
    cluster: { server, "certificate-authority": join(directory, "ca.crt") },
    user: { tokenFile },
    namespace: namespace.trim(),
  };
}

async function readDocument(file: string): Promise<Document> {
  const text = await readFile(file, "utf8").catch((error: Error) => {
    throw new Error(`Cannot read the kubeconfig ${file}: ${error.message}`);
  });
  const { loadAll, YAMLException } = await import("js-yaml");
  let content: unknown;
  let problem = "expected a mapping with clusters, users and contexts";
  let line = "";
  try {
    content = loadAll(text, { json: true })[0] ?? {};
  } catch (error) {
    if (!(error instanceof YAMLException)) throw error;
    // Its own message shows the lines nearby, which hold credentials.
    problem = error.reason;
    line = error.mark ? `:${error.mark.line + 1}` : "";
  }
  if (!isRecord(content)) throw new Error(`${file}${line}: not a kubeconfig: ${problem}`);
  return { origin: file, directory: dirname(file), content };
}

/** Of several files, the first to set the current context, or to define a name, wins. */
function currentContext(documents: readonly Document[]): Access {
  const origin = documents.map((document) => document.origin).join(", ");

  function find(section: "context" | "cluster" | "user", name: unknown): Entry {
    for (const { content, directory } of documents) {
      const entries = content[`${section}s`];
      const named = isList(entries) && entries.filter(isRecord).find((entry) => entry.name === name);
      if (named) return withAbsolutePaths(isRecord(named[section]) ? named[section] : {}, directory);
    }
    throw new Error(
      `${origin}: the ${section} ${JSON.stringify(name)} is used but is not among the ${section}s.`,
    );
  }

  const current = documents.map(({ content }) => content["current-context"]).find(Boolean);
  if (!current)
    throw new Error(`${origin}: no current-context. Choose one with "kubectl config use-context".`);
  const context = find("context", current);
  const cluster = find("cluster", context.cluster);
  if (
    typeof cluster.server !== "string" ||
    !/^https?:\/\//.test(cluster.server) ||
    !URL.canParse(cluster.server)
  ) {
    throw new Error(
      `${origin}: the cluster ${JSON.stringify(context.cluster)} needs a server such as https://host:6443.`,
    );
  }
  return {
    cluster: cluster as Entry & ClusterEntry,
    user: context.user ? find("user", context.user) : {},
    namespace: (typeof context.namespace === "string" && context.namespace) || "default",
  };
}

function withAbsolutePaths(entry: Entry, directory: string): Entry {
  const result = { ...entry };
  for (const key of pathKeys) {
    const path = entry[key];
    if (typeof path === "string" && path !== "") result[key] = resolve(directory, path);
  }
  // A bare command name is looked up on PATH instead.
  if (isRecord(entry.exec) && typeof entry.exec.command === "string" && /[/\\]/.test(entry.exec.command)) {
    result.exec = { ...entry.exec, command: resolve(directory, entry.exec.command) };
  }
  return result;
}

/** Certificates and keys come inline, in base64, or as the path of a file. */
export async function readPem(
  data: string | undefined,
  file: string | undefined,
): Promise<string | undefined> {
  if (data) return Buffer.from(data, "base64").toString();
  return file ? readFile(file, "utf8") : undefined;
}
