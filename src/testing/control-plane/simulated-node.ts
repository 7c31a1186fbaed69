import { valueAt } from "../../base/json.js";
import { checkOptions } from "../../base/options.js";
import { toError } from "../../base/to-error.js";
import { pause } from "../../client/abort.js";
import { Client } from "../../client/client.js";
import {
  ApiError,
  ConflictError,
  ConnectionError,
  InvalidError,
  NotFoundError,
} from "../../client/errors.js";
import { resourcePath } from "../../client/paths.js";
import type { Kind } from "../../schema/kind.js";
import type { LabelFilter } from "../../schema/labels.js";
import type { Stored } from "../../schema/object.js";
import { waitUntil } from "../wait.js";
import {
  hasEnded,
  isGated,
  isNew,
  podStates,
  stateOf,
  statusFor,
  type Pod,
  type PodState,
} from "./pod-status.js";

/** How a control plane with `workloads` treats its Pods. */
export interface WorkloadOptions {
  /**
   * Says, once for each new Pod, what becomes of it. `"pending"` leaves it to `setPodState`. Without an answer,
   * it becomes ready if its `restartPolicy` is `Always`, and otherwise succeeds, as a Job's Pods then do.
   */
  readonly pods?: ((pod: Stored) => PodState | "pending" | undefined) | undefined;
}

/** Picks Pods by name or, as most names are generated, by labels. A Pod's `metadata` is one. */
export interface PodSelector {
  readonly name?: string | undefined;
  readonly labels?: LabelFilter | undefined;
  /** Default: `default`. */
  readonly namespace?: string | undefined;
}

/** `crashTest` knows a control plane with workloads by this Node. */
export const nodeName = "crdkit-node";

const descriptor = { apiVersion: "v1", kind: "Pod", plural: "pods", namespaced: true, schema: {} };
const pods: Kind = { ...descriptor, "~descriptor": descriptor };
const retryDelay = 250;

export function checkWorkloads(
  workloads: boolean | WorkloadOptions | undefined,
): WorkloadOptions | undefined {
  if (!workloads) return undefined;
  if (workloads === true) return {};
  checkOptions("workloads", workloads, { pods: true });
  if (workloads.pods !== undefined && typeof workloads.pods !== "function")
    throw new TypeError('workloads.pods must be a function, such as () => "pending".');
  return workloads;
}

/** Stands in for the scheduler and a kubelet: it binds Pods, reports on them and lets them go. It runs nothing. */
export class SimulatedNode {
  /** The first fault that trying again would not cure, such as an error from `pods`. */
  failure: Error | undefined;
  readonly #client: Client;
  readonly #options: WorkloadOptions;
  readonly #stopped = new AbortController();
  /** By uid: the newest version of each Pod that is being worked on. */
  readonly #latest = new Map<string, Pod>();
  /** By uid: what `pods` has said. */
  readonly #answers = new Map<string, PodState | "pending">();

  constructor(kubeConfig: string, options: WorkloadOptions) {
    this.#client = new Client({ kubeConfig });
    this.#options = options;
  }

  async start(): Promise<void> {
    const labels = { "kubernetes.io/hostname": nodeName, "kubernetes.io/os": "linux" };
    const status = { conditions: [{ type: "Ready", status: "True" }] };
    const path = "/api/v1/nodes";
    await this.#client.request({
      method: "POST",
      path,
      body: { metadata: { name: nodeName, labels }, status },
    });
    // Admission taints each new Node as not ready, which would keep DaemonSets off it.
    await this.#client.request({
      method: "PATCH",
      path: `${path}/${nodeName}`,
      body: { spec: { taints: null } },
    });
    this.#follow().catch((error) => this.#fail(error));
  }

  async stop(): Promise<void> {
    this.#stopped.abort();
    await this.#client.close();
  }

  async setPodState({ name, labels, namespace = "default" }: PodSelector, state: PodState): Promise<void> {
    if (!podStates.includes(state))
      throw new TypeError(
        `${JSON.stringify(state)} is not a Pod's state. Use one of ${podStates.join(", ")}.`,
      );
    if (!name && !labels) throw new TypeError("setPodState needs a Pod's name or labels.");
    let found: Pod[] = [];
    const changeOne = async (): Promise<boolean> => {
      if (this.failure) throw this.failure;
      const listed = (await this.#client.list(pods, { namespace, labels })) as Pod[];
      found = listed.filter(
        ({ metadata }) => !metadata.deletionTimestamp && (!name || metadata.name === name),
      );
      const pod = found.find((pod) => !isNew(pod) && !hasEnded(pod) && stateOf(pod) !== state);
      if (!pod) return false;
      return this.#report(pod, state).then(
        () => true,
        (error) => {
          if (isOvertaken(error)) return false;
          throw error;
        },
      );
    };
    await waitUntil(changeOne, () => {
      const states = found.map((pod) => `${pod.metadata.name} (${stateOf(pod)})`).join(", ") || "none";
      const wanted = JSON.stringify({ name, labels, namespace });
      return `no Pod that matches ${wanted} could be changed to "${state}". Those that match: ${states}.`;
    });
  }

  async #follow(): Promise<void> {
    // The API server may be restarted, and refuses even an administrator while it starts.
    const events = this.#client.watch(pods, { signal: this.#stopped.signal, onError: () => {} });
    for await (const { type, object } of events) {
      const { uid } = object.metadata;
      if (type === "DELETED") {
        this.#answers.delete(uid);
        continue;
      }
      const working = this.#latest.has(uid);
      this.#latest.set(uid, object as Pod);
      if (!working) void this.#tend(uid);
    }
  }

  async #tend(uid: string): Promise<void> {
    const { signal } = this.#stopped;
    for (let done: Pod | undefined; !signal.aborted && done !== this.#latest.get(uid);) {
      const pod = this.#latest.get(uid)!;
      try {
        await this.#advance(pod);
      } catch (error) {
        if (mayPass(error)) {
          await pause(retryDelay, signal);
          continue;
        }
        if (!isOvertaken(error)) this.#fail(error);
      }
      done = pod;
    }
    this.#latest.delete(uid);
  }

  /** Makes at most one write, whose event leads to the next. */
  async #advance(pod: Pod): Promise<void> {
    const { name, namespace, uid, deletionTimestamp, deletionGracePeriodSeconds, finalizers } = pod.metadata;
    if (deletionTimestamp) {
      // A Job may keep its finalizer on a Pod until the Pod has ended.
      if (finalizers && !hasEnded(pod)) await this.#report(pod, "failed");
      else if (deletionGracePeriodSeconds)
        await this.#client.delete(pods, pod.metadata, { gracePeriodSeconds: 0 });
    } else if (!pod.spec.nodeName) {
      if (isGated(pod)) return;
      // Only a bound Pod protects its claims, and is terminating before it goes.
      await this.#client.request({
        method: "POST",
        path: resourcePath(descriptor, { namespace, name, subresource: "binding" }),
        body: { metadata: { name, uid }, target: { name: nodeFor(pod) } },
      });
    } else if (isNew(pod)) {
      await this.#report(pod, this.#answerFor(pod));
    }
  }

  #answerFor(pod: Pod): PodState | "pending" {
    const usual = pod.spec.restartPolicy === "Always" ? "ready" : "succeeded";
    const answer = this.#answers.get(pod.metadata.uid) ?? this.#options.pods?.(pod) ?? usual;
    if (answer !== "pending" && !podStates.includes(answer))
      throw new TypeError(`workloads.pods must return ${podStates.join(", ")}, pending or undefined.`);
    this.#answers.set(pod.metadata.uid, answer);
    return answer;
  }

  async #report(pod: Pod, state: PodState | "pending"): Promise<void> {
    const { name, namespace, resourceVersion } = pod.metadata;
    await this.#client.request({
      method: "PATCH",
      path: resourcePath(descriptor, { namespace, name, subresource: "status" }),
      contentType: "application/strategic-merge-patch+json",
      body: { metadata: { resourceVersion }, status: statusFor(pod, state, Date.now()) },
    });
  }

  #fail(error: unknown): void {
    if (!this.#stopped.signal.aborted) this.failure ??= toError(error);
  }
}

/** A DaemonSet names each Pod's Node, which may be one that the test has made. */
function nodeFor({ spec }: Pod): unknown {
  const affinity = ["affinity", "nodeAffinity", "requiredDuringSchedulingIgnoredDuringExecution"];
  const field = valueAt(spec, [...affinity, "nodeSelectorTerms", 0, "matchFields", 0]);
  return valueAt(field, ["operator"]) === "In" ? valueAt(field, ["values", 0]) : nodeName;
}

/** The Pod has changed or gone since it was read. */
function isOvertaken(error: unknown): boolean {
  return error instanceof ConflictError || error instanceof NotFoundError;
}

/** An outage, or a refusal by a webhook. */
function mayPass(error: unknown): boolean {
  if (isOvertaken(error) || error instanceof InvalidError) return false;
  return error instanceof ApiError || error instanceof ConnectionError;
}
