import { readFileSync } from "node:fs";
import { join } from "node:path";
import { inspect } from "node:util";
import { KubeConfig } from "@kubernetes/client-node";
import { afterEach, describe, expect, it, vi } from "vitest";
import { loopbackCertificate } from "../../src/base/certificate.js";
import { connect, echoCluster, kubeConfigOf, scratch } from "./loopback.js";

afterEach(() => void vi.useRealTimers());

function letTimePass(milliseconds: number) {
  vi.setSystemTime(Date.now() + milliseconds);
}

async function as(user: object) {
  const { directory, write } = scratch();
  const { ask } = connect(write("config", kubeConfigOf(await echoCluster(), user)));
  return { directory, write, ask, authorization: async () => (await ask()).authorization };
}

describe("credentials", () => {
  it("may be a token, or a name and password", async () => {
    expect(await (await as({ token: "abc" })).authorization()).toBe("Bearer abc");
    expect(await (await as({ username: "a", password: "b" })).authorization()).toBe("Basic YTpi");
  });

  it("follow a rotated tokenFile within a minute", async () => {
    const { write, authorization } = await as({ tokenFile: "token" });
    write("token", "first\n");
    expect(await authorization()).toBe("Bearer first");
    write("token", "second\n");
    expect(await authorization()).toBe("Bearer first");
    letTimePass(61_000);
    expect(await authorization()).toBe("Bearer second");
  });

  it("are not sent again after a 401 if they are still the same", async () => {
    await expect((await as({ token: "bad" })).ask()).rejects.toMatchObject({ code: 401 });
  });

  it("follow a rotated client certificate, on a new connection", async () => {
    const { write, ask } = await as({ "client-certificate": "crt", "client-key": "key" });
    for (const name of ["first", "second"]) {
      const { cert, key } = loopbackCertificate(name);
      write("crt", cert);
      write("key", key);
      letTimePass(61_000);
      expect((await ask()).certificate).toBe(name);
    }
  });

  it("include impersonation", async () => {
    const { ask } = await as({
      as: "a",
      "as-uid": "1",
      "as-groups": ["b", "c"],
      "as-user-extra": { "x/y": ["z"] },
    });
    expect(await ask()).toMatchObject({
      "impersonate-user": "a",
      "impersonate-uid": "1",
      "impersonate-group": "b, c",
      "impersonate-extra-x%2fy": "z",
    });
  });

  it("come from client-node for an auth-provider", async () => {
    const tokenFile = scratch().write("token", "provided");
    const { authorization } = await as({ "auth-provider": { name: "tokenFile", config: { tokenFile } } });
    expect(await authorization()).toBe("Bearer provided");
  });

  it("come from the authenticators of the caller's own KubeConfig", async () => {
    const kubeConfig = new KubeConfig();
    kubeConfig.addAuthenticator({
      isAuthProvider: () => true,
      applyAuthentication: async (_, options: any) => void (options.headers.Authorization = "Bearer custom"),
    });
    kubeConfig.loadFromString(JSON.stringify(kubeConfigOf(await echoCluster())));
    expect((await connect(kubeConfig).ask()).authorization).toBe("Bearer custom");
  });
});

describe("an exec plugin", () => {
  /** The plugin logs each run, and prints the nth status on its nth run. */
  async function plugin(statuses: (object | string)[], exec: object = {}) {
    const apiVersion = "client.authentication.k8s.io/v1";
    const context = await as({ exec: { command: "./plugin", apiVersion, ...exec } });
    const lines = statuses.map((status) =>
      typeof status === "string" ? status : JSON.stringify({ status }),
    );
    context.write("statuses", lines.join("\n"));
    const script =
      'cd "${0%/*}"; echo "$1 $A $KUBERNETES_EXEC_INFO" >> runs; sed -n "$(($(wc -l < runs)))p" statuses';
    context.write("plugin", `#!/bin/sh\n${script}\n`, 0o700);
    const runs = () => readFileSync(join(context.directory, "runs"), "utf8").trimEnd().split("\n");
    return { ...context, runs };
  }

  it("runs once for many requests, with its arguments, environment and KUBERNETES_EXEC_INFO", async () => {
    const exec = { args: ["arg"], env: [{ name: "A", value: "env" }], provideClusterInfo: true };
    const { authorization, runs } = await plugin([{ token: "one" }], exec);
    expect(new Set(await Promise.all(Array.from({ length: 5 }, authorization)))).toEqual(
      new Set(["Bearer one"]),
    );
    letTimePass(3600_000);
    await authorization();
    expect(runs()).toEqual([
      expect.stringMatching(/^arg env \{.*"interactive":false,"cluster":\{"server":"https/),
    ]);
  });

  it("runs again when its credential expires", async () => {
    const expirationTimestamp = new Date(Date.now() + 600_000).toISOString();
    const { authorization } = await plugin([{ token: "one", expirationTimestamp }, { token: "two" }]);
    await authorization();
    letTimePass(400_000);
    expect(await authorization()).toBe("Bearer one");
    letTimePass(200_000);
    expect(await authorization()).toBe("Bearer two");
  });

  it("runs again, once, when many requests get 401, and they all succeed", async () => {
    const { authorization, runs } = await plugin([{ token: "bad" }, { token: "good" }]);
    expect(new Set(await Promise.all(Array.from({ length: 5 }, authorization)))).toEqual(
      new Set(["Bearer good"]),
    );
    expect(runs()).toHaveLength(2);
  });

  it("may give a client certificate", async () => {
    const { cert, key } = loopbackCertificate("plugged");
    const { ask } = await plugin([{ clientCertificateData: cert, clientKeyData: key }]);
    expect((await ask()).certificate).toBe("plugged");
  });

  it("that prints rubbish fails without repeating it, and is tried again later", async () => {
    const { authorization } = await plugin(["hunter2", { token: "good" }]);
    const error = await authorization().catch((error) => error);
    expect(error.message).toContain("did not print an ExecCredential");
    expect(inspect(error)).not.toContain("hunter2");
    await expect.poll(authorization).toBe("Bearer good");
  });

  it("that is missing or fails is explained", async () => {
    const missing = await as({ exec: { command: "./absent", installHint: "Install it." } });
    await expect(missing.ask()).rejects.toThrow("is not installed. Install it.");
    const failing = await as({ exec: { command: "sh", args: ["-c", "echo log in first >&2; exit 3"] } });
    await expect(failing.ask()).rejects.toThrow("The credential plugin sh failed (3): log in first");
  });
});
