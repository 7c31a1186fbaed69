import { execFileSync } from "node:child_process";
import { createHash } from "node:crypto";
import { mkdirSync, readdirSync, readFileSync, realpathSync, renameSync } from "node:fs";
import { createServer } from "node:http";
import { join } from "node:path";
import { beforeEach, describe, expect, it, vi } from "vitest";
import { ControlPlaneUnavailableError, findBinaries } from "../../src/testing/control-plane/binaries.js";
import { httpProxy, listen, proxiedHost, scratch } from "../client/loopback.js";

/** A folder of scripts that only report a version. */
function programs(version: string, folder = ".") {
  const { directory, write } = scratch();
  mkdirSync(join(directory, folder), { recursive: true });
  for (const name of ["etcd", "kube-apiserver"])
    write(join(folder, name), `#!/bin/sh\necho Kubernetes v${version}`, 0o700);
  return directory;
}

/** An environment with an empty cache and PATH, whose envtest releases are on a loopback server. */
async function machine({ corrupt = false } = {}) {
  const archive = execFileSync("tar", [
    "-cz",
    "-C",
    programs("1.34.10", "controller-tools/envtest"),
    "controller-tools",
  ]);
  const hash = createHash("sha512").update(archive).digest("hex");
  const platform = `${process.platform}-${process.arch.replace("x64", "amd64")}`;
  const downloads: string[] = [];
  const { port } = await listen(
    createServer(({ url, headers }, response) => {
      const release = (tag: string) =>
        `  ${tag}:\n    envtest-${tag}-${platform}.tar.gz:\n      hash: ${hash}\n      selfLink: http://${headers.host}/${tag}\n`;
      const tags = ["v1.34.9", "v1.34.10", "v1.34.11-alpha.1", "v1.35.0"];
      if (url === "/index") return response.end(`releases:\n${tags.map(release).join("")}`);
      downloads.push(url!);
      response.end(corrupt ? archive.subarray(1) : archive);
    }),
  );
  const cache = scratch().directory;
  const env = {
    CRDKIT_CACHE_DIR: cache,
    CRDKIT_ENVTEST_INDEX: `http://127.0.0.1:${port}/index`,
    PATH: cache,
  };
  return { env, cache, downloads };
}

/** A folder with an installer that runs `script`, with the prefix in $prefix and its own folder in $here. */
function installer(name: string, script: string) {
  const { directory, write } = scratch();
  const header = `#!/bin/sh\nPATH='${process.env.PATH}'; here=\${0%/*}; prefix=$8; echo "$@" >> "$here/calls"`;
  write(name, `${header}\n${script}\n`, 0o700);
  return directory;
}

describe("the control plane's programs", () => {
  // Progress lines about pretend installs would mislead whoever reads the test run.
  beforeEach(() => {
    const write = vi.spyOn(process.stderr, "write").mockReturnValue(true);
    return () => write.mockRestore();
  });

  it("come from KUBEBUILDER_ASSETS before PATH, unless another version is asked for", async () => {
    const env = {
      ...(await machine()).env,
      KUBEBUILDER_ASSETS: programs("1.31.0"),
      PATH: programs("1.30.3"),
    };
    expect((await findBinaries({}, env)).version).toBe("1.31.0");
    expect((await findBinaries({}, { ...env, CRDKIT_KUBERNETES_VERSION: "1.30" })).version).toBe("1.30.3");
    expect(
      (await findBinaries({ version: "v1.31.0" }, { ...env, CRDKIT_KUBERNETES_VERSION: "1.30" })).version,
    ).toBe("1.31.0");
  });

  it("are installed from conda-forge once", async () => {
    const PATH = installer("mamba", `mkdir -p "$prefix"; cp -R '${programs("1.34.3")}' "$prefix/bin"`);
    const env = { ...(await machine()).env, PATH };
    expect(await findBinaries({}, env)).toEqual(await findBinaries({}, env));
    expect(readFileSync(join(PATH, "calls"), "utf8")).toMatch(
      /^create .* --channel conda-forge --prefix \S+ kubernetes-server=1\.34 etcd\n$/,
    );
  });

  it("come from the newest envtest release of that version if conda fails, once", async () => {
    const { env, downloads } = await machine();
    const failing = { ...env, PATH: installer("conda", "exit 1") };
    expect((await findBinaries({}, failing)).version).toBe("1.34.10");
    await findBinaries({}, failing);
    expect(downloads).toEqual(["/v1.34.10"]);
  });

  it("are downloaded through a proxy", async () => {
    const [{ env }, proxy] = [await machine(), await httpProxy()];
    const CRDKIT_ENVTEST_INDEX = env.CRDKIT_ENVTEST_INDEX.replace("127.0.0.1", proxiedHost);
    await findBinaries({}, { ...env, CRDKIT_ENVTEST_INDEX, HTTP_PROXY: proxy.url });
    expect(proxy.used).toEqual(["GET", "GET"]);
  });

  it.each(["envtest", "PATH"])("take etcd from %s where conda-forge has none, as on Arm", async (source) => {
    const server = programs("1.34.3");
    renameSync(join(server, "etcd"), join(server, "kube-controller-manager"));
    const script = `case "$*" in *etcd) exit 1; esac; mkdir -p "$prefix"; cp -R '${server}' "$prefix/bin"`;
    const PATH = installer("micromamba", script);
    if (source === "PATH") renameSync(join(programs("3.5.0"), "etcd"), join(PATH, "etcd"));
    const { env, downloads } = await machine();
    const find = () => findBinaries({ garbageCollection: true }, { ...env, PATH });
    const found = await find();
    expect(found).toMatchObject({
      version: "1.34.3",
      controllerManager: expect.stringContaining("kubernetes-server-1.34"),
      etcd: expect.stringContaining(source === "PATH" ? PATH : "envtest"),
    });
    expect(await find()).toEqual(found);
    expect(readFileSync(join(PATH, "calls"), "utf8").trim().split("\n")).toHaveLength(2);
    expect(downloads).toHaveLength(source === "PATH" ? 0 : 1);
  });

  it("are installed whole, and kept once, when several install at the same time", async () => {
    const { env, cache } = await machine();
    const found = await Promise.all([1, 2, 3].map(() => findBinaries({}, env)));
    expect(new Set(found.map(({ etcd }) => realpathSync(etcd))).size).toBe(1);
    expect(readdirSync(cache)).toHaveLength(2);
  });

  it("are not unpacked if the checksum is wrong", async () => {
    const { env, cache } = await machine({ corrupt: true });
    await expect(findBinaries({}, env)).rejects.toThrow("does not have the SHA-512 checksum");
    expect(readdirSync(cache)).toEqual([]);
  });

  it("are explained, source by source, when they cannot be had", async () => {
    const env = { ...(await machine()).env, PATH: installer("micromamba", "echo no such package; exit 1") };
    const error = await findBinaries({ version: "1.3" }, env).catch((error) => error);
    expect(error).toBeInstanceOf(ControlPlaneUnavailableError);
    expect(error.message).toMatch(
      /PATH: no kube-apiserver.*no such package.*no release of 1\.3 .*To get one/s,
    );
  });

  it("have a version that is only ever a version", async () => {
    await expect(findBinaries({ version: "../1.34" }, (await machine()).env)).rejects.toThrow(
      "not a Kubernetes version",
    );
  });
});
