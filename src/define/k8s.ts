// `crdkit/crd/k8s`: the parts of built-in kinds that CRDs embed. `embed` gives any other.
import { Deployment } from "../../generated/k8s/apps/v1/Deployment.js";
import { Event } from "../../generated/k8s/core/v1/Event.js";
import { PersistentVolume } from "../../generated/k8s/core/v1/PersistentVolume.js";
import { PersistentVolumeClaim } from "../../generated/k8s/core/v1/PersistentVolumeClaim.js";
import { embed } from "./embed.js";

const pod = "spec.template.spec";
const container = `${pod}.containers[]`;

/** A Pod's labels, annotations and spec. It adds 64 kB of JSON to a CRD. */
export const PodTemplateSpec = embed(Deployment, "spec.template");
export const PodSpec = embed(Deployment, pod);
export const Affinity = embed(Deployment, `${pod}.affinity`);
export const Toleration = embed(Deployment, `${pod}.tolerations[]`);
export const TopologySpreadConstraint = embed(Deployment, `${pod}.topologySpreadConstraints[]`);
export const PodSecurityContext = embed(Deployment, `${pod}.securityContext`);
export const Volume = embed(Deployment, `${pod}.volumes[]`);

export const Container = embed(Deployment, container);
export const ContainerPort = embed(Deployment, `${container}.ports[]`);
export const ResourceRequirements = embed(Deployment, `${container}.resources`);
export const EnvVar = embed(Deployment, `${container}.env[]`);
export const EnvFromSource = embed(Deployment, `${container}.envFrom[]`);
export const Probe = embed(Deployment, `${container}.readinessProbe`);
export const SecurityContext = embed(Deployment, `${container}.securityContext`);
export const VolumeMount = embed(Deployment, `${container}.volumeMounts[]`);

export const PersistentVolumeClaimSpec = embed(PersistentVolumeClaim, "spec");

export const LabelSelector = embed(Deployment, "spec.selector");
export const NodeSelector = embed(PersistentVolume, "spec.nodeAffinity.required");
export const SecretKeySelector = embed(Deployment, `${container}.env[].valueFrom.secretKeyRef`);
export const ConfigMapKeySelector = embed(Deployment, `${container}.env[].valueFrom.configMapKeyRef`);

/** The name of an object in the same namespace. */
export const LocalObjectReference = embed(Deployment, `${pod}.imagePullSecrets[]`);
/** The group, kind and name of an object in the same namespace. */
export const TypedLocalObjectReference = embed(PersistentVolumeClaim, "spec.dataSource");
/** A Secret's name and namespace. */
export const SecretReference = embed(PersistentVolume, "spec.csi.nodeStageSecretRef");
export const ObjectReference = embed(Event, "involvedObject");
