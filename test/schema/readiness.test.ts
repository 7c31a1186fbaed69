import { readiness } from "crdkit";
import { HorizontalPodAutoscaler } from "crdkit/k8s";
import { describe, expect, test } from "vitest";
import { readinessOf } from "../../src/schema/readiness.js";
import { object, testKind, text } from "../support/kinds.js";

type Row = [expected: string, status: object | undefined, spec?: object];

const said = ({ state, message }: { state: string; message: string }) => `${state}: ${message}`;
const is = (type: string, status = "True", reason?: string, more?: object) => ({
  type,
  status,
  reason,
  ...more,
});
const having = (...conditions: unknown[]) => ({ conditions });
const behind = "progressing: its controller has not seen the latest spec";

/** Each row changes the status and spec of `base`. */
function table(apiVersion: string, kind: string, base: { spec?: object; status?: object }, rows: Row[]) {
  test.each(rows)(`${kind} %#: %s`, (expected, ...[status, spec]) => {
    const fields = { spec: { ...base.spec, ...spec }, status: status && { ...base.status, ...status } };
    expect(said(readiness({ apiVersion, kind, metadata: { generation: 2 }, ...fields }))).toBe(expected);
  });
}

const counts = (n: number) => ({
  observedGeneration: 2,
  replicas: n,
  readyReplicas: n,
  availableReplicas: n,
  updatedReplicas: n,
});
const three = "ready: 3 of 3 replicas are ready";

describe("built-in kinds", () => {
  const rolledOut = is("Progressing", "True", "NewReplicaSetAvailable");
  const refused = is("ReplicaFailure", "True", "FailedCreate");
  table(
    "apps/v1",
    "Deployment",
    {
      spec: { replicas: 3, progressDeadlineSeconds: 600 },
      status: { ...counts(3), ...having(rolledOut, is("Available")) },
    },
    [
      [three, {}],
      ["ready: 0 of 0 replicas are ready", counts(0), { replicas: 0 }],
      ["ready: 1 of 1 replicas are ready", counts(1), { replicas: undefined }],
      [behind, undefined, { replicas: 0 }],
      [behind, { observedGeneration: 1, ...having(is("Progressing", "False", "ProgressDeadlineExceeded")) }],
      [
        "failed: its progress deadline has passed",
        having(is("Progressing", "False", "ProgressDeadlineExceeded")),
      ],
      ["progressing: 1 of 3 replicas are updated", { updatedReplicas: 1 }],
      ["progressing: 1 of 3 replicas are ready", { readyReplicas: 1 }],
      ["progressing: 0 of 3 replicas are available", { availableReplicas: undefined }],
      ["progressing: 1 old replica is left", { replicas: 4 }],
      ["progressing: the server refuses a change to its Pods (FailedCreate)", having(refused)],
      ["progressing: its rollout is not complete", having(is("Available"))],
      ["progressing: its rollout is paused", having(is("Progressing", "Unknown")), { paused: true }],
      [three, having(is("Available")), { progressDeadlineSeconds: 2 ** 31 - 1 }],
      ["progressing: it is not available", having(rolledOut)],
    ],
  );

  const rolling = { updatedReplicas: 1, updateRevision: "b" };
  const partition = (partition: number) => ({ updateStrategy: { rollingUpdate: { partition } } });
  const onDelete = { updateStrategy: { type: "OnDelete" } };
  table(
    "apps/v1",
    "StatefulSet",
    { spec: { replicas: 3 }, status: { ...counts(3), currentRevision: "a", updateRevision: "a" } },
    [
      [three, {}],
      [behind, { observedGeneration: undefined }],
      ["progressing: 2 of 3 replicas are ready", counts(2)],
      ["progressing: 2 old replicas are left", counts(5)],
      ["progressing: 1 of 3 replicas are updated", rolling],
      ["progressing: its rollout is not complete", { updateRevision: "b" }, partition(0)],
      ["progressing: 1 of 2 replicas are updated", rolling, partition(1)],
      [three, rolling, partition(2)],
      [three, { ...rolling, updatedReplicas: undefined }, partition(5)],
      [three, rolling, onDelete],
      ["progressing: 2 of 3 replicas are ready", counts(2), onDelete],
    ],
  );

  const scheduled = { desiredNumberScheduled: 2, currentNumberScheduled: 2, updatedNumberScheduled: 2 };
  table(
    "apps/v1",
    "DaemonSet",
    { status: { observedGeneration: 2, ...scheduled, numberReady: 2, numberAvailable: 2 } },
    [
      ["ready: 2 of 2 Pods are ready", {}],
      [behind, { observedGeneration: undefined, desiredNumberScheduled: 0 }],
      ["progressing: 1 of 2 Pods are scheduled", { currentNumberScheduled: 1 }],
      ["progressing: 1 of 2 Pods are updated", { updatedNumberScheduled: 1 }],
      ["progressing: 1 of 2 Pods are ready", { numberReady: 1 }],
      ["progressing: 1 of 2 Pods are available", { numberAvailable: 1 }],
    ],
  );

  table(
    "apps/v1",
    "ReplicaSet",
    { spec: { replicas: 3 }, status: { ...counts(3), fullyLabeledReplicas: 3 } },
    [
      [three, {}],
      ["progressing: 2 of 3 replicas are fully labelled", { fullyLabeledReplicas: 2 }],
      ["progressing: the server refuses a change to its Pods (FailedCreate)", having(refused)],
    ],
  );

  table("batch/v1", "Job", { status: { startTime: "2020-01-01T00:00:00Z" } }, [
    ["ready: it is complete", having(is("Complete"))],
    ["failed: it has failed (BackoffLimitExceeded)", having(is("Failed", "True", "BackoffLimitExceeded"))],
    ["progressing: it has not started", undefined],
    ["progressing: it is suspended", having(is("Suspended")), { suspend: true }],
    ["progressing: 1 of 2 completions are done", { succeeded: 1, failed: 1 }, { completions: 2 }],
    ["progressing: it is finishing", { succeeded: 1, ...having(is("SuccessCriteriaMet")) }],
  ]);

  const waiting = (name: string, reason: string) => [{ name, state: { waiting: { reason } } }];
  table("v1", "Pod", { status: { phase: "Running" } }, [
    ["ready: it is ready", having(is("Ready", "True", undefined, { observedGeneration: 1 }))],
    ["ready: it has succeeded", { phase: "Succeeded", ...having(is("Ready", "False")) }],
    ["failed: it has failed (Evicted)", { phase: "Failed", reason: "Evicted" }],
    ["failed: container db keeps crashing", { containerStatuses: waiting("db", "CrashLoopBackOff") }],
    ["failed: container init keeps crashing", { initContainerStatuses: waiting("init", "CrashLoopBackOff") }],
    [
      "progressing: container db is waiting (ErrImagePull)",
      { containerStatuses: waiting("db", "ErrImagePull") },
    ],
    [
      "progressing: it is not scheduled (Unschedulable)",
      having(is("PodScheduled", "False", "Unschedulable")),
    ],
    ["progressing: it is running but not ready", {}],
    ["progressing: it is pending", undefined],
  ]);

  table("v1", "PersistentVolumeClaim", {}, [
    ["ready: it is bound", { phase: "Bound" }],
    ["progressing: it is not bound", { phase: "Pending" }],
    ["failed: its volume is lost", { phase: "Lost" }],
  ]);
  table("v1", "Service", {}, [
    ["ready: it exists", {}],
    ["ready: it exists", {}, { type: "LoadBalancer", clusterIP: "10.96.0.2" }],
    ["progressing: it has no cluster IP", {}, { type: "LoadBalancer" }],
  ]);
  table("policy/v1", "PodDisruptionBudget", {}, [
    ["ready: its allowed disruptions are computed", { observedGeneration: 2, disruptionsAllowed: 0 }],
    [behind, { disruptionsAllowed: 0 }],
  ]);
  table("apiextensions.k8s.io/v1", "CustomResourceDefinition", {}, [
    ["ready: it is established", having(is("Established"))],
    ["progressing: it is not established", { conditions: null }],
    ["progressing: it is not established", having(is("Established", "False", "Installing"))],
    ["failed: it cannot be established (NotAccepted)", having(is("Established", "False", "NotAccepted"))],
    [
      "failed: its names are refused (KindConflict)",
      having(is("Established"), is("NamesAccepted", "False", "KindConflict")),
    ],
  ]);
  table("batch/v1", "CronJob", {}, [["ready: it exists", undefined]]);
  table("v1", "Node", {}, [["progressing: it is not ready", having(is("Ready", "Unknown"))]]);
  table(HorizontalPodAutoscaler.apiVersion, HorizontalPodAutoscaler.kind, {}, [["ready: it exists", {}]]);
});

describe("custom kinds", () => {
  const Widget = testKind("readiness.test");
  testKind("readiness.test", { kind: "Plain", status: object({ a: text }) });
  testKind("readiness.test", { kind: "Whole", statusSubresource: false });
  const readyAt = (observedGeneration: number) =>
    having(is("Ready", "True", undefined, { observedGeneration }));

  table("readiness.test/v1", "Widget", {}, [
    ["progressing: it has no Ready condition", undefined],
    ["progressing: it has no Ready condition", having(is("Synced"))],
    ["ready: it is ready", readyAt(2)],
    [behind, readyAt(1)],
    [behind, { observedGeneration: -1, ...readyAt(2) }],
    [
      "progressing: it is not ready (Waiting)",
      having(is("Ready", "False", "Waiting", { message: "at 10:00" })),
    ],
    [
      "progressing: it is being reconciled (Retrying)",
      having(is("Ready"), is("Reconciling", "True", "Retrying")),
    ],
    ["failed: it has stalled (BadSpec)", having(is("Reconciling"), is("Stalled", "True", "BadSpec"))],
    [behind, having(is("Stalled", "True", "BadSpec", { observedGeneration: 1 }))],
    ["ready: it is ready", having(is("Ready"), is("Stalled", "False"), is("Reconciling", "False"))],
  ]);
  table("readiness.test/v1", "Plain", {}, [["ready: it exists", undefined]]);
  table("readiness.test/v1", "Whole", {}, [
    ["ready: it is ready", readyAt(1)],
    [behind, readyAt(0)],
  ]);
  // No class is loaded for this one, and it only shares its name with a built-in kind.
  table("readiness.test/v1", "Job", {}, [
    ["ready: it exists", undefined],
    ["progressing: it is not ready", having(is("Ready", "False"))],
    ["ready: it exists", { observedGeneration: "5d8f", conditions: "none" }],
    ["ready: it exists", having(null, 7)],
  ]);

  test("a terminating object is progressing, even if it has failed", () => {
    const metadata = { deletionTimestamp: "2020-01-01T00:00:00Z" };
    const widget = new Widget({ metadata, status: having(is("Stalled")) });
    expect(said(readiness(widget))).toBe("progressing: it is being deleted");
  });

  test("readinessOf goes by the descriptor that it is given", () => {
    const widget = new Widget({});
    expect(readinessOf(widget, Widget["~descriptor"]).state).toBe("progressing");
    expect(readinessOf(widget, undefined).state).toBe("ready");
  });
});
