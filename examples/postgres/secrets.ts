import { randomBytes } from "node:crypto";
import { PermanentError, type Handled } from "crdkit";
import { Secret } from "crdkit/k8s";
import type { PostgresCluster } from "../../generated/postgres.example.com/v1/PostgresCluster.js";
import type { PostgresDatabase } from "../../generated/postgres.example.com/v1/PostgresDatabase.js";

export const hostOf = ({ metadata }: Handled<PostgresCluster>): string =>
  `${metadata.name}.${metadata.namespace}.svc`;
export const superuserSecretName = ({ metadata }: Handled<PostgresCluster>): string =>
  `${metadata.name}-superuser`;
export const ownerSecretName = ({ metadata }: Handled<PostgresDatabase>): string => `${metadata.name}-owner`;

/** Immutable, because the server reads it only when its volume is empty. */
export function superuserSecret(cluster: Handled<PostgresCluster>): Secret {
  return new Secret({
    metadata: { name: superuserSecretName(cluster) },
    immutable: true,
    stringData: login(cluster, "postgres"),
  });
}

export function ownerSecret(database: Handled<PostgresDatabase>, cluster: Handled<PostgresCluster>): Secret {
  return new Secret({
    metadata: { name: ownerSecretName(database) },
    stringData: login(cluster, database.spec.name),
  });
}

export function passwordIn({ metadata, data }: Secret): string {
  if (!data?.PGPASSWORD) throw new PermanentError(`Secret ${metadata.name} has no PGPASSWORD`);
  return Buffer.from(data.PGPASSWORD, "base64").toString();
}

/** These are libpq's variables, so `envFrom` is all that a client needs. Each call makes a new password. */
function login(cluster: Handled<PostgresCluster>, name: string): Record<string, string> {
  const password = randomBytes(24).toString("base64url");
  return { PGHOST: hostOf(cluster), PGDATABASE: name, PGUSER: name, PGPASSWORD: password };
}
