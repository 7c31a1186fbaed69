import { isList, isRecord, own, valueAt } from "../base/json.js";
import type { Descriptor } from "./kind.js";
import { loadedDescriptor } from "./loaded-kinds.js";
import type { KubernetesObject } from "./object.js";

/** How far an object is from what its spec asks for. */
export interface Readiness {
  /** `failed` means that its controller has given up, or that waiting is unlikely to help. */
  readonly state: "ready" | "progressing" | "failed";
  /** Such as `1 of 3 replicas are ready`. It holds no time, and does not name the object. */
  readonly message: string;
}

/**
 * Judges an object of any kind by its status. A Job is ready only when it is complete, and an object that
 * is terminating, or whose `observedGeneration` is behind, is progressing whatever else it says. A custom kind
 * needs `Ready=True` if the object has that condition, or if the schema of its generated class has conditions.
 */
export function readiness(object: KubernetesObject): Readiness {
  return readinessOf(object, loadedDescriptor(object));
}

export function readinessOf(object: KubernetesObject, descriptor: Descriptor | undefined): Readiness {
  if (object.metadata.deletionTimestamp) return progressing("it is being deleted");
  if (isBehind(object, descriptor)) return unobserved;

  const stalled = trueCondition(object, "Stalled");
  if (stalled) return failed(withReason("it has stalled", stalled));
  const reconciling = trueCondition(object, "Reconciling");
  if (reconciling) return progressing(withReason("it is being reconciled", reconciling));

  const group = object.apiVersion.includes("/") ? object.apiVersion.split("/")[0] : "core";
  return own(rules, `${group}/${object.kind}`)?.(object) ?? byReadyCondition(object, descriptor);
}

type Rule = (object: KubernetesObject) => Readiness;
type Fields = Readonly<Record<string, unknown>>;

const ready = (message: string): Readiness => ({ state: "ready", message });
const progressing = (message: string): Readiness => ({ state: "progressing", message });
const failed = (message: string): Readiness => ({ state: "failed", message });

const unobserved = Object.freeze(progressing("its controller has not seen the latest spec"));
/** The value of `progressDeadlineSeconds` for which the controller keeps no Progressing condition. */
const noDeadline = 2 ** 31 - 1;

const rules: Readonly<Record<string, Rule>> = {
  "apps/Deployment": onceObserved(deployment),
  "apps/StatefulSet": onceObserved(statefulSet),
  "apps/DaemonSet": onceObserved(daemonSet),
  "apps/ReplicaSet": onceObserved(replicaSet),
  "policy/PodDisruptionBudget": onceObserved(() => ready("its allowed disruptions are computed")),
  "batch/Job": job,
  "core/Pod": pod,
  "core/PersistentVolumeClaim": claim,
  "core/Service": service,
  "apiextensions.k8s.io/CustomResourceDefinition": definition,
};

function isBehind(object: KubernetesObject, descriptor: Descriptor | undefined): boolean {
  const { generation } = object.metadata;
  if (generation === undefined) return false;
  // Without the subresource, the write that records a generation also raises it.
  const latest = descriptor?.statusSubresource === false ? generation - 1 : generation;
  // A Pod's Ready condition is about its containers as they run, whichever generation it dates from.
  const verdict =
    object.apiVersion === "v1" ? undefined : (trueCondition(object, "Stalled") ?? condition(object, "Ready"));
  return [at(object, "status.observedGeneration"), verdict?.observedGeneration].some(
    (observed) => typeof observed === "number" && observed < latest,
  );
}

/** These controllers always record the generation, so without one the counts are only zero values. */
function onceObserved(rule: Rule): Rule {
  return (object) => (count(object, "status.observedGeneration") > 0 ? rule(object) : unobserved);
}

function deployment(object: KubernetesObject): Readiness {
  const progress = condition(object, "Progressing");
  if (progress?.reason === "ProgressDeadlineExceeded") return failed("its progress deadline has passed");
  const wanted = count(object, "spec.replicas", 1);
  const hasDeadline = count(object, "spec.progressDeadlineSeconds", noDeadline) !== noDeadline;
  const shortfall =
    replicaFailure(object) ??
    tooFew(object, "updatedReplicas", wanted, "updated") ??
    replicaShortfall(object, wanted);
  if (shortfall) return shortfall;
  if (hasDeadline && progress?.reason !== "NewReplicaSetAvailable")
    return progressing(`its rollout is ${at(object, "spec.paused") === true ? "paused" : "not complete"}`);
  return trueCondition(object, "Available") ? allReady(wanted) : progressing("it is not available");
}

function statefulSet(object: KubernetesObject): Readiness {
  const wanted = count(object, "spec.replicas", 1);
  const shortfall = replicaShortfall(object, wanted);
  // With OnDelete, old Pods stay until someone deletes them, so there is no rollout to wait for.
  if (shortfall || at(object, "spec.updateStrategy.type") === "OnDelete")
    return shortfall ?? allReady(wanted);
  const partition = count(object, "spec.updateStrategy.rollingUpdate.partition");
  const outdated = tooFew(object, "updatedReplicas", wanted - partition, "updated");
  if (outdated) return outdated;
  return partition === 0 && at(object, "status.currentRevision") !== at(object, "status.updateRevision")
    ? progressing("its rollout is not complete")
    : allReady(wanted);
}

function daemonSet(object: KubernetesObject): Readiness {
  const wanted = count(object, "status.desiredNumberScheduled");
  return (
    tooFew(object, "currentNumberScheduled", wanted, "scheduled", "Pods") ??
    tooFew(object, "updatedNumberScheduled", wanted, "updated", "Pods") ??
    tooFew(object, "numberReady", wanted, "ready", "Pods") ??
    tooFew(object, "numberAvailable", wanted, "available", "Pods") ??
    ready(`${wanted} of ${wanted} Pods are ready`)
  );
}

function replicaSet(object: KubernetesObject): Readiness {
  const wanted = count(object, "spec.replicas", 1);
  return (
    replicaFailure(object) ??
    replicaShortfall(object, wanted) ??
    tooFew(object, "fullyLabeledReplicas", wanted, "fully labelled") ??
    allReady(wanted)
  );
}

/** The controller keeps trying, as the cause is often a quota or a ServiceAccount that is yet to come. */
function replicaFailure(object: KubernetesObject): Readiness | undefined {
  const failure = trueCondition(object, "ReplicaFailure");
  return failure && progressing(withReason("the server refuses a change to its Pods", failure));
}

function replicaShortfall(object: KubernetesObject, wanted: number): Readiness | undefined {
  const extra = count(object, "status.replicas") - wanted;
  return (
    tooFew(object, "readyReplicas", wanted, "ready") ??
    tooFew(object, "availableReplicas", wanted, "available") ??
    (extra > 0 ? progressing(`${extra} old ${extra === 1 ? "replica is" : "replicas are"} left`) : undefined)
  );
}

function tooFew(
  object: KubernetesObject,
  field: string,
  wanted: number,
  adjective: string,
  noun = "replicas",
): Readiness | undefined {
  const found = count(object, `status.${field}`);
  return found < wanted ? progressing(`${found} of ${wanted} ${noun} are ${adjective}`) : undefined;
}

function allReady(wanted: number): Readiness {
  return ready(`${wanted} of ${wanted} replicas are ready`);
}

function job(object: KubernetesObject): Readiness {
  const failure = trueCondition(object, "Failed");
  if (failure) return failed(withReason("it has failed", failure));
  if (trueCondition(object, "Complete")) return ready("it is complete");
  if (at(object, "spec.suspend") === true) return progressing("it is suspended");
  if (!at(object, "status.startTime")) return progressing("it has not started");
  const wanted = count(object, "spec.completions", 1);
  return tooFew(object, "succeeded", wanted, "done", "completions") ?? progressing("it is finishing");
}

function pod(object: KubernetesObject): Readiness {
  const phase = at(object, "status.phase");
  if (phase === "Succeeded") return ready("it has succeeded");
  if (phase === "Failed") return failed(withReason("it has failed", at(object, "status")));
  if (phase === "Running" && trueCondition(object, "Ready")) return ready("it is ready");

  const waiting = ["initContainerStatuses", "containerStatuses"]
    .flatMap((field) => records(object, `status.${field}`))
    .map((status) => ({ name: String(status.name), reason: at(status, "state.waiting.reason") }))
    .filter(({ reason }) => reason && reason !== "PodInitializing");
  const crashing = waiting.find(({ reason }) => reason === "CrashLoopBackOff");
  if (crashing) return failed(`container ${crashing.name} keeps crashing`);
  if (waiting[0]) return progressing(withReason(`container ${waiting[0].name} is waiting`, waiting[0]));
  // Only a clock could tell a Pod that will never fit from one whose node is on its way.
  const scheduled = condition(object, "PodScheduled");
  if (scheduled?.status === "False") return progressing(withReason("it is not scheduled", scheduled));
  return progressing(phase === "Running" ? "it is running but not ready" : "it is pending");
}

function claim(object: KubernetesObject): Readiness {
  const phase = at(object, "status.phase");
  if (phase === "Lost") return failed("its volume is lost");
  return phase === "Bound" ? ready("it is bound") : progressing("it is not bound");
}

/** A load balancer's address is not waited for, since many clusters never give one. */
function service(object: KubernetesObject): Readiness {
  return at(object, "spec.type") === "LoadBalancer" && !at(object, "spec.clusterIP")
    ? progressing("it has no cluster IP")
    : ready("it exists");
}

function definition(object: KubernetesObject): Readiness {
  const [names, established] = [condition(object, "NamesAccepted"), condition(object, "Established")];
  if (names?.status === "False") return failed(withReason("its names are refused", names));
  if (established?.status === "True") return ready("it is established");
  return established?.status === "False" && established.reason !== "Installing"
    ? failed(withReason("it cannot be established", established))
    : progressing("it is not established");
}

function byReadyCondition(object: KubernetesObject, descriptor: Descriptor | undefined): Readiness {
  const found = condition(object, "Ready");
  if (found)
    return found.status === "True" ? ready("it is ready") : progressing(withReason("it is not ready", found));
  // Many built-in kinds have conditions, and never a Ready one.
  const expected = !descriptor?.builtIn && descriptor?.schema.properties?.status?.properties?.conditions;
  return expected ? progressing("it has no Ready condition") : ready("it exists");
}

/** A condition's own message is left out, as it may hold times and names, and change with each attempt. */
function withReason(text: string, source: unknown): string {
  const reason = at(source, "reason");
  return typeof reason === "string" && reason !== "" ? `${text} (${reason})` : text;
}

function condition(object: KubernetesObject, type: string): Fields | undefined {
  return records(object, "status.conditions").find((item) => item.type === type);
}

function trueCondition(object: KubernetesObject, type: string): Fields | undefined {
  const found = condition(object, type);
  return found?.status === "True" ? found : undefined;
}

function records(object: KubernetesObject, path: string): Fields[] {
  const list = at(object, path);
  return isList(list) ? list.filter(isRecord) : [];
}

function count(object: KubernetesObject, path: string, fallback = 0): number {
  const value = at(object, path);
  return typeof value === "number" ? value : fallback;
}

function at(root: unknown, path: string): unknown {
  return valueAt(root, path.split("."));
}
