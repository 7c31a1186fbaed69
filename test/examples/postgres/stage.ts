import { fileURLToPath } from "node:url";
import type { Ref } from "crdkit";
import { PersistentVolumeClaim, Pod, Secret } from "crdkit/k8s";
import { startControlPlane } from "crdkit/testing";
import { escapeIdentifier, escapeLiteral } from "pg";
import { postgresOperator, type PostgresOptions } from "../../../examples/postgres/operator.js";
import { passwordIn } from "../../../examples/postgres/secrets.js";
import { onLoopback, superuserOf } from "./locate.js";
import { startPostgres } from "./server.js";

export const exampleFile = (name: string) =>
  fileURLToPath(new URL(`../../../examples/postgres/${name}`, import.meta.url));

/** A control plane with workloads, and a real PostgreSQL that stands for what the servers' Pods would run. */
export async function startStage() {
  /** The Pods of these namespaces stay pending until the test decides. */
  const manual = new Set<string | undefined>();
  const [postgres, plane] = await Promise.all([
    startPostgres(),
    startControlPlane({
      crds: exampleFile("crds"),
      workloads: {
        pods(pod) {
          if (manual.has(pod.metadata.namespace)) return "pending";
          if (!Pod.is(pod) || pod.spec?.restartPolicy !== "Always") return undefined;
          // A Pod that cannot boot stays pending, which the test that waits for it reports.
          boot(pod.metadata).catch((error) => console.warn(`${pod.metadata.name} did not boot: ${error}`));
          return "pending";
        },
      },
    }),
  ]);
  const { client } = plane;
  const password = async (ref: Ref) => passwordIn((await client.get(Secret, ref))!);

  const initialised = new Set<string>();
  /** Does what the image does: it takes the password from the environment, but only if the volume is empty. */
  async function boot({ name, namespace }: Ref) {
    const { metadata, spec } = (await client.get(Pod, { name, namespace }))!;
    const claimName = spec!.volumes![0].persistentVolumeClaim!.claimName;
    const { uid } = (await client.get(PersistentVolumeClaim, { name: claimName, namespace }))!.metadata;
    if (!initialised.has(uid)) {
      const variable = spec!.containers[0].env!.find(({ name }) => name === "POSTGRES_PASSWORD")!;
      const text = await password({ name: variable.valueFrom!.secretKeyRef!.name!, namespace });
      const role = escapeIdentifier(superuserOf({ namespace, name: metadata.ownerReferences![0].name }));
      await postgres.query(
        `DROP ROLE IF EXISTS ${role}; CREATE ROLE ${role} SUPERUSER LOGIN PASSWORD ${escapeLiteral(text)}`,
      );
      initialised.add(uid);
    }
    await plane.setPodState({ name, namespace }, "ready");
  }

  const operator = (options: PostgresOptions = {}) =>
    postgresOperator({ locate: onLoopback(postgres.port), coordination: "none", ...options });
  return {
    plane,
    client,
    postgres,
    manual,
    boot,
    password,
    operator,
    /** Has exactly the rights that `crdkit manifests` prints. */
    operatorKubeConfig: await plane.kubeConfigForOperator(operator()),
    /** Runs a query in a PostgresDatabase, with nothing but what its Secret says. */
    async asOwner({ name, namespace }: Ref, text: string) {
      const { data } = (await client.get(Secret, { name: `${name}-owner`, namespace }))!;
      const [user, password, database] = ["PGUSER", "PGPASSWORD", "PGDATABASE"].map((key) =>
        Buffer.from(data![key], "base64").toString(),
      );
      return postgres.queryAs({ user, password, database }, text);
    },
    /** Runs a query with the password in a cluster's Secret. */
    async asSuperuser(cluster: Ref, text: string) {
      const secret = { name: `${cluster.name}-superuser`, namespace: cluster.namespace };
      return postgres.queryAs({ user: superuserOf(cluster), password: await password(secret) }, text);
    },
    stop: () => Promise.all([plane.stop(), postgres.stop()]),
  };
}

export type Stage = Awaited<ReturnType<typeof startStage>>;

export const migration = { image: "migrate:1", command: ["migrate"] };

/** The label with which a namespace asks for the credentials of another's clusters. */
export const consentTo = (namespace: string) => ({
  [`credentials.postgres.example.com/${namespace}`]: "true",
});
