import { InputError } from "../../src/base/input-error.js";
import { isLoopback } from "../../src/client/net/hosts.js";
import type { Operator } from "../../src/index.js";
import { installationOf, type Installation, type OperatorDefinition } from "../../src/operator/definition.js";
import { rbacManifests, type Manifest } from "../../src/operator/permissions/rbac.js";
import { dnsLabel } from "../../src/schema/metadata/names.js";
import { webhookManifests } from "../../src/webhooks/manifests.js";

export interface ManifestsOptions {
  /** The namespace that the operator runs in, which must exist. Default: `default`. */
  readonly namespace?: string | undefined;
  /** The container image. Default: the Deployment's name, with the tag `latest`. */
  readonly image?: string | undefined;
  /** More than 1 needs `coordination`. Default: 1 without it, 2 for `leader` and 3 for `sharded`. */
  readonly replicas?: number | undefined;
  /** Only the ServiceAccount, the roles and their bindings. Default: false. */
  readonly rbacOnly?: boolean | undefined;
}

const defaultReplicas = { none: 1, leader: 2, sharded: 3 };

/** `crdkit manifests`: all that it takes to run an operator in a cluster but its CRDs, in the order to apply it. */
export function manifests(operator: Operator, options: ManifestsOptions = {}): Manifest[] {
  const definition = operator["~definition"];
  const { mode } = definition.coordination;
  const { namespace = "default", replicas = defaultReplicas[mode] } = options;
  const installation = installationOf(definition, namespace);
  const { image = `${installation.name}:latest` } = options;

  demand(dnsLabel.test(namespace), "--namespace", `must be ${dnsLabel.expected}`);
  demand(/^\w[\w.:/@-]*$/.test(image), "--image", "must name an image, such as registry.example.com/app:1.0");
  demand(Number.isInteger(replicas) && replicas >= 1, "--replicas", "must be a whole number, 1 or more");
  demand(
    replicas === 1 || mode !== "none",
    "--replicas",
    'each replica would handle every object; give the operator `coordination: "leader"` or `"sharded"`',
  );

  const rbac = rbacManifests(definition, installation);
  if (options.rbacOnly) return rbac;
  const workload = workloadManifests(definition, installation, { image, replicas });
  return [...rbac, ...workload, ...webhookManifests(definition, installation)];
}

function demand(met: boolean, option: string, reason: string): void {
  if (!met) throw new InputError({ file: option }, reason);
}

interface Workload {
  readonly image: string;
  readonly replicas: number;
}

const defaultMonitoringPort = 8080;
/** For what follows the handlers' end: the last writes, `onShutdown`, and letting go of Leases. */
const extraGraceSeconds = 10;
/** A Service goes on sending webhook calls to a pod for a moment after it is told to end. */
const drainSeconds = 5;

/** The kubelet probes the pod's own address, and would restart for ever a process that listens on loopback alone. */
const podAddress = { name: "CRDKIT_MONITORING_HOST", valueFrom: { fieldRef: { fieldPath: "status.podIP" } } };

/** A Deployment that meets the restricted Pod Security level and, for several replicas, a disruption budget. */
function workloadManifests(
  operator: OperatorDefinition,
  installation: Installation,
  { image, replicas }: Workload,
): Manifest[] {
  const { name, namespace, labels } = installation;
  const metadata = { name, namespace, labels };
  const selector = { matchLabels: labels };
  const spread = {
    maxSkew: 1,
    topologyKey: "kubernetes.io/hostname",
    whenUnsatisfiable: "ScheduleAnyway",
    labelSelector: selector,
  };
  const pod = {
    serviceAccountName: name,
    terminationGracePeriodSeconds:
      Math.ceil(operator.shutdownTimeout / 1000) + extraGraceSeconds + (operator.webhooks ? drainSeconds : 0),
    // The image names the user, because OpenShift refuses a pod that does.
    securityContext: { runAsNonRoot: true, seccompProfile: { type: "RuntimeDefault" } },
    containers: [container(operator, image)],
    volumes: [{ name: "tmp", emptyDir: {} }],
    ...(replicas > 1 && { topologySpreadConstraints: [spread] }),
  };
  const deployment = {
    apiVersion: "apps/v1",
    kind: "Deployment",
    metadata,
    spec: {
      replicas,
      // Without coordination, an old and a new pod would both handle every object.
      strategy: { type: operator.coordination.mode === "none" ? "Recreate" : "RollingUpdate" },
      selector,
      template: { metadata: { labels }, spec: pod },
    },
  };
  const budget = {
    apiVersion: "policy/v1",
    kind: "PodDisruptionBudget",
    metadata,
    spec: { maxUnavailable: 1, selector },
  };
  return replicas > 1 ? [deployment, budget] : [deployment];
}

function container(operator: OperatorDefinition, image: string): object {
  const port = operator.monitoring.port || defaultMonitoringPort;
  const { webhooks } = operator;
  const probe = (path: string): object => ({ httpGet: { path, port: "monitoring" }, timeoutSeconds: 5 });
  return {
    name: "operator",
    image,
    env: [
      { name: "CRDKIT_MONITORING_PORT", value: String(port) },
      ...(isLoopback(operator.monitoring.host ?? "") ? [podAddress] : []),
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
