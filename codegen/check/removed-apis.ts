const workloads = "DaemonSet Deployment ReplicaSet StatefulSet ControllerRevision";
const flowControl = "flowcontrol.apiserver.k8s.io";

/**
 * The beta APIs that were on by default and are gone: the minor version that removed each, its kinds unless that was
 * all of them, and its successor unless that is the group's v1.
 */
const removals: readonly (readonly [
  since: number,
  apiVersion: string,
  kinds?: string,
  successor?: string,
])[] = [
  [16, "extensions/v1beta1", workloads, "apps/v1"],
  [16, "extensions/v1beta1", "NetworkPolicy", "networking.k8s.io/v1"],
  [16, "extensions/v1beta1", "PodSecurityPolicy", "Pod Security admission"],
  [16, "apps/v1beta1", workloads],
  [16, "apps/v1beta2", workloads],
  [22, "extensions/v1beta1", "Ingress", "networking.k8s.io/v1"],
  [22, "networking.k8s.io/v1beta1", "Ingress IngressClass"],
  [22, "admissionregistration.k8s.io/v1beta1", "MutatingWebhookConfiguration ValidatingWebhookConfiguration"],
  [22, "apiregistration.k8s.io/v1beta1"],
  [22, "authentication.k8s.io/v1beta1", "TokenReview"],
  [22, "authorization.k8s.io/v1beta1"],
  [22, "certificates.k8s.io/v1beta1", "CertificateSigningRequest"],
  [22, "coordination.k8s.io/v1beta1", "Lease"],
  [22, "rbac.authorization.k8s.io/v1beta1"],
  [22, "scheduling.k8s.io/v1beta1", "PriorityClass"],
  [22, "storage.k8s.io/v1beta1", "CSIDriver CSINode StorageClass VolumeAttachment"],
  [25, "autoscaling/v2beta1", "HorizontalPodAutoscaler", "autoscaling/v2"],
  [25, "batch/v1beta1", "CronJob"],
  [25, "discovery.k8s.io/v1beta1"],
  [25, "events.k8s.io/v1beta1"],
  [25, "node.k8s.io/v1beta1"],
  [25, "policy/v1beta1", "PodDisruptionBudget"],
  [25, "policy/v1beta1", "PodSecurityPolicy", "Pod Security admission"],
  [26, "autoscaling/v2beta2", "HorizontalPodAutoscaler", "autoscaling/v2"],
  [26, `${flowControl}/v1beta1`],
  [27, "storage.k8s.io/v1beta1", "CSIStorageCapacity"],
  [29, `${flowControl}/v1beta2`],
  [32, `${flowControl}/v1beta3`],
];

/** `since` is the first minor version of Kubernetes that does not serve the type. */
export function removalOf(apiVersion: string, kind: string): { since: number; advice: string } | undefined {
  const removal = removals.find(
    ([, gone, kinds]) => gone === apiVersion && (kinds?.split(" ").includes(kind) ?? true),
  );
  return removal && { since: removal[0], advice: `use ${removal[3] ?? apiVersion.replace(/[^/]+$/, "v1")}` };
}
