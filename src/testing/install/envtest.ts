import { execFile } from "node:child_process";
import { createHash } from "node:crypto";
import { rm, writeFile } from "node:fs/promises";
import { join } from "node:path";
import { promisify } from "node:util";
import { isRecord, valueAt } from "../../base/json.js";
import { download } from "../../client/net/download.js";
import { cachePath, installOnce } from "./cache.js";

const defaultIndex =
  "https://raw.githubusercontent.com/kubernetes-sigs/controller-tools/HEAD/envtest-releases.yaml";
const indexTimeout = 20_000;
const archiveTimeout = 10 * 60_000;

/** The folder that holds envtest's etcd and kube-apiserver, once they are installed. */
export function envtestPrograms(version: string, env: NodeJS.ProcessEnv): string {
  return join(cachePath(`envtest-${version}`, env), "controller-tools", "envtest");
}

/** Installs the newest controller-tools envtest release of `version` into the user's cache, once. */
export async function installEnvtest(version: string, env: NodeJS.ProcessEnv): Promise<string> {
  await installOnce(cachePath(`envtest-${version}`, env), async (folder) => {
    const { url, sha512 } = await findRelease(version, env);
    process.stderr.write(`crdkit: downloading ${url} (first time only)\n`);
    const archive = await fetchFile(url, archiveTimeout, env);
    if (createHash("sha512").update(archive).digest("hex") !== sha512) {
      throw new Error(
        `${url} does not have the SHA-512 checksum that the index gives, so it was not unpacked`,
      );
    }
    const file = join(folder, "envtest.tar.gz");
    await writeFile(file, archive);
    await promisify(execFile)("tar", ["-xzf", file, "-C", folder]);
    await rm(file);
  });
  return envtestPrograms(version, env);
}

async function findRelease(
  version: string,
  env: NodeJS.ProcessEnv,
): Promise<{ url: string; sha512: string }> {
  const indexUrl = env.CRDKIT_ENVTEST_INDEX || defaultIndex;
  const { load } = await import("js-yaml");
  const releases = valueAt(load((await fetchFile(indexUrl, indexTimeout, env)).toString()), ["releases"]);
  const platform = `${process.platform}-${process.arch === "x64" ? "amd64" : process.arch}`;
  const newestFirst = Object.keys(isRecord(releases) ? releases : {})
    .filter((tag) => /^v[\d.]+$/.test(tag) && `${tag}.`.startsWith(`v${version}.`))
    .sort((a, b) => b.localeCompare(a, "en", { numeric: true }));
  for (const tag of newestFirst) {
    const archive = valueAt(releases, [tag, `envtest-${tag}-${platform}.tar.gz`]);
    if (isRecord(archive)) return { url: String(archive.selfLink), sha512: String(archive.hash) };
  }
  throw new Error(`${indexUrl} lists no release of ${version} for ${platform}`);
}

async function fetchFile(url: string, timeout: number, env: NodeJS.ProcessEnv): Promise<Buffer> {
  try {
    const { code, status, body } = await download(url, { timeout, env });
    if (code >= 300) throw new Error(`the server answered ${status}`);
    return body;
  } catch (error) {
    throw new Error(`cannot download ${url}: ${(error as Error).message}`, { cause: error });
  }
}
