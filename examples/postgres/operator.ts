import { Operator, type OperatorOptions } from "crdkit";
import { Job, PersistentVolumeClaim, Secret } from "crdkit/k8s";
import { clusterHandlers } from "./cluster.js";
import { databaseHandlers, type Locate } from "./database.js";
import { hostOf } from "./secrets.js";

export interface PostgresOptions extends Partial<OperatorOptions> {
  /** As cron, in UTC. Default: every night at three. */
  readonly backupSchedule?: string;
  /** Default: the cluster's Service. */
  readonly locate?: Locate;
}

export function postgresOperator({
  backupSchedule = "0 3 * * *",
  locate = (cluster) => ({ host: hostOf(cluster), port: 5432, user: "postgres" }),
  ...options
}: PostgresOptions = {}): Operator {
  return new Operator({
    name: "postgres.example.com",
    handlers: [...clusterHandlers(backupSchedule), ...databaseHandlers(locate)],
    // For the calls to `client`. All other rights follow from the handlers.
    permissions: [Job, PersistentVolumeClaim, Secret].map((kind) => ({ kind, verbs: ["delete"] })),
    coordination: "leader",
    pausable: true,
    ...options,
  });
}

export default postgresOperator();
