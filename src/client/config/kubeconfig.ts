import { existsSync } from "node:fs";
import { readFile } from "node:fs/promises";
import { homedir } from "node:os";
import { delimiter, dirname, join, resolve } from "node:path";
import { isList, isRecord } from "../../base/json.js";
import type { Access, ClusterEntry, KubeConfigSource, UserEntry } from "./access.js";
import { parseYaml, readText } from "./text.js";

type Entry = Readonly<Record<string, unknown>>;

type Section = "context" | "cluster" | "user";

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
    const { cluster, user, namespace } = currentContext([{ origin: "KubeConfig", directory: ".", content }]);
    return { cluster, user, namespace, clientNode: source };
  }
  if (source !== undefined) return currentContext([await readDocument(source)]);

  const candidates = process.env.KUBECONFIG?.split(delimiter).filter(Boolean) ?? [];
  const listed = candidates.length > 0;
  if (!listed) candidates.push(join(homeFolder(), ".kube", "config"));
  const files = candidates.filter((file) => existsSync(file));
  const documents = await Promise.all(files.map(readDocument));
  // A mistyped KUBECONFIG must not lead to some other cluster.
  if (!listed && !currentContextName(documents) && process.env.KUBERNETES_SERVICE_HOST)
    return inClusterAccess(serviceAccountDirectory);
  if (documents.length > 0) return currentContext(documents);
  throw new Error(
    `No cluster to talk to: there is no ${candidates.join(" or ")}. Set KUBECONFIG to a kubeconfig file, pass the kubeConfig option, or run in a pod.`,
  );
}

/** A container may run as a user who has neither HOME nor an entry in /etc/passwd. */
function homeFolder(): string {
  try {
    return homedir();
  } catch {
    return "/";
  }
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

export async function readDocument(file: string): Promise<Document> {
  const text = await readText(file, "kubeconfig");
  const { value = {}, problem, line } = await parseYaml(text);
  if (problem === undefined && isRecord(value))
    return { origin: file, directory: dirname(file), content: value };
  const reason = problem ?? "expected a mapping with clusters, users and contexts";
  throw new Error(`${file}${line ? `:${line}` : ""}: not a kubeconfig: ${reason}`);
}

/** The context, cluster or user of this name in one file. */
export function entryNamed(content: Entry, section: Section, name: unknown): Entry | undefined {
  const entries = content[`${section}s`];
  const named = isList(entries) && entries.filter(isRecord).find((entry) => entry.name === name);
  if (!named) return undefined;
  return isRecord(named[section]) ? named[section] : {};
}

function currentContextName(documents: readonly Document[]): unknown {
  return documents.map(({ content }) => content["current-context"]).find(Boolean);
}

/** Of several files, the first to set the current context, or to define a name, wins. */
function currentContext(documents: readonly Document[]): Access {
  const origin = documents.map((document) => document.origin).join(", ");
  const refusal = (section: Section, name: unknown, problem: string): Error =>
    new Error(`${origin}: the ${section} ${JSON.stringify(name)} ${problem}.`);
  const defining = (section: Section, name: unknown): Document | undefined =>
    documents.find(({ content }) => entryNamed(content, section, name));

  function find(section: Section, name: unknown): Entry {
    const document = defining(section, name);
    if (!document) throw refusal(section, name, `is used but is not among the ${section}s`);
    return withAbsolutePaths(entryNamed(document.content, section, name)!, document.directory);
  }

  const current = currentContextName(documents);
  if (!current)
    throw new Error(`${origin}: no current-context. Choose one with "kubectl config use-context".`);
  const context = find("context", current);
  const namespace = context.namespace ?? "";
  if (typeof namespace !== "string") throw refusal("context", current, "needs its namespace in quotes");
  const cluster = withServerUrl(find("cluster", context.cluster));
  if (!cluster) throw refusal("cluster", context.cluster, "needs a server such as https://host:6443");

  const userFile = defining("user", context.user)?.origin;
  // Plain HTTP, as to `kubectl proxy`, takes no credentials, so a user that is missing does not matter.
  const isAnonymous = !context.user || (!userFile && cluster.server.startsWith("http:"));
  const user: UserEntry = isAnonymous ? {} : find("user", context.user);
  const flaw = flawOf(user);
  if (flaw) throw refusal("user", context.user, flaw);
  return {
    cluster,
    user,
    namespace: namespace || "default",
    ...(user["auth-provider"] && userFile && { userOrigin: { file: userFile, name: String(context.user) } }),
  };
}

/** Undefined unless the server is a URL or, as kubectl also allows, a bare `host:port` that stands for plain HTTP. */
function withServerUrl(cluster: Entry): ClusterEntry | undefined {
  if (typeof cluster.server !== "string") return undefined;
  const server = cluster.server.replace(/^https?(?=:\/\/)/i, (scheme) => scheme.toLowerCase());
  if (/^https?:\/\//.test(server)) return URL.canParse(server) ? { ...cluster, server } : undefined;
  if (!/^[^/]+\/?$/.test(server) || !URL.canParse(`http://${server}`)) return undefined;
  // Whoever wrote this may have meant HTTPS, so it is no consent to sending credentials in the clear.
  return { ...cluster, server: `http://${server}`, "insecure-skip-tls-verify": false };
}

function flawOf(user: UserEntry): string | undefined {
  const extra = Object.keys(user["as-user-extra"] ?? {});
  if (!user.as && (user["as-uid"] || user["as-groups"]?.length || extra.length > 0))
    return 'needs "as", the name to impersonate, beside as-uid, as-groups or as-user-extra';
  if (user.exec && !user.exec.command) return "needs a command for its exec plugin";
  return undefined;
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
