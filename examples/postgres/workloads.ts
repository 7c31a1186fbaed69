import type { Handled } from "crdkit";
import { Job, PersistentVolumeClaim, Service, StatefulSet } from "crdkit/k8s";
import { ServiceMonitor } from "../../generated/monitoring.coreos.com/v1/ServiceMonitor.js";
import type { PostgresCluster } from "../../generated/postgres.example.com/v1/PostgresCluster.js";
import { superuserSecretName } from "./secrets.js";

type Cluster = Handled<PostgresCluster>;
type Volume = "data" | "backups";
type Program = { readonly image: string; readonly command: readonly string[] };

export function claim(cluster: Cluster, volume: Volume, storage: string): PersistentVolumeClaim {
  return new PersistentVolumeClaim({
    metadata: { name: `${cluster.metadata.name}-${volume}` },
    spec: { accessModes: ["ReadWriteOnce"], resources: { requests: { storage } } },
  });
}

export function statefulSet(cluster: Cluster): StatefulSet {
  const { name } = cluster.metadata;
  const labels = labelsOf(cluster, "server");
  const valueFrom = { secretKeyRef: { name: superuserSecretName(cluster), key: "PGPASSWORD" } };
  const postgres = {
    name: "postgres",
    image: cluster.spec.image,
    env: [
      { name: "POSTGRES_PASSWORD", valueFrom },
      { name: "PGDATA", value: "/data/postgres" },
    ],
    // Over TCP, since the server that initialises the volume answers only on its socket.
    readinessProbe: { exec: { command: ["pg_isready", "--host=127.0.0.1"] } },
    volumeMounts: [{ name: "data", mountPath: "/data" }],
  };
  const exporter = {
    name: "exporter",
    image: "quay.io/prometheuscommunity/postgres-exporter:v0.17.1",
    env: [
      { name: "DATA_SOURCE_URI", value: "127.0.0.1/postgres?sslmode=disable" },
      { name: "DATA_SOURCE_USER", value: "postgres" },
      { name: "DATA_SOURCE_PASS", valueFrom },
    ],
  };
  return new StatefulSet({
    metadata: { name, labels },
    spec: {
      serviceName: name,
      selector: { matchLabels: labels },
      template: {
        metadata: { labels },
        spec: {
          automountServiceAccountToken: false,
          containers: [postgres, exporter],
          volumes: [volumeOf(cluster, "data")],
        },
      },
    },
  });
}

export function service(cluster: Cluster): Service {
  const labels = labelsOf(cluster, "server");
  const ports = [
    { name: "postgres", port: 5432 },
    { name: "metrics", port: 9187 },
  ];
  return new Service({
    metadata: { name: cluster.metadata.name, labels },
    spec: { clusterIP: "None", selector: labels, ports },
  });
}

export function serviceMonitor(cluster: Cluster): ServiceMonitor {
  return new ServiceMonitor({
    metadata: { name: cluster.metadata.name },
    spec: { selector: { matchLabels: labelsOf(cluster, "server") }, endpoints: [{ port: "metrics" }] },
  });
}

export function migrationJob(cluster: Cluster, migration: Program): Job {
  return job(cluster, "migration", `${cluster.metadata.name}-migration`, migration);
}

// Old dumps go only after a new one is whole, so a run of failures never costs a good backup.
const backupScript = `set -e
pg_dumpall --file=partial
mv partial "$1.sql"
ls -r *.sql | tail -n "+$(($2 + 1))" | xargs -r rm`;

export function backupJob(cluster: Cluster, time: Date, keep: number): Job {
  const stamp = time.toISOString().replace(/\D/g, "").slice(0, 14);
  const container = {
    image: cluster.spec.image,
    command: ["sh", "-c", backupScript, "backup", stamp, String(keep)],
    workingDir: "/backups",
    volumeMounts: [{ name: "backups", mountPath: "/backups" }],
  };
  return job(cluster, "backup", `${cluster.metadata.name}-backup-${stamp}`, container, ["backups"]);
}

export function isBackup({ metadata }: Job): boolean {
  return metadata.labels?.["postgres.example.com/component"] === "backup";
}

function labelsOf(cluster: Cluster, component: string): Record<string, string> {
  return {
    "postgres.example.com/cluster": cluster.metadata.name,
    "postgres.example.com/component": component,
  };
}

function job(
  cluster: Cluster,
  component: string,
  name: string,
  container: Program,
  volumes: Volume[] = [],
): Job {
  const envFrom = [{ secretRef: { name: superuserSecretName(cluster) } }];
  return new Job({
    metadata: { name, labels: labelsOf(cluster, component) },
    spec: {
      backoffLimit: 2,
      template: {
        spec: {
          restartPolicy: "Never",
          automountServiceAccountToken: false,
          containers: [{ name: component, envFrom, ...container }],
          volumes: volumes.map((volume) => volumeOf(cluster, volume)),
        },
      },
    },
  });
}

function volumeOf({ metadata }: Cluster, name: Volume) {
  return { name, persistentVolumeClaim: { claimName: `${metadata.name}-${name}` } };
}
