import { execFile } from "node:child_process";
import { readdirSync, readFileSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { promisify } from "node:util";
import { Job, Namespace, PersistentVolumeClaim, Pod, Secret, Service, StatefulSet } from "crdkit/k8s";
import { startFaultProxy } from "crdkit/testing";
import { afterAll, beforeAll, describe, expect, onTestFinished, test } from "vitest";
import { ServiceMonitor } from "../../generated/monitoring.coreos.com/v1/ServiceMonitor.js";
import { PostgresCluster } from "../../generated/postgres.example.com/v1/PostgresCluster.js";
import { PostgresDatabase } from "../../generated/postgres.example.com/v1/PostgresDatabase.js";
import { tetheredDirectory } from "../../src/testing/tether.js";
import { describeCluster } from "../support/cluster.js";
import { recordLogs } from "../support/logs.js";
import { programFrom } from "../support/programs.js";
import { crashes } from "./postgres/crashes.js";
import { superuserOf } from "./postgres/locate.js";
import { postgresPrograms } from "./postgres/server.js";
import { consentTo, exampleFile, migration, startStage, type Stage } from "./postgres/stage.js";
import { storm } from "./postgres/storm.js";

const run = promisify(execFile);
const kubectlProgram = await programFrom(["kubernetes-client"], "kubectl");
let stage: Stage;

/** A tenant's namespace, an application's that consents to it, and an operator with its derived rights. */
async function setUp(namespace: string, options = {}) {
  const { client } = stage;
  const applicationNamespace = `${namespace}-app`;
  await client.create(Namespace, { metadata: { name: namespace } });
  await client.create(Namespace, { metadata: { name: applicationNamespace, labels: consentTo(namespace) } });
  const logs = recordLogs();
  async function start(more = {}) {
    const own = { kubeConfig: stage.operatorKubeConfig, logger: logs.logger, namespaces: [`${namespace}*`] };
    const operator = stage.operator({ ...own, ...options, ...more });
    onTestFinished(() => operator.stop());
    await operator.start();
    return operator;
  }
  const ref = (name: string) => ({ name, namespace });
  const condition = async (kind: any, name: string) =>
    ((await client.get(kind, ref(name))) as any)?.status?.conditions?.[0];
  const says = (kind: any, name: string, text: string) =>
    expect.poll(async () => (await condition(kind, name))?.message).toContain(text);
  const names = async (kind: any, where = namespace) =>
    (await client.list(kind, { namespace: where })).map(
      ({ metadata }: any) => `${kind.kind} ${metadata.name}`,
    );
  return {
    client,
    namespace,
    applicationNamespace,
    operator: await start(),
    start,
    logs,
    ref,
    says,
    names,
    ready: (kind: any, name: string) => says(kind, name, "all handlers have succeeded"),
    cluster: (spec = {}) => client.create(PostgresCluster, { metadata: ref("shop"), spec }),
    database: (name: string, spec: object) =>
      client.create(PostgresDatabase, {
        metadata: ref(name),
        spec: { cluster: "shop", name: namespace, ...spec },
      }),
    async remove(kind: any, name: string) {
      await client.delete(kind, ref(name));
      await expect.poll(() => client.get(kind, ref(name))).toBeUndefined();
    },
    async everything() {
      const kinds = [Secret, PersistentVolumeClaim, Service, StatefulSet, Job, Pod];
      const lists = [namespace, applicationNamespace].flatMap((where) =>
        kinds.map((kind) => names(kind, where)),
      );
      return (await Promise.all(lists)).flat();
    },
  };
}

function kubectl(...words: string[]) {
  const { kubeConfig } = stage.plane;
  const flags = ["--kubeconfig", kubeConfig, "--cache-dir", join(dirname(kubeConfig), "kubectl-cache")];
  return run(kubectlProgram!, [...flags, ...words]);
}

const inPostgres = async (name: string) => ({
  roles: (await stage.postgres.query("SELECT 1 FROM pg_roles WHERE rolname = $1", [name])).length,
  databases: (await stage.postgres.query("SELECT 1 FROM pg_database WHERE datname = $1", [name])).length,
});

describeCluster("the postgres example", () => {
  describe.skipIf(!postgresPrograms)("beside a real PostgreSQL", () => {
    beforeAll(async () => void (stage = await startStage()));
    afterAll(() => stage?.stop());

    // First, because its operator watches all namespaces.
    test("with lagging watches and kill -9, each cluster has one password, which PostgreSQL accepts", async () => {
      const { kills, ...figures } = await storm(stage, {
        seed: "1",
        clusters: 3,
        longestLife: 40,
        longestLag: 300,
      });
      expect(figures).toEqual({ withOnePassword: 3, accepted: 3, passwordsInLogs: 0 });
      expect(kills).toBeGreaterThan(0);
    });

    test.skipIf(!kubectlProgram)(
      "kubectl shows what a cluster waits for, and waits until all is up",
      async () => {
        const s = await setUp("kubectl");
        const shows = (text: RegExp) =>
          expect
            .poll(async () => (await kubectl("-n", s.namespace, "get", "postgresclusters")).stdout)
            .toMatch(text);
        stage.manual.add(s.namespace);
        await s.cluster({ migration, applicationNamespace: "kubectl-late" });
        const waiting = kubectl(
          "-n",
          s.namespace,
          "wait",
          "--for=condition=Ready",
          "--timeout=100s",
          "postgrescluster/shop",
        );
        onTestFinished(() => void waiting.child.kill());

        await shows(/shop +False +server: waiting for StatefulSet shop/);
        await expect.poll(() => s.names(Pod)).toEqual(["Pod shop-0"]);
        await stage.boot(s.ref("shop-0"));
        await shows(/shop +False +server: waiting for Job shop-migration/);
        await stage.plane.setPodState({ namespace: s.namespace, labels: { "job-name": true } }, "succeeded");
        await shows(
          /False +consent: waiting for label credentials.postgres.example.com\/kubectl=true on namespace kubectl-late/,
        );
        expect(waiting.child.exitCode).toBeNull();

        await s.client.create(Namespace, {
          metadata: { name: "kubectl-late", labels: consentTo(s.namespace) },
        });
        expect((await waiting).stdout).toContain("condition met");
        expect(await s.names(Secret, "kubectl-late")).toEqual(["Secret shop.kubectl"]);
      },
    );

    test.skipIf(!kubectlProgram)("the sample becomes ready, and a restart then writes nothing", async () => {
      const options = { namespaces: ["default", "storefront"], backupSchedule: "0 0 29 2 *" };
      await kubectl("apply", "-f", exampleFile("sample.yaml"));
      const s = await setUp("sample", options);
      await kubectl("wait", "--for=condition=Ready", "--timeout=100s", "postgresdatabase/orders");
      await s.operator.stop();
      const copy = { name: "shop.default", namespace: "storefront" };

      const proxy = await startFaultProxy(stage.operatorKubeConfig);
      onTestFinished(() => proxy.stop());
      const logged = (await stage.postgres.log()).length;
      const since = async () => (await stage.postgres.log()).slice(logged);
      const operator = await s.start({ kubeConfig: proxy.kubeConfig });
      await expect.poll(since).toContain("FROM pg_database");
      // The copy is put back by the cluster's last handler, which shows that all have run. That is the one write.
      await s.client.delete(Secret, copy);
      await expect.poll(() => s.client.get(Secret, copy)).toBeDefined();
      await operator.stop();
      const writes = proxy.find(({ write, resource }) => write && !resource.endsWith("reviews"));
      expect(writes).toMatchObject([{ resource: "secrets", ...copy }]);
      expect(await since()).not.toMatch(/CREATE|ALTER|REVOKE|DROP/);
    });

    test("Retain leaves the data to a new object of the same name, and Delete leaves nothing anywhere", async () => {
      const s = await setUp("retain");
      const spec = { migration, backup: {}, applicationNamespace: s.applicationNamespace };
      await Promise.all([s.cluster(spec), s.database("orders", {})]);
      await s.ready(PostgresDatabase, "orders");
      await stage.asOwner(s.ref("orders"), "CREATE TABLE orders AS SELECT 42 AS id");
      const uids = async () =>
        (await s.client.list(PersistentVolumeClaim, s)).map(({ metadata }) => metadata.uid);
      const data = async () => [await stage.password(s.ref("shop-superuser")), await uids()];
      const before = await data();

      await s.remove(PostgresDatabase, "orders");
      await s.remove(PostgresCluster, "shop");
      await expect
        .poll(s.everything)
        .toEqual([
          "Secret shop-superuser",
          "PersistentVolumeClaim shop-backups",
          "PersistentVolumeClaim shop-data",
        ]);

      // Without `backup`, so that Delete must also find a claim that this cluster has never applied.
      const deletionPolicy = "Delete";
      await s.cluster({ applicationNamespace: s.applicationNamespace, deletionPolicy });
      await s.database("orders", { deletionPolicy });
      await s.ready(PostgresDatabase, "orders");
      expect(await data()).toEqual(before);
      expect(await stage.asOwner(s.ref("orders"), "SELECT id FROM orders")).toEqual([{ id: 42 }]);

      await s.remove(PostgresDatabase, "orders");
      expect(await inPostgres(s.namespace)).toEqual({ roles: 0, databases: 0 });
      await s.remove(PostgresCluster, "shop");
      await expect.poll(s.everything).toEqual([]);
      expect(s.logs.lines.filter(({ level }) => level === "warn" || level === "error")).toEqual([]);
    });

    test("credentials go only to a namespace that asks for them, and never over a Secret that is there", async () => {
      const s = await setUp("consent");
      const copies = () => s.names(Secret, s.applicationNamespace);
      const label = (labels: any) =>
        s.client.patch(Namespace, { name: s.applicationNamespace }, { metadata: { labels } });
      await s.cluster({ applicationNamespace: s.applicationNamespace });
      await s.ready(PostgresCluster, "shop");
      const copy = { name: "shop.consent", namespace: s.applicationNamespace };
      expect(await stage.password(copy)).toBe(await stage.password(s.ref("shop-superuser")));

      await label({ "credentials.postgres.example.com/consent": null, ...consentTo("another") });
      await s.says(PostgresCluster, "shop", "waiting for label");
      await expect.poll(copies).toEqual([]);

      await s.client.create(Secret, { metadata: copy, stringData: { PGPASSWORD: "theirs" } });
      await label(consentTo(s.namespace));
      await s.says(PostgresCluster, "shop", "it exists, and is not this object's");
      await s.remove(PostgresCluster, "shop");
      expect(await stage.password(copy)).toBe("theirs");
    });

    test("naming a role or a database does not take it over, nor does deleting the object drop it", async () => {
      const s = await setUp("takeover");
      await Promise.all([s.cluster(), s.database("victim", {})]);
      await s.ready(PostgresDatabase, "victim");
      const refusals = {
        takeover: 'role "takeover" already exists',
        admin: 'role "admin" already exists',
        pg_monitor: "is reserved",
        public: "is reserved",
        template1: 'database "template1" already exists',
      };
      await Promise.all(
        Object.entries(refusals).map(async ([name, refusal], i) => {
          const before = await inPostgres(name);
          await s.database(`thief${i}`, { name, deletionPolicy: "Delete" });
          await s.says(PostgresDatabase, `thief${i}`, refusal);
          await expect(stage.asOwner(s.ref(`thief${i}`), "CREATE TABLE loot ()")).rejects.toThrow();
          await s.remove(PostgresDatabase, `thief${i}`);
          expect(await inPostgres(name)).toEqual(before);
        }),
      );
      await stage.asOwner(s.ref("victim"), "SELECT 1");
      await expect(s.database("long", { name: "é".repeat(32) })).rejects.toThrow("at most 63 bytes");
      await expect(s.database("cut", { name: "admin\0" })).rejects.toThrow("spec.name");
      const renamed = s.client.patch(PostgresDatabase, s.ref("victim"), { spec: { name: "admin" } });
      await expect(renamed).rejects.toThrow("cannot be changed");
    });

    test("hostile names and passwords stay text, and no password reaches a log", async () => {
      const s = await setUp("hostile");
      const names = [`x" SUPERUSER; --`, `'; DROP ROLE admin; --\\`, "$1 $$ é 🐘"];
      await s.cluster();
      const passwords: string[] = [];
      for (const [i, name] of names.entries()) await s.database(`d${i}`, { name, deletionPolicy: "Delete" });
      for (const [i, name] of names.entries()) {
        await s.ready(PostgresDatabase, `d${i}`);
        const who = "SELECT user, current_database() AS db, current_setting('is_superuser') AS super";
        expect(await stage.asOwner(s.ref(`d${i}`), who)).toEqual([{ user: name, db: name, super: "off" }]);
        passwords.push(await stage.password(s.ref(`d${i}-owner`)));
      }
      const neighbour = { user: names[0], password: passwords[0], database: names[1] };
      await expect(stage.postgres.queryAs(neighbour, "SELECT 1")).rejects.toThrow("permission denied");

      passwords.push("new' SUPERUSER --é", await stage.password(s.ref("shop-superuser")));
      await s.client.patch(Secret, s.ref("d0-owner"), { stringData: { PGPASSWORD: passwords[3] } });
      await expect.poll(() => stage.asOwner(s.ref("d0"), "SELECT 1").catch(String)).toBeInstanceOf(Array);

      for (const [i, name] of names.entries()) {
        await s.remove(PostgresDatabase, `d${i}`);
        expect(await inPostgres(name)).toEqual({ roles: 0, databases: 0 });
      }
      const logs = JSON.stringify(s.logs.lines) + (await stage.postgres.log());
      expect(logs).toContain("CREATE ROLE");
      expect(passwords.filter((password) => logs.includes(password))).toEqual([]);
    });

    test("a database does not hold up its deletion for a cluster that has gone", async () => {
      const s = await setUp("gone");
      await s.database("orders", { deletionPolicy: "Delete" });
      await s.says(PostgresDatabase, "orders", "waiting for PostgresCluster shop");
      await s.remove(PostgresDatabase, "orders");
    });

    test("backups are made on schedule, and only the newest Jobs and dumps are kept", async () => {
      const s = await setUp("backup", { backupSchedule: "* * * * * *" });
      await s.cluster({ backup: { keep: 2 } });
      const seen = new Set<string>();
      await expect
        .poll(async () => (await s.names(Job)).reduce((all, name) => all.add(name), seen).size)
        .toBeGreaterThan(2);
      await expect.poll(async () => (await s.names(Job)).includes([...seen][0])).toBe(false);
      await s.client.patch(PostgresCluster, s.ref("shop"), { spec: { backup: null } });
      const job = (await s.client.list(Job, s)).at(-1)!;

      const volume = await tetheredDirectory(join(tmpdir(), "crdkit-backups-"));
      onTestFinished(volume.remove);
      for (const old of ["20200101030000.sql", "20200102030000.sql"])
        writeFileSync(join(volume.path, old), "");
      const [shell, ...words] = job.spec!.template.spec!.containers[0].command!;
      const dump = (PGPASSWORD: string) => {
        const server = {
          PGHOST: "127.0.0.1",
          PGPORT: String(stage.postgres.port),
          PGUSER: superuserOf(s.ref("shop")),
        };
        const env = { PATH: `${postgresPrograms}:${process.env.PATH}`, ...server, PGPASSWORD };
        return run(shell, words, { cwd: volume.path, env });
      };
      await expect(dump("wrong")).rejects.toThrow("authentication failed");
      expect(readdirSync(volume.path)).toContain("20200101030000.sql");
      await dump(await stage.password(s.ref("shop-superuser")));
      const newest = `${job.metadata.name.slice(-14)}.sql`;
      expect(readdirSync(volume.path)).toEqual(["20200102030000.sql", newest]);
      expect(readFileSync(join(volume.path, newest), "utf8")).toContain("CREATE ROLE");
    });

    test(
      "it survives a crash at any write, with exactly its derived rights",
      { timeout: 600_000 },
      async () => {
        const result = await crashes(stage, { full: false });
        expect(result.crashes.length).toBeGreaterThanOrEqual(20);
      },
    );

    // Last, because the CRD stays.
    test("a changed migration runs again, and a ServiceMonitor comes when its CRD does", async () => {
      const s = await setUp("later");
      await s.cluster({ migration });
      await s.ready(PostgresCluster, "shop");
      await s.client.patch(PostgresCluster, s.ref("shop"), { spec: { migration: { image: "migrate:2" } } });
      await stage.plane.installCrds(exampleFile("service-monitor.yaml"));
      await expect
        .poll(() => s.client.get(Job, s.ref("shop-migration")))
        .toMatchObject({
          spec: { template: { spec: { containers: [{ image: "migrate:2" }] } } },
          status: { succeeded: 1 },
        });
      await expect.poll(() => s.names(ServiceMonitor)).toEqual(["ServiceMonitor shop"]);
    });
  });
});
