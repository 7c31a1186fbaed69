import { isLoopback } from "../../src/client/net/hosts.js";
import type { Installation, OperatorDefinition } from "../../src/operator/definition.js";
import { podVariables } from "../../src/operator/environment.js";
import type { Manifest } from "../../src/operator/permissions/rbac.js";
import type { WebhooksDefinition } from "../../src/webhooks/definition.js";
import { configurationsOf } from "../../src/webhooks/manifests.js";

/** What every format of `crdkit manifests` is made from. */
export interface Setup {
  readonly operator: OperatorDefinition;
  readonly installation: Installation;
  readonly image: string;
  readonly replicas: number;
}

/** The fields that a chart adds to are named. */
interface Container {
  readonly env: readonly object[];
  readonly resources: object;
  readonly securityContext: object;
  readonly volumeMounts: readonly object[];
  readonly [field: string]: unknown;
}

interface Pod {
  readonly securityContext: object;
  readonly containers: readonly [Container];
  readonly volumes: readonly object[];
  readonly topologySpreadConstraints?: readonly object[];
  readonly [field: string]: unknown;
}

interface Deployment extends Manifest {
  readonly spec: {
    readonly template: { readonly metadata: object; readonly spec: Pod };
    readonly [field: string]: unknown;
  };
}

const defaultMonitoringPort = 8080;
/** For what follows the handlers' end: the last writes, `onShutdown`, and letting go of Leases. */
const extraGraceSeconds = 10;
/** A Service goes on sending webhook calls to a pod for a moment after it is told to end. */
const drainSeconds = 5;

/** These are the defaults. A server-side apply could not remove them for `Recreate` unless it had set them. */
const rolling = { type: "RollingUpdate", rollingUpdate: { maxSurge: "25%", maxUnavailable: "25%" } };

/** The kubelet probes the pod's own address, and would restart for ever a process that listens on loopback alone. */
const podAddress = { name: "CRDKIT_MONITORING_HOST", valueFrom: { fieldRef: { fieldPath: "status.podIP" } } };

export function workloadManifests(setup: Setup): Manifest[] {
  return [deployment(setup), ...(setup.replicas > 1 ? [disruptionBudget(setup.installation)] : [])];
}

/** It meets the restricted Pod Security level. */
export function deployment({ operator, installation, image, replicas }: Setup): Deployment {
  const { name, namespace, labels } = installation;
  const selector = { matchLabels: labels };
  const spread = {
    maxSkew: 1,
    topologyKey: "kubernetes.io/hostname",
    whenUnsatisfiable: "ScheduleAnyway",
    labelSelector: selector,
  };
  const pod: Pod = {
    serviceAccountName: name,
    terminationGracePeriodSeconds:
      Math.ceil(operator.shutdownTimeout / 1000) + extraGraceSeconds + (operator.webhooks ? drainSeconds : 0),
    // The image names the user, because OpenShift refuses a pod that does.
    securityContext: { runAsNonRoot: true, seccompProfile: { type: "RuntimeDefault" } },
    containers: [container(operator, image)],
    volumes: [{ name: "tmp", emptyDir: {} }],
    ...(replicas > 1 && { topologySpreadConstraints: [spread] }),
  };
  return {
    apiVersion: "apps/v1",
    kind: "Deployment",
    metadata: { name, namespace, labels },
    spec: {
      replicas,
      // Without coordination, an old and a new pod would both handle every object.
      strategy: operator.coordination.mode === "none" ? { type: "Recreate" } : rolling,
      selector,
      template: { metadata: { labels }, spec: pod },
    },
  };
}

export function disruptionBudget({ name, namespace, labels }: Installation): Manifest {
  return {
    apiVersion: "policy/v1",
    kind: "PodDisruptionBudget",
    metadata: { name, namespace, labels },
    spec: { maxUnavailable: 1, selector: { matchLabels: labels } },
  };
}

function container(operator: OperatorDefinition, image: string): Container {
  const port = operator.monitoring.port || defaultMonitoringPort;
  const { webhooks } = operator;
  const probe = (path: string): object => ({ httpGet: { path, port: "monitoring" }, timeoutSeconds: 5 });
  return {
    name: "operator",
    image,
    env: [
      { name: "CRDKIT_MONITORING_PORT", value: String(port) },
      ...(isLoopback(operator.monitoring.host ?? "") ? [podAddress] : []),
      ...(webhooks ? webhookNames(webhooks) : []),
    ],
    ports: [
      { name: "monitoring", containerPort: port },
      ...(webhooks ? [{ name: "webhooks", containerPort: webhooks.port }] : []),
    ],
    ...(webhooks && { lifecycle: { preStop: { sleep: { seconds: drainSeconds } } } }),
    startupProbe: { ...probe("/livez"), periodSeconds: 2, failureThreshold: 60 },
    // Not /healthz: a restart fixes neither a missing right nor an API server that is down.
    livenessProbe: probe("/livez"),
    readinessProbe: probe("/readyz"),
    resources: { requests: { cpu: "50m", memory: "128Mi" }, limits: { memory: "512Mi" } },
    securityContext: {
      allowPrivilegeEscalation: false,
      readOnlyRootFilesystem: true,
      capabilities: { drop: ["ALL"] },
    },
    volumeMounts: [{ name: "tmp", mountPath: "/tmp" }],
    terminationMessagePolicy: "FallbackToLogsOnError",
  };
}

/** Spelled out even where they are the defaults, so that whatever renames the objects can rename them here. */
function webhookNames(webhooks: WebhooksDefinition): object[] {
  return [
    { name: podVariables.service, value: webhooks.names.service },
    { name: podVariables.secret, value: webhooks.names.secret },
    ...configurationsOf(webhooks).map(({ type, name }) => ({ name: podVariables[type], value: name })),
  ];
}
