import type { JsonObject } from "../../base/json.js";
import type { Stored } from "../../schema/object.js";

/**
 * What a Pod's containers do. A Pod whose `restartPolicy` is `Always` never ends: it cannot succeed, and when it
 * fails it is in CrashLoopBackOff, from which it can become ready again.
 */
export type PodState = "ready" | "succeeded" | "failed";

export const podStates: readonly string[] = ["ready", "succeeded", "failed"] satisfies PodState[];

interface Container {
  readonly name: string;
  readonly image?: string;
  readonly restartPolicy?: string;
}

/** The fields of a Pod that matter here. */
export type Pod = Stored & {
  readonly spec: {
    readonly nodeName?: string;
    readonly restartPolicy: string;
    readonly schedulingGates?: readonly unknown[];
    readonly containers: readonly Container[];
    readonly initContainers?: readonly Container[];
  };
  readonly status: {
    readonly phase?: string;
    readonly startTime?: string;
    readonly conditions?: readonly { type: string; status: string; lastTransitionTime?: string }[];
    readonly containerStatuses?: readonly { state?: { waiting?: { reason?: string } } }[];
  };
};

/** The Job controller waits up to this long after a container's end before it replaces a failed Pod. */
const longestJobBackoff = 10 * 60_000;

export function stateOf({ status }: Pod): PodState | "pending" {
  if (status.phase === "Succeeded") return "succeeded";
  const crashing = status.containerStatuses?.some(
    ({ state }) => state?.waiting?.reason === "CrashLoopBackOff",
  );
  if (status.phase === "Failed" || crashing) return "failed";
  return status.conditions?.some(({ type, status }) => type === "Ready" && status === "True")
    ? "ready"
    : "pending";
}

export function hasEnded({ status }: Pod): boolean {
  return status.phase === "Succeeded" || status.phase === "Failed";
}

/** Whether nobody has reported on it yet. */
export function isNew({ status }: Pod): boolean {
  return status.phase === "Pending" && status.startTime === undefined;
}

export function isGated({ spec }: Pod): boolean {
  return (spec.schedulingGates?.length ?? 0) > 0;
}

/** A strategic merge patch of the status, as a kubelet would report this state. */
export function statusFor(pod: Pod, state: PodState | "pending", now: number): JsonObject {
  const restarts = pod.spec.restartPolicy === "Always" && !pod.metadata.deletionTimestamp;
  if (restarts && state === "succeeded")
    throw new Error(`Pod "${pod.metadata.name}" cannot succeed, because its restartPolicy is Always.`);

  const ended = (exitCode: number, time: number): JsonObject => {
    const reason = exitCode === 0 ? "Completed" : "Error";
    return { terminated: { exitCode, reason, startedAt: timestamp(time), finishedAt: timestamp(time) } };
  };
  // Dating a failure back spares a test the Job's back-off.
  const endTime = state === "failed" ? now - longestJobBackoff : now;
  const { phase, main } = {
    pending: { phase: "Pending", main: { waiting: { reason: "ContainerCreating" } } },
    ready: { phase: "Running", main: { running: { startedAt: timestamp(now) } } },
    succeeded: { phase: "Succeeded", main: ended(0, endTime) },
    failed: restarts
      ? { phase: "Running", main: { waiting: { reason: "CrashLoopBackOff" } } }
      : { phase: "Failed", main: ended(1, endTime) },
  }[state];

  const ready = state === "ready";
  const report = ({ name, image }: Container, state: JsonObject): JsonObject => {
    const started = state.running !== undefined;
    return { name, image, imageID: "", ready: started, started, restartCount: 0, state };
  };
  const condition = (type: string, holds: boolean): JsonObject => {
    const status = holds ? "True" : "False";
    const same = pod.status.conditions?.find((old) => old.type === type && old.status === status);
    return { type, status, lastTransitionTime: same?.lastTransitionTime ?? timestamp(now) };
  };
  return {
    phase,
    startTime: pod.status.startTime ?? timestamp(now),
    // An operator that calls its Pods must reach nothing but this machine.
    ...(state !== "pending" && { podIP: "127.0.0.1", podIPs: [{ ip: "127.0.0.1" }] }),
    conditions: [
      condition("Initialized", state !== "pending" || !pod.spec.initContainers),
      condition("ContainersReady", ready),
      condition("Ready", ready),
    ],
    containerStatuses: pod.spec.containers.map((container) => report(container, main)),
    initContainerStatuses: pod.spec.initContainers?.map((container) => {
      const isSidecar = container.restartPolicy === "Always";
      return report(container, isSidecar || state === "pending" ? main : ended(0, endTime));
    }),
  };
}

function timestamp(time: number): string {
  return new Date(time).toISOString().replace(/\.\d+Z$/, "Z");
}
