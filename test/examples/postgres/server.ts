import { execFile } from "node:child_process";
import { randomBytes } from "node:crypto";
import { chmod, chown, readFile, writeFile } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { promisify } from "node:util";
import { Client, type ClientConfig } from "pg";
import { installFromConda } from "../../../src/testing/install/conda.js";
import { freePorts } from "../../../src/testing/ports.js";
import { startTethered, tetheredDirectory } from "../../../src/testing/tether.js";
import { waitUntil } from "../../../src/testing/wait.js";

const run = promisify(execFile);
// PostgreSQL refuses to run as root, so root runs it as `nobody`.
const isRoot = process.getuid?.() === 0;
const nobody = 65534;
const unprivileged = isRoot ? ["setpriv", `--reuid=${nobody}`, `--regid=${nobody}`, "--clear-groups"] : [];

/** The folder of PostgreSQL's programs. Undefined if they cannot be had, which in CI is an error. */
export const postgresPrograms = await install().catch((error) => {
  if (process.env.CI === "true") throw error;
  console.warn(`LEFT OUT: the tests that need PostgreSQL. ${error}`);
  return undefined;
});

/** Starts a PostgreSQL server on loopback. It asks everyone for a password, and logs every statement. */
export async function startPostgres() {
  const folder = await tetheredDirectory(join(tmpdir(), "crdkit-postgres-"));
  const [data, passwordFile, log] = ["data", "password", "log"].map((name) => join(folder.path, name));
  const password = randomBytes(16).toString("hex");
  await writeFile(passwordFile, password, { mode: 0o600 });
  if (isRoot) for (const path of [folder.path, passwordFile]) await chown(path, nobody, nobody);
  const command = (program: string) => [...unprivileged, join(postgresPrograms!, program)];
  const env = { PATH: process.env.PATH, TZ: "GMT" };

  const [initdb, ...prefix] = command("initdb");
  const flags = ["-U", "admin", "--pwfile", passwordFile, "-A", "scram-sha-256", "-E", "UTF8", "--no-locale"];
  await run(initdb, [...prefix, ...flags, "--no-sync", data], { env, cwd: folder.path });

  const [port] = await freePorts(1);
  const settings = Object.entries({
    listen_addresses: "127.0.0.1",
    port,
    unix_socket_directories: "",
    fsync: "off",
    log_statement: "all",
    // Its files are then in the folder, and go with it.
    dynamic_shared_memory_type: "mmap",
  }).map(([name, value]) => `--${name}=${value}`);
  const server = startTethered([...command("postgres"), "-D", data, ...settings], log, env);

  async function queryAs(login: ClientConfig, text: string, values?: unknown[]): Promise<any[]> {
    const client = new Client({ host: "127.0.0.1", port, database: "postgres", ssl: false, ...login });
    client.on("error", () => {});
    try {
      await client.connect();
      return (await client.query(text, values)).rows;
    } finally {
      await client.end();
    }
  }
  // The test's own statements stay out of the log, which is searched for passwords.
  const admin = { user: "admin", password, options: "-c log_statement=none" };
  const query = (text: string, values?: unknown[]) => queryAs(admin, text, values);
  await waitUntil(
    () => query("SELECT 1").then(Boolean, () => false),
    () => `PostgreSQL does not answer:\n${server.output()}`,
  );
  return {
    port,
    query,
    queryAs,
    log: () => readFile(log, "utf8"),
    async stop() {
      // Unlike a kill, this lets it give its shared memory back.
      if (server.running) process.kill(server.pid!, "SIGQUIT");
      await server.exited();
      await folder.remove();
    },
  };
}

export type Postgres = Awaited<ReturnType<typeof startPostgres>>;

/** The programs cannot be moved, and `nobody` cannot reach root's cache. So root installs them for this run only. */
async function install(): Promise<string> {
  const packages = ["postgresql=18"];
  if (!isRoot) return installFromConda("postgresql-18", packages);
  const { path } = await tetheredDirectory(join(tmpdir(), "crdkit-postgresql-"));
  const programs = await installFromConda("postgresql-18", packages, {
    ...process.env,
    CRDKIT_CACHE_DIR: path,
  });
  for (const folder of [path, join(programs, "../..")]) await chmod(folder, 0o755);
  return programs;
}
