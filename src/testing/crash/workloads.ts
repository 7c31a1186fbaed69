import { valueAt } from "../../base/json.js";
import type { Client } from "../../client/client.js";
import { ForbiddenError, ignoreNotFound } from "../../client/errors.js";
import { resourcePath } from "../../client/paths.js";
import { isTerminating } from "../../schema/content.js";
import type { OwnerReference, Stored } from "../../schema/object.js";
import { readinessOf } from "../../schema/readiness.js";
import { hasEnded, isGated, isNew, stateOf, type Pod } from "../control-plane/pod-status.js";
import { nodeName } from "../control-plane/simulated-node.js";

const kinds = Object.entries({
  v1: ["Pod", "PersistentVolumeClaim"],
  "apps/v1": ["Deployment", "ReplicaSet", "StatefulSet", "DaemonSet", "ControllerRevision"],
  "batch/v1": ["Job", "CronJob"],
  "policy/v1": ["PodDisruptionBudget"],
}).flatMap(([apiVersion, names]) =>
  names.map((kind) => ({ apiVersion, kind, plural: `${kind.toLowerCase()}s`, namespaced: true })),
);

/** Where the controllers that keep replicas count the ready and the available ones. */
const replicaCounts: Readonly<Record<string, readonly [ready: string, available: string]>> = {
  Deployment: ["readyReplicas", "availableReplicas"],
  ReplicaSet: ["readyReplicas", "availableReplicas"],
  StatefulSet: ["readyReplicas", "availableReplicas"],
  DaemonSet: ["numberReady", "numberAvailable"],
};

/** Nothing says that a controller has done all it can for an unfinished workload, so only silence shows it. */
const silence = {
  /** Twice the time for which the Job controller gathers events. */
  whenHeldUp: 2_000,
  /** With nothing in its way, the controller is more likely slow than stuck. */
  otherwise: 10_000,
};

/** Whether Kubernetes' own controllers look after objects of this kind. */
export function isWorkloadKind({ apiVersion, kind }: Pick<OwnerReference, "apiVersion" | "kind">): boolean {
  return kinds.some((known) => known.apiVersion === apiVersion && known.kind === kind);
}

/** Follows the workloads of one run, since the operator may be idle only because their controllers are not. */
export class Workloads {
  /** As last read. */
  objects: readonly Stored[] = [];
  #versions = "";
  #changedAt = 0;
  #hasAccount = false;

  private constructor(
    private readonly client: Client,
    private readonly namespace: string,
  ) {}

  /** Undefined unless the cluster is a control plane with `workloads`. */
  static async find(client: Client, namespace: string): Promise<Workloads | undefined> {
    const node = await client
      .request({ method: "GET", path: `/api/v1/nodes/${nodeName}` })
      .catch((error) => (error instanceof ForbiddenError ? undefined : ignoreNotFound(error)));
    return node ? new Workloads(client, namespace) : undefined;
  }

  /** What the controllers are still busy with, in words. */
  async activity(): Promise<string | undefined> {
    const path = `/api/v1/namespaces/${this.namespace}/serviceaccounts/default`;
    this.#hasAccount ||= Boolean(await this.client.request({ method: "GET", path }).catch(ignoreNotFound));
    if (!this.#hasAccount) return "its namespace has no default ServiceAccount";

    const changed = await this.#read();
    const { objects } = this;
    const awaited = objects.find((object) => awaitsController(object, objects));
    if (awaited) return `Kubernetes is still working on ${describe(awaited)}`;
    // The kinds are not listed at one instant, so it takes two readings that agree.
    if (changed) return "its workloads keep changing";
    const unfinished = objects.find(isUnfinished);
    const needed = objects.some(holdsUp) ? silence.whenHeldUp : silence.otherwise;
    return unfinished && performance.now() - this.#changedAt < needed
      ? `Kubernetes may still be working on ${describe(unfinished)}`
      : undefined;
  }

  /** Resolves to whether anything has changed. */
  async #read(): Promise<boolean> {
    const lists = kinds.map(async (type) => {
      const path = resourcePath(type, { namespace: this.namespace });
      const { items } = await this.client.request<{ items: Stored[] }>({ method: "GET", path });
      return items.map((item) => ({ ...item, apiVersion: type.apiVersion, kind: type.kind }));
    });
    this.objects = (await Promise.all(lists)).flat();
    const versions = String(this.objects.map(({ metadata }) => metadata.resourceVersion));
    if (versions === this.#versions) return false;
    [this.#versions, this.#changedAt] = [versions, performance.now()];
    return true;
  }
}

/** Whether a controller, the collector or the Node is sure to change this object. */
function awaitsController(object: Stored, all: readonly Stored[]): boolean {
  const { ownerReferences = [], finalizers = [], uid, generation = 0 } = object.metadata;
  const isGone = (owner: OwnerReference): boolean =>
    isWorkloadKind(owner) && !all.some(({ metadata }) => metadata.uid === owner.uid);
  if (isPod(object)) {
    if (object.metadata.deletionGracePeriodSeconds) return true;
    if (
      hasEnded(object)
        ? finalizers.includes("batch.kubernetes.io/job-tracking")
        : isNew(object) && !isGated(object)
    )
      return true;
  }
  if (isTerminating(object)) return false;
  if (ownerReferences.length > 0 && ownerReferences.every(isGone)) return true;

  const count = (field: string, of = object): number => Number(valueAt(of, ["status", field]) ?? 0);
  const counts = replicaCounts[object.kind];
  if (!counts && object.kind !== "PodDisruptionBudget") return false;
  if (count("observedGeneration") < generation) return true;
  if (!counts) return false;

  // A status that says ready may be older than the loss of a Pod.
  const ready = all
    .filter(({ metadata }) =>
      metadata.ownerReferences?.some((owner) => owner.controller && owner.uid === uid),
    )
    .map((child) => (isPod(child) ? Number(stateOf(child) === "ready") : count("readyReplicas", child)))
    .reduce((sum, each) => sum + each, 0);
  return counts.some((field) => count(field) !== ready);
}

function isUnfinished(object: Stored): boolean {
  if (isTerminating(object)) return true;
  // No volume is ever provisioned, so a claim that is not bound stays so.
  return object.kind !== "PersistentVolumeClaim" && readinessOf(object, undefined).state === "progressing";
}

/** Whether this object may keep a workload unfinished until the test, or the operator, does something. */
function holdsUp(object: Stored): boolean {
  if (isTerminating(object)) return true;
  if (isPod(object))
    return !hasEnded(object) && (stateOf(object) !== "ready" || object.spec.restartPolicy !== "Always");
  return ["paused", "suspend"].some((field) => valueAt(object, ["spec", field]) === true);
}

function isPod(object: Stored): object is Pod {
  return object.kind === "Pod";
}

function describe(object: Stored): string {
  return `${object.kind} "${object.metadata.name}" (${readinessOf(object, undefined).message})`;
}
