import { Namespace } from "crdkit/k8s";
import { crashTest, type CrashTestOptions, type CrashTestRun } from "crdkit/testing";
import { PostgresCluster } from "../../../generated/postgres.example.com/v1/PostgresCluster.js";
import { PostgresDatabase } from "../../../generated/postgres.example.com/v1/PostgresDatabase.js";
import { waitUntil } from "../../../src/testing/wait.js";
import { consentTo, migration, type Stage } from "./stage.js";

/** Runs `crashTest` over a cluster's life, with the operator's own rights. `full` adds a database, Jobs and lags. */
export function crashes(stage: Stage, { full }: { full: boolean }) {
  const { client, postgres } = stage;
  const ref = (namespace: string) => ({ name: "shop", namespace });
  const deletionPolicy = "Delete";
  const becomesReady = (kind: typeof PostgresDatabase | typeof PostgresCluster, namespace: string) =>
    waitUntil(
      async () => (await client.get(kind, ref(namespace)))?.status?.conditions?.[0]?.status === "True",
      () => `the ${kind.kind} is not ready.`,
    );
  const remove = (kind: typeof PostgresDatabase | typeof PostgresCluster) => async (run: CrashTestRun) => {
    await client.delete(kind, ref(run.namespace));
    await waitUntil(
      async () => !(await client.get(kind, ref(run.namespace))),
      () => `the ${kind.kind} is still there.`,
    );
  };

  const steps: CrashTestOptions["steps"] = {
    async "create the cluster"({ namespace }) {
      const applicationNamespace = `${namespace}-app`;
      await client.create(Namespace, {
        metadata: { name: applicationNamespace, labels: consentTo(namespace) },
      });
      const spec = { applicationNamespace, deletionPolicy, ...(full && { migration, backup: {} }) } as const;
      await client.create(PostgresCluster, { metadata: ref(namespace), spec });
      await becomesReady(PostgresCluster, namespace);
    },
    async "create the database"({ namespace }) {
      const spec = { cluster: "shop", name: namespace, deletionPolicy } as const;
      await client.create(PostgresDatabase, { metadata: ref(namespace), spec });
      await becomesReady(PostgresDatabase, namespace);
      await stage.asOwner(ref(namespace), "SELECT 1");
    },
    "delete the database": remove(PostgresDatabase),
    "delete the cluster": remove(PostgresCluster),
  };
  return crashTest({
    kubeConfig: stage.plane.kubeConfig,
    operatorKubeConfig: stage.operatorKubeConfig,
    // A backup in only one run would be a difference.
    operator: () => stage.operator({ backupSchedule: "0 0 29 2 *" }),
    steps: Object.fromEntries(Object.entries(steps).filter(([name]) => full || name.endsWith("cluster"))),
    laggingWatches: full,
    outside: async ({ namespace }) => ({
      roles: await postgres.query("SELECT rolname FROM pg_roles WHERE rolname = $1", [namespace]),
      databases: await postgres.query("SELECT datallowconn, datacl FROM pg_database WHERE datname = $1", [
        namespace,
      ]),
    }),
    // Passwords are random, and the rest holds the namespace in base64. `asOwner` shows that they work.
    ignore: ["data"],
  });
}
