import type { Handled, Handler } from "crdkit";
import { Job, Namespace, PersistentVolumeClaim, Secret, Service, StatefulSet } from "crdkit/k8s";
import { ServiceMonitor } from "../../generated/monitoring.coreos.com/v1/ServiceMonitor.js";
import { PostgresCluster } from "../../generated/postgres.example.com/v1/PostgresCluster.js";
import { hostOf, superuserSecret, superuserSecretName } from "./secrets.js";
import {
  backupJob,
  claim,
  isBackup,
  migrationJob,
  service,
  serviceMonitor,
  statefulSet,
} from "./workloads.js";

// A tenant chooses the cluster's name, and must not get hold of what already has that name.
const own = { adopt: false };
// The data is kept whatever the policy says. Only `erase` deletes it.
const kept = { adopt: false, keep: true };

const server = PostgresCluster.reconcile(
  {
    id: "server",
    owns: [Secret.onDemand(), PersistentVolumeClaim, Service, StatefulSet, Job, ServiceMonitor.optional()],
    recreate: [Job],
    prune: true,
  },
  async ({ object, apply, installed, waitUntilReady }) => {
    const { storage, backup, migration } = object.spec;
    await apply(superuserSecret(object), { ...kept, once: true });
    await apply(claim(object, "data", storage), kept);
    if (backup) await apply(claim(object, "backups", backup.storage), kept);
    await apply(service(object), own);
    if (installed(ServiceMonitor)) await apply(serviceMonitor(object), own);

    waitUntilReady(await apply(statefulSet(object), own));
    if (migration) waitUntilReady(await apply(migrationJob(object, migration), own));
    return { host: hostOf(object) };
  },
);

// A tenant may name any namespace, so that namespace must agree, with a label that its administrator sets.
const consentLabel = ({ metadata }: Handled<PostgresCluster>) =>
  `credentials.postgres.example.com/${metadata.namespace}`;
const consents = (namespace: Namespace | undefined, cluster: Handled<PostgresCluster>) =>
  namespace?.metadata.labels?.[consentLabel(cluster)] === "true";

// This only tells the tenant what is missing. `credentials` cannot, as it would keep its copy while it waited.
const consent = PostgresCluster.reconcile(
  { id: "consent", reads: [Namespace] },
  ({ object, get, waitFor }) => {
    const name = object.spec.applicationNamespace;
    if (!name) return;
    waitFor(
      consents(get(Namespace, { name }), object),
      `label ${consentLabel(object)}=true on namespace ${name}`,
    );
  },
);

const credentials = PostgresCluster.reconcile(
  {
    id: "credentials",
    after: [server],
    reads: [Namespace],
    ownsElsewhere: [Secret.onDemand()],
    when: ({ object, get }) => {
      const name = object.spec.applicationNamespace;
      return name !== undefined && consents(get(Namespace, { name }), object);
    },
    prune: "always",
  },
  async ({ object, load, apply, waitFor }) => {
    const original = await load(Secret, { name: superuserSecretName(object) });
    const data = waitFor(original?.data, "the password");
    const name = `${object.metadata.name}.${object.metadata.namespace}`;
    await apply(new Secret({ metadata: { name, namespace: object.spec.applicationNamespace! }, data }), own);
  },
);

const backups = (cron: string) =>
  PostgresCluster.timer(
    { id: "backup", cron, after: [server], owns: [Job], when: ({ object }) => !!object.spec.backup },
    async ({ object, scheduledTime, apply, children, client }) => {
      const { keep } = object.spec.backup!;
      await apply(backupJob(object, scheduledTime, keep), { ...own, once: true });
      // Children are ordered by name, and so these by time.
      const jobs = children(Job).filter(isBackup);
      for (const { metadata } of jobs.slice(0, -keep)) await client.delete(Job, metadata);
    },
  );

const erase = PostgresCluster.onDelete(
  { id: "erase", owns: [PersistentVolumeClaim, Secret.onDemand()] },
  async ({ object, children, client }) => {
    if (object.spec.deletionPolicy === "Retain") return;
    for (const { metadata } of children(PersistentVolumeClaim))
      await client.delete(PersistentVolumeClaim, metadata);
    for (const { metadata } of children(Secret)) await client.delete(Secret, metadata);
  },
);

export function clusterHandlers(backupSchedule: string): Handler[] {
  return [server, consent, credentials, backups(backupSchedule), erase, PostgresCluster.reportReady()];
}
