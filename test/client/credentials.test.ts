import { execFile } from "node:child_process";
import { lstatSync, readdirSync, readFileSync, rmSync, statSync, symlinkSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { inspect, promisify } from "node:util";
import { KubeConfig } from "@kubernetes/client-node";
import { load } from "js-yaml";
import { afterEach, describe, expect, it, onTestFinished, vi } from "vitest";
import { loopbackCertificate } from "../../src/base/certificate.js";
import { runExecPlugin } from "../../src/client/config/exec-plugin.js";
import { oidcIssuer } from "./issuer.js";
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

  it("stay as they were while a token file is empty or gone", async () => {
    const { write, authorization } = await as({ tokenFile: "token" });
    const file = write("token", "first");
    await authorization();
    for (const disturb of [() => write("token", ""), () => rmSync(file)]) {
      disturb();
      letTimePass(61_000);
      expect(await authorization()).toBe("Bearer first");
    }
    write("token", "second");
    letTimePass(1001);
    expect(await authorization()).toBe("Bearer second");
  });

  it("stay as they were while a certificate has been replaced and its key has not", async () => {
    const { write, ask } = await as({ "client-certificate": "crt", "client-key": "key" });
    const [first, second] = [loopbackCertificate("first"), loopbackCertificate("second")];
    write("crt", first.cert);
    write("key", first.key);
    await ask();
    write("crt", second.cert);
    letTimePass(61_000);
    expect((await ask()).certificate).toBe("first");
    write("key", second.key);
    letTimePass(1001);
    expect((await ask()).certificate).toBe("second");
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

describe("an oidc auth provider", () => {
  async function loggedIn(mode?: number) {
    const { state, user } = await oidcIssuer({ rotating: true });
    const content = { ...kubeConfigOf(await echoCluster(), user()), preferences: { colors: true } };
    const { directory, write } = scratch();
    return { state, content, directory, file: write("config", content, mode) };
  }

  it("refreshes at each expiry, once for all clients, and saves only the tokens", async () => {
    const { state, content, directory, file } = await loggedIn();
    const link = join(directory, "link");
    symlinkSync(file, link);
    const clients = [connect(link), connect(link)];
    for (const refreshes of [1, 2]) {
      const [one, two] = await Promise.all(clients.map(({ ask }) => ask()));
      expect([state.refreshes, two.authorization]).toEqual([refreshes, one.authorization]);
      Object.assign((content.users[0]!.user as any)["auth-provider"].config, {
        "id-token": one.authorization.replace("Bearer ", ""),
        "refresh-token": state.refreshToken,
      });
      expect(load(readFileSync(file, "utf8"))).toEqual(content);
      letTimePass(3600_000);
    }
    expect([statSync(file).mode & 0o777, lstatSync(link).isSymbolicLink()]).toEqual([0o600, true]);
  });

  it("saves text that kubectl would take for a number in quotes", async () => {
    const { content, file } = await loggedIn();
    const other = { name: "0X1F", user: { password: "1e_3" } };
    writeFileSync(file, JSON.stringify({ ...content, users: [...content.users, other] }));
    await connect(file).ask();
    expect(readFileSync(file, "utf8")).toMatch(/name: '0X1F'\s+user:\s+password: '1e_3'/);
  });

  it("leaves a file alone while kubectl has it locked", async () => {
    const warn = vi.spyOn(process, "emitWarning").mockImplementation(() => {});
    onTestFinished(() => warn.mockRestore());
    const { state, content, directory, file } = await loggedIn();
    const { ask } = connect(file);
    writeFileSync(`${file}.lock`, "");
    await ask();
    expect(readFileSync(file, "utf8")).toBe(JSON.stringify(content));
    expect(warn.mock.calls).toEqual([[expect.stringContaining(`delete ${file}.lock`)]]);

    rmSync(`${file}.lock`);
    letTimePass(3600_000);
    await ask();
    expect(readFileSync(file, "utf8")).toContain(state.refreshToken);
    expect(readdirSync(directory)).toEqual(["config"]);
  });

  it.each(["a read-only file", "a KubeConfig"])("keeps its new tokens in memory, for %s", async (source) => {
    const warn = vi.spyOn(process, "emitWarning").mockImplementation(() => {});
    onTestFinished(() => warn.mockRestore());
    const { state, content, file } = await loggedIn(0o400);
    const kubeConfig = new KubeConfig();
    kubeConfig.loadFromFile(file);
    const { ask } = connect(source === "a KubeConfig" ? kubeConfig : file);
    for (const refreshes of [1, 1, 2, 2, 3]) {
      await ask();
      expect(state.refreshes).toBe(refreshes);
      letTimePass(1800_000);
    }
    expect(readFileSync(file, "utf8")).toBe(JSON.stringify(content));
    expect(warn).toHaveBeenCalledTimes(source === "a KubeConfig" ? 0 : 3);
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

  it("that prints rubbish fails without repeating it, and is tried again later", async () => {
    const { authorization } = await plugin(["hunter2", { token: "good" }]);
    const error = await authorization().catch((error) => error);
    expect(error.message).toContain("did not print an ExecCredential");
    expect(inspect(error)).not.toContain("hunter2");
    await expect.poll(authorization).toBe("Bearer good");
  });

  function stderr() {
    const write = vi.spyOn(process.stderr, "write").mockReturnValue(true);
    onTestFinished(() => write.mockRestore());
    return () => write.mock.calls.map(([chunk]) => String(chunk)).join("");
  }
  const sh = (script: string) => ({ exec: { command: "sh", args: ["-c", script] } });
  const printToken = `echo '{"status":{"token":"one"}}'`;

  it("shows its prompt while it waits, with or without a terminal", async () => {
    const shown = stderr();
    const done = join(scratch().directory, "done");
    const { authorization } = await as(
      sh(`echo enter the code 1234 >&2; until [ -e '${done}' ]; do sleep 0.05; done; ${printToken}`),
    );
    const asking = authorization();
    await expect.poll(shown).toContain("enter the code 1234");
    writeFileSync(done, "");
    expect(await asking).toBe("Bearer one");
  });

  it("is given up after five minutes", async () => {
    const shown = stderr();
    const { ask } = await as(sh("echo waiting >&2; exec sleep 600"));
    const timers = vi.spyOn(globalThis, "setTimeout");
    onTestFinished(() => timers.mockRestore());
    const asking = ask();
    await expect.poll(shown).toContain("waiting");
    timers.mock.calls.find(([, delay]) => delay === 5 * 60_000)![0]();
    await expect(asking).rejects.toThrow("failed: no answer within 300 s");
  });

  it("is given up without a crash, however early the client closes", async () => {
    const closed = new Error("closed");
    const sleeper = { command: "sleep", args: ["600"] };
    const cluster = { server: "https://127.0.0.1:1" };
    await expect(runExecPlugin(sleeper, cluster, AbortSignal.abort(closed))).rejects.toBe(closed);
    for (const later of [queueMicrotask, process.nextTick, setImmediate]) {
      const closing = new AbortController();
      const running = runExecPlugin(sleeper, cluster, closing.signal);
      later(() => closing.abort(closed));
      await expect(running).rejects.toBe(closed);
    }
  });

  it("has a long error repeated from its first line", async () => {
    stderr();
    const { ask } = await as(sh("echo the cause >&2; seq 2000 >&2; exit 1"));
    await expect(ask()).rejects.toThrow(/failed \(1\): the cause\n1\n.*\n2000$/s);
  });

  it("is not waited for beyond its exit, if a browser of its own lives on", async () => {
    const { directory } = scratch();
    const browser = `(while [ -d '${directory}' ]; do sleep 0.05; done) >/dev/null &`;
    expect(await (await as(sh(`${browser} ${printToken}`))).authorization()).toBe("Bearer one");
  });

  it("that is a .cmd file is found and given to cmd.exe, on Windows", async () => {
    const { directory, write } = scratch();
    write("login.cmd", "");
    const comspec = write("cmd", `#!/bin/sh\necho "$@" >&2; ${printToken}`, 0o700);
    const script = `
      await import("./src/client/config/text.ts");
      Object.defineProperty(process, "platform", { value: "win32" });
      const { runExecPlugin } = await import("./src/client/config/exec-plugin.ts");
      const plugin = { command: "login", args: ["a&b"] };
      console.log((await runExecPlugin(plugin, {}, new AbortController().signal)).token);`;
    const { stdout, stderr } = await promisify(execFile)(
      process.execPath,
      ["--import", "tsx", "--input-type=module", "--eval", script],
      { env: { PATH: directory, PATHEXT: ".cmd", comspec } },
    );
    expect([stdout, stderr]).toEqual([
      "one\n",
      expect.stringContaining(`/c ""${directory}/login.cmd" "a&b""`),
    ]);
  });
});
