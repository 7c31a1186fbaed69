import { jsonEqual } from "../../../src/base/json.js";
import type { Crd } from "../../../src/crd/crd.js";
import { scopeOf } from "../../../src/handlers/scope.js";
import { podVariables } from "../../../src/operator/environment.js";
import { webhookManifests } from "../../../src/webhooks/manifests.js";
import { filledTemplates } from "../../templates.js";
import { toYaml } from "../../yaml.js";
import { crdManifest } from "../crds.js";
import { deployment, disruptionBudget, type Setup } from "../workload.js";
import { rbacTemplates } from "./rbac.js";
import { Release } from "./release.js";
import { action, Block, Entries, fromValues, splice, toTemplate } from "./template.js";
import { valuesFiles } from "./values.js";

const withCertManager = "if .Values.certManager.enabled";
const injectCa = "cert-manager.io/inject-ca-from";
const certificateFolder = "/etc/webhook-certificate";

/** A Helm chart, by path. It holds the objects of the plain manifests, with values put in their places. */
export function chartFiles(setup: Setup, crds: readonly Crd[]): Map<string, string> {
  const { operator, installation } = setup;
  const release = new Release(setup);
  const files = new Map([
    ["Chart.yaml", toYaml([chartMetadata(setup)])],
    ...valuesFiles(setup, crds.length > 0),
    ...filledTemplates("helm", {
      CHART: installation.name,
      NAME: operator.name,
      MODE: operator.coordination.mode,
      DIVISIBLE: String(operator.handlers.every(({ kind }) => kind.namespaced && !scopeOf(kind).namespaces)),
      LEASE_NAMESPACE: JSON.stringify(operator.coordination.namespace ?? ""),
    }),
  ]);
  const add = (name: string, documents: readonly unknown[]): unknown =>
    files.set(`templates/${name}.yaml`, toTemplate(documents));

  add("rbac", rbacTemplates(setup));
  add("deployment", [deploymentTemplate(release)]);
  if (release.replicas > 1) {
    const budget = release.labelled(disruptionBudget(release.installation));
    add("poddisruptionbudget", [forSeveralReplicas([budget])]);
  }
  if (operator.webhooks) add("webhooks", webhookTemplates(release));
  else files.delete("templates/certificates.yaml");
  // Helm never upgrades what is in a chart's own crds/ folder.
  for (const crd of crds) {
    add(`crds/${crd.name}`, [new Block("if .Values.crds.install", [crdTemplate(crd, release)])]);
  }
  return files;
}

function chartMetadata({ operator, installation }: Setup): object {
  return {
    apiVersion: "v2",
    name: installation.name,
    description: `The Kubernetes operator ${operator.name}`,
    type: "application",
    version: "0.1.0",
  };
}

function forSeveralReplicas(body: unknown): Block {
  return new Block("if gt (int .Values.replicaCount) 1", body);
}

function deploymentTemplate(release: Release): object {
  const { webhooks, coordination } = release.operator;
  const plain = deployment(release);
  const { containers, topologySpreadConstraints: spread, ...pod } = plain.spec.template.spec;
  const certManager = (item: object): Block[] => (webhooks ? [new Block(withCertManager, [item])] : []);
  const variable = (name: string, value: string, pipeline: string): Block =>
    new Block(`with .Values.${value}`, [{ name, value: action(pipeline) }]);

  const container = {
    name: containers[0].name,
    image: release.image,
    imagePullPolicy: new Block("with .Values.image.pullPolicy", action(".")),
    ...containers[0],
    env: [
      ...containers[0].env,
      ...certManager({ name: podVariables.certificateFolder, value: certificateFolder }),
      variable(podVariables.namespaces, "watchNamespaces", 'join "," . | quote'),
      ...(coordination.mode === "none" ? [] : [variable(podVariables.leaseName, "leaseName", "quote .")]),
      fromValues("env"),
    ],
    resources: fromValues("resources"),
    securityContext: fromValues("securityContext"),
    volumeMounts: [
      ...containers[0].volumeMounts,
      ...certManager({ name: "webhook-certificate", mountPath: certificateFolder, readOnly: true }),
      fromValues("volumeMounts"),
    ],
    envFrom: fromValues("envFrom"),
  };
  const secretName = `${release.installation.name}-webhooks-tls`;
  const template = {
    metadata: {
      labels: new Entries([release.installation.labels, fromValues("podLabels")]),
      annotations: fromValues("podAnnotations"),
    },
    spec: {
      ...pod,
      securityContext: fromValues("podSecurityContext"),
      volumes: [
        ...pod.volumes,
        ...certManager({ name: "webhook-certificate", secret: { secretName } }),
        fromValues("volumes"),
      ],
      containers: [container],
      imagePullSecrets: fromValues("imagePullSecrets"),
      priorityClassName: new Block("with .Values.priorityClassName", action("quote .")),
      nodeSelector: fromValues("nodeSelector"),
      affinity: fromValues("affinity"),
      tolerations: fromValues("tolerations"),
      topologySpreadConstraints: new Block(
        "with .Values.topologySpreadConstraints",
        splice("toYaml ."),
        spread && forSeveralReplicas(spread),
      ),
    },
  };
  const spec = { ...plain.spec, replicas: action("int .Values.replicaCount"), template };
  // other-installs.yaml reads it from the Deployments that are running.
  const annotations = {
    [`${release.operator.name}/crdkit-lease`]: action(`${release.helper("lease")} | quote`),
  };
  return release.labelled({ ...plain, spec }, coordination.mode === "none" ? {} : { annotations });
}

function webhookTemplates(release: Release): object[] {
  const { operator, installation } = release;
  const namespaces = [splice("toYaml .Values.watchNamespaces")];
  const narrowed = webhookManifests({ ...operator, namespaces }, installation);
  return webhookManifests(operator, installation).map((manifest, position) => {
    if (manifest.kind === "Service") return release.labelled(manifest);
    const webhooks = (manifest.webhooks as object[]).map((webhook, index) =>
      either(".Values.watchNamespaces", (narrowed[position]!.webhooks as object[])[index]!, webhook),
    );
    const annotations = new Block(withCertManager, caInjection(release));
    return release.labelled({ ...manifest, webhooks }, { annotations });
  });
}

/** One mapping for two, with a condition around each field in which they differ. */
function either(condition: string, ifSet: object, otherwise: object): object {
  const [first, second] = [ifSet, otherwise] as Record<string, unknown>[];
  const field = (a: unknown, b: unknown): unknown => {
    if (jsonEqual(a, b)) return a;
    return a === undefined ? new Block(`if not ${condition}`, b) : new Block(`if ${condition}`, a, b);
  };
  const keys = Object.keys({ ...first, ...second });
  return Object.fromEntries(keys.map((key) => [key, field(first![key], second![key])]));
}

function caInjection({ installation }: Release): object {
  return { [injectCa]: `${action(".Release.Namespace")}/${installation.name}-webhooks` };
}

function crdTemplate(crd: Crd, release: Release): object {
  const manifest = crdManifest(crd, release);
  const converted = release.operator.webhooks?.conversions.has(crd.name) ?? false;
  // The source may come from another chart. Helm would delete a CRD that is marked as a hook, to make it anew.
  const foreign = (key: string): boolean => /\bhelm\.sh\//.test(key) || (converted && key === injectCa);
  const own = Object.entries(manifest.metadata.annotations ?? {}).filter(([key]) => !foreign(key));
  const annotations = new Entries([
    // Deleting a CRD deletes all its objects.
    { ...Object.fromEntries(own), "helm.sh/resource-policy": "keep" },
    ...(converted ? [new Block(withCertManager, caInjection(release))] : []),
  ]);
  return { ...manifest, metadata: { ...manifest.metadata, annotations } };
}
