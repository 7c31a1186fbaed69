import type { Handled, Handler, OnDemand, RunContext } from "crdkit";
import { Secret } from "crdkit/k8s";
import { PostgresCluster } from "../../generated/postgres.example.com/v1/PostgresCluster.js";
import { PostgresDatabase } from "../../generated/postgres.example.com/v1/PostgresDatabase.js";
import { ownerSecret, ownerSecretName, passwordIn, superuserSecretName } from "./secrets.js";
import { Tenant } from "./sql.js";

/** Where a cluster's server listens, and who its superuser is. */
export type Locate = (cluster: Handled<PostgresCluster>) => { host: string; port: number; user: string };

type Context = RunContext<PostgresDatabase, never, PostgresCluster | OnDemand<Secret>>;
const reads = [PostgresCluster, Secret.onDemand()];

const clusterOf = ({
  object: { spec },
  get,
  waitFor,
}: RunContext<PostgresDatabase, never, PostgresCluster>) =>
  waitFor(get(PostgresCluster, { name: spec.cluster }), `PostgresCluster ${spec.cluster}`);
const password = async ({ load, waitFor }: Context, name: string) =>
  passwordIn(waitFor(await load(Secret, { name }), `Secret ${name}`));
const ownerPassword = (context: Context) => password(context, ownerSecretName(context.object));

// A cluster that is going has no server to ask, and its own policy decides about all that is on its volume.
function retain({ object: { spec }, get }: Context): boolean {
  const cluster = get(PostgresCluster, { name: spec.cluster });
  return spec.deletionPolicy === "Retain" || !cluster || cluster.metadata.deletionTimestamp !== undefined;
}

export function databaseHandlers(locate: Locate): Handler[] {
  async function tenant(context: Context): Promise<Tenant> {
    const { metadata, spec } = context.object;
    const cluster = clusterOf(context);
    return new Tenant(
      {
        ...locate(cluster),
        database: "postgres",
        password: await password(context, superuserSecretName(cluster)),
      },
      spec.name,
      // With no uid in it, a later object of the same name gets back what was retained.
      `PostgresDatabase ${metadata.namespace}/${metadata.name}`,
    );
  }

  const secret = PostgresDatabase.reconcile(
    { id: "secret", owns: [Secret.onDemand()], reads: [PostgresCluster] },
    async (context) => {
      const cluster = clusterOf(context);
      context.waitUntilReady(cluster);
      await context.apply(ownerSecret(context.object, cluster), { once: true, adopt: false });
    },
  );

  const role = PostgresDatabase.external(
    { id: "role", after: [secret], reads, observe: async (context) => (await tenant(context)).findRole() },
    {
      create: async (context) => (await tenant(context)).createRole(await ownerPassword(context)),
      // A password cannot be read back, so it is set whenever its Secret has changed.
      upToDate: ({ observed, changed }) => observed.canLogIn && !changed,
      update: async (context) => (await tenant(context)).setPassword(await ownerPassword(context)),
      delete: async (context) => (await tenant(context)).dropRole(),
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
      observe: async (context) => (await tenant(context)).findDatabase(),
    },
    {
      create: async (context) => (await tenant(context)).createDatabase(),
      upToDate: ({ observed }) => observed.openToOwnerOnly,
      update: async (context) => (await tenant(context)).openToOwnerOnly(),
      delete: async (context) => (await tenant(context)).dropDatabase(),
      retain,
    },
  );

  return [secret, role, database, PostgresDatabase.reportReady()];
}
