import { mkdirSync } from "node:fs";
import { delimiter, join } from "node:path";
import { inspect } from "node:util";
import { afterEach, describe, expect, it, vi } from "vitest";
import { inClusterAccess, loadAccess } from "../../src/client/config/kubeconfig.js";
import { kubeConfigOf, scratch } from "./loopback.js";

afterEach(() => void vi.unstubAllEnvs());

const at = (port: number) => ({ server: `https://127.0.0.1:${port}` });

describe("finding the cluster", () => {
  it("merges the files of KUBECONFIG as kubectl does: missing ones are skipped, and the first wins", async () => {
    const [one, two] = [scratch(), scratch()];
    const first = one.write(
      "config",
      "current-context: a\nclusters: [{name: a, cluster: {server: 'https://127.0.0.1:1'}}]",
    );
    const second = two.write("config", {
      ...kubeConfigOf(at(2), { tokenFile: "token" }),
      "current-context": "b",
    });
    vi.stubEnv(
      "KUBECONFIG",
      [join(one.directory, "absent"), one.write("empty", ""), first, second].join(delimiter),
    );
    const user = { tokenFile: join(two.directory, "token") };
    expect(await loadAccess()).toEqual({ cluster: at(1), user, namespace: "default" });
  });

  it("falls back on ~/.kube/config, and says what to do if there is none", async () => {
    const { directory, write } = scratch();
    vi.stubEnv("KUBECONFIG", "").stubEnv("HOME", directory).stubEnv("KUBERNETES_SERVICE_HOST", "");
    await expect(loadAccess()).rejects.toThrow("Set KUBECONFIG");
    mkdirSync(join(directory, ".kube"));
    write(".kube/config", kubeConfigOf(at(1)));
    expect((await loadAccess()).cluster).toEqual(at(1));
  });

  it("never falls back from a mistyped KUBECONFIG", async () => {
    const missing = join(scratch().directory, "typo");
    vi.stubEnv("KUBECONFIG", missing).stubEnv("KUBERNETES_SERVICE_HOST", "127.0.0.1");
    await expect(loadAccess()).rejects.toThrow(`there is no ${missing}`);
  });

  it("uses a pod's service account", async () => {
    const { directory, write } = scratch();
    vi.stubEnv("KUBERNETES_SERVICE_HOST", "::1").stubEnv("KUBERNETES_SERVICE_PORT", "6443");
    await expect(inClusterAccess(directory)).rejects.toThrow("automountServiceAccountToken");
    const tokenFile = write("token", "abc");
    write("namespace", "mine\n");
    expect(await inClusterAccess(directory)).toEqual({
      cluster: { server: "https://[::1]:6443", "certificate-authority": join(directory, "ca.crt") },
      user: { tokenFile },
      namespace: "mine",
    });
  });

  it("reads a file with a byte order mark and CRLF", async () => {
    const text = `\uFEFF${JSON.stringify(kubeConfigOf(at(1)), null, 1).replaceAll("\n", "\r\n")}`;
    expect((await loadAccess(scratch().write("config", text))).cluster).toEqual(at(1));
  });

  it.each([
    ["users:\n- user:\n    token: hunter2\n   name: a", /config:4: not a kubeconfig/],
    ["hunter2", /config: not a kubeconfig/],
    ["password: *hunter2", /config:1: not a kubeconfig: unidentified alias$/],
    ["password: !hunter2", /config:1: not a kubeconfig: unknown scalar tag$/],
    ["password: !hunter2!x", /config:1: not a kubeconfig/],
    ["password: !hunter2^", /config:1: not a kubeconfig/],
    ["", /no current-context/],
    [{ ...kubeConfigOf(at(1)), users: [] }, /the user "a" is used but is not among the users/],
    [kubeConfigOf({}), /the cluster "a" needs a server/],
  ])("explains a broken kubeconfig without quoting it (%#)", async (content, message) => {
    const error = await loadAccess(scratch().write("config", content)).catch((error) => error);
    expect(error.message).toMatch(message);
    expect(inspect(error)).not.toContain("hunter2");
  });
});
