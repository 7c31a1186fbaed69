import type { Handled, Handler, RunContext } from "crdkit";
import { Secret } from "crdkit/k8s";
import { PostgresCluster } from "../../generated/postgres.example.com/v1/PostgresCluster.js";
import { PostgresDatabase } from "../../generated/postgres.example.com/v1/PostgresDatabase.js";
import { ownerSecret, ownerSecretName, passwordIn, superuserSecretName } from "./secrets.js";
import { Tenant } from "./sql.js";

/** Where a cluster's server listens, and who its superuser is. */
export type Locate = (cluster: Handled<PostgresCluster>) => { host: string; port: number; user: string };

type Context = RunContext<PostgresDatabase, never, PostgresCluster | Secret>;
const reads = [PostgresCluster, Secret];

const clusterOf = ({
  object: { spec },
  get,
  waitFor,
}: RunContext<PostgresDatabase, never, PostgresCluster>) =>
  waitFor(get(PostgresCluster, { name: spec.cluster }), `PostgresCluster ${spec.cluster}`);
const password = ({ get, waitFor }: Context, name: string) =>
  passwordIn(waitFor(get(Secret, { name }), `Secret ${name}`));
const ownerPassword = (context: Context) => password(context, ownerSecretName(context.object));

// A cluster that is going has no server to ask, and its own policy decides about all that is on its volume.
function retain({ object: { spec }, get }: Context): boolean {
  const cluster = get(PostgresCluster, { name: spec.cluster });
  return spec.deletionPolicy === "Retain" || !cluster || cluster.metadata.deletionTimestamp !== undefined;
}

export function databaseHandlers(locate: Locate): Handler[] {
  function tenant(context: Context): Tenant {
    const { metadata, spec } = context.object;
    const cluster = clusterOf(context);
    return new Tenant(
      { ...locate(cluster), database: "postgres", password: password(context, superuserSecretName(cluster)) },
      spec.name,
      // With no uid in it, a later object of the same name gets back what was retained.
      `PostgresDatabase ${metadata.namespace}/${metadata.name}`,
    );
  }

  const secret = PostgresDatabase.reconcile(
    { id: "secret", owns: [Secret], reads: [PostgresCluster] },
    async (context) => {
      const cluster = clusterOf(context);
      context.waitUntilReady(cluster);
      await context.apply(ownerSecret(context.object, cluster), { once: true, adopt: false });
    },
  );

  const role = PostgresDatabase.external(
    { id: "role", after: [secret], reads, observe: (context) => tenant(context).findRole() },
    {
      create: (context) => tenant(context).createRole(ownerPassword(context)),
      // A password cannot be read back, so it is set whenever its Secret has changed.
      upToDate: ({ observed, changed }) => observed.canLogIn && !changed,
      update: (context) => tenant(context).setPassword(ownerPassword(context)),
      delete: (context) => tenant(context).dropRole(),
      retain,
    },
  );

  // Made after its owner, and so dropped before it. Each new one is a copy of a template, hence the limit.
  const database = PostgresDatabase.external(
    {
      id: "database",
      after: [role],
      reads,
      concurrency: 4,
      observe: (context) => tenant(context).findDatabase(),
    },
    {
      create: (context) => tenant(context).createDatabase(),
      upToDate: ({ observed }) => observed.openToOwnerOnly,
      update: (context) => tenant(context).openToOwnerOnly(),
      delete: (context) => tenant(context).dropDatabase(),
      retain,
    },
  );

  return [secret, role, database, PostgresDatabase.reportReady()];
}
