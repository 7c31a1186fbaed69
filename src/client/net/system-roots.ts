import { readdir, readFile } from "node:fs/promises";
import { delimiter, join } from "node:path";
import tls from "node:tls";
import { pemCertificates } from "../../base/certificate.js";
import { toText } from "../../base/files.js";

/** Where the distributions of Linux keep their authorities. */
const bundles = [
  "/etc/ssl/certs/ca-certificates.crt",
  "/etc/pki/tls/certs/ca-bundle.crt",
  "/etc/ssl/ca-bundle.pem",
  "/etc/pki/tls/cacert.pem",
  "/etc/pki/ca-trust/extracted/pem/tls-ca-bundle.pem",
  "/etc/ssl/cert.pem",
];
const folders = ["/etc/ssl/certs", "/etc/pki/tls/certs"];

const loaded = new Map<string, Promise<string[]>>();

/** The authorities that kubectl trusts when a kubeconfig names none, and those that Node trusts. Read once. */
export function systemRoots(env: NodeJS.ProcessEnv): Promise<string[]> {
  const key = JSON.stringify([env.SSL_CERT_FILE, env.SSL_CERT_DIR, env.NODE_EXTRA_CA_CERTS]);
  if (!loaded.has(key)) loaded.set(key, load(env));
  return loaded.get(key)!;
}

async function load({
  SSL_CERT_FILE,
  SSL_CERT_DIR,
  NODE_EXTRA_CA_CERTS,
}: NodeJS.ProcessEnv): Promise<string[]> {
  const files = [
    ...(SSL_CERT_FILE ? [SSL_CERT_FILE] : bundles),
    ...(NODE_EXTRA_CA_CERTS ? [NODE_EXTRA_CA_CERTS] : []),
  ];
  for (const folder of SSL_CERT_DIR ? SSL_CERT_DIR.split(delimiter) : folders)
    for (const name of await readdir(folder).catch(() => [])) files.push(join(folder, name));

  const texts = [...tls.rootCertificates, ...keychain()];
  for (const file of files) texts.push(await readFile(file).then(toText, () => ""));
  // The sources overlap almost wholly, and each certificate is parsed for each connection.
  const certificates = pemCertificates(texts.join("\n"));
  return [...new Map(certificates.map((pem) => [pem.replace(/\s/g, ""), pem])).values()];
}

/** The stores of macOS and Windows are not files. Node can read them from 22.15 on. */
function keychain(): string[] {
  const { getCACertificates } = tls as { getCACertificates?: (type: "system") => string[] };
  return process.platform === "linux" ? [] : (getCACertificates?.("system") ?? []);
}
