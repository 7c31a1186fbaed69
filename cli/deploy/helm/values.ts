import { podVariables } from "../../../src/operator/environment.js";
import { toYaml } from "../../yaml.js";
import { deployment, type Setup } from "../workload.js";

/** An entry of values.yaml, or a group of them. */
type Value = { readonly about?: string } & (
  { readonly initial: unknown; readonly schema: object } | { readonly fields: Values }
);
type Values = Readonly<Record<string, Value>>;

const label = "[a-z0-9]([-a-z0-9]*[a-z0-9])?";
const text = (initial = "", more = {}): Value => ({ initial, schema: { type: "string", ...more } });
const flag = (initial: boolean): Value => ({ initial, schema: { type: "boolean" } });
const mapping = (initial = {}, more = {}): Value => ({ initial, schema: { type: "object", ...more } });
const texts = (more = {}): Value => mapping({}, { additionalProperties: { type: "string" }, ...more });
const list = (item = {}): Value => ({
  initial: [],
  schema: { type: "array", items: { type: "object", ...item } },
});
const named = { required: ["name"] };

/** values.yaml and its schema, from one table. */
export function valuesFiles(setup: Setup, hasCrds: boolean): [path: string, text: string][] {
  const values = { ...podValues(setup), ...operatorValues(setup), ...extraValues(setup, hasCrds) };
  // Helm hands `global` to every chart that is a dependency of another, and `enabled` is its usual condition.
  const asDependency = { global: mapping(), enabled: flag(true) };
  const schema = {
    $schema: "http://json-schema.org/draft-07/schema#",
    ...schemaOf({ fields: { ...values, ...asDependency } }),
  };
  return [
    ["values.yaml", yamlOf(values).trimStart()],
    ["values.schema.json", `${JSON.stringify(schema, null, 2)}\n`],
  ];
}

function podValues(setup: Setup): Values {
  const pod = deployment(setup).spec.template.spec;
  const [container] = pod.containers;
  const [, repository, tag, digest] = /^(.*?)(?::([^:/@]+))?(?:@(.*))?$/.exec(setup.image)!;
  const single = setup.operator.coordination.mode === "none";
  const reserved = (names: readonly string[]): object => ({ not: { enum: names } });
  return {
    image: {
      about: "The operator's image. A digest takes precedence over the tag.",
      fields: {
        repository: text(repository, { minLength: 1 }),
        tag: text(tag),
        digest: text(digest),
        pullPolicy: text("", { enum: ["", "Always", "IfNotPresent", "Never"] }),
      },
    },
    imagePullSecrets: list(named),
    replicaCount: {
      about: single
        ? "At most 1. The operator has no `coordination`, so each replica would handle every object."
        : "More than one replica also gets a PodDisruptionBudget.",
      initial: setup.replicas,
      schema: { type: "integer", minimum: 0, ...(single && { maximum: 1 }) },
    },
    resources: { about: "Memory grows with the objects that are cached.", ...mapping(container.resources) },
    env: {
      about: "Added to the container and its pod, in the form that a pod spec takes.",
      // These have to agree with the roles and the webhooks, so only the chart sets them.
      ...list({ ...named, properties: { name: reserved(Object.values(podVariables)) } }),
    },
    envFrom: list(),
    volumes: list(named),
    volumeMounts: list(named),
    podAnnotations: texts(),
    podLabels: texts({ propertyNames: reserved(["app.kubernetes.io/name", "app.kubernetes.io/instance"]) }),
    podSecurityContext: {
      about: "These meet the restricted Pod Security level.",
      ...mapping(pod.securityContext),
    },
    securityContext: mapping(container.securityContext),
    nodeSelector: {
      about: "Scheduling. Without topologySpreadConstraints, several replicas are spread over nodes.",
      ...texts(),
    },
    affinity: mapping(),
    tolerations: list(),
    topologySpreadConstraints: list(),
    priorityClassName: text(),
    serviceAccount: {
      about: "Annotations can tie the ServiceAccount to a role in your cloud.",
      fields: { annotations: texts() },
    },
  };
}

function operatorValues({ operator }: Setup): Values {
  const byDefault = operator.namespaces?.join(", ") ?? "all namespaces";
  return {
    watchNamespaces: {
      about: `The namespaces to watch. Each must exist, and gets a Role. If empty: ${byDefault}.`,
      initial: [],
      schema: {
        type: "array",
        uniqueItems: true,
        items: { type: "string", pattern: `^${label}$`, maxLength: 63 },
      },
    },
    ...(operator.coordination.mode !== "none" && {
      leaseName: {
        about:
          `Replicas that share a Lease never handle an object at the same time. If empty: ${operator.name}.\n` +
          "Set it for a second release in one namespace, which watches other namespaces than the first.",
        ...text("", { pattern: `^(${label}(\\.${label})*)?$`, maxLength: 200 }),
      },
    }),
    checkOtherInstalls: {
      about:
        "Refuses a release that would handle the same objects as another installation of the operator.\n" +
        "Whoever runs Helm must be allowed to list Deployments in all namespaces.",
      ...flag(true),
    },
    fullnameOverride: {
      about: "The name of the objects. If empty, it is made from the names of the release and the chart.",
      ...text("", { pattern: "^([a-z]([-a-z0-9]*[a-z0-9])?)?$", maxLength: 50 }),
    },
  };
}

function extraValues({ operator: { webhooks } }: Setup, hasCrds: boolean): Values {
  const crds: Value = {
    about:
      "The CRDs are installed and upgraded with the release, and stay when it is uninstalled.\n" +
      "Only one release in a cluster can own them.",
    fields: { install: flag(true) },
  };
  const certManager: Value = {
    about:
      "Has cert-manager issue the webhooks' certificate and inject its CA.\n" +
      "An issuerRef must name an issuer that fills in ca.crt. If it is empty, the chart brings its own.",
    fields: { enabled: flag(webhooks?.certificate !== undefined), issuerRef: mapping() },
  };
  return {
    ...(hasCrds && { crds }),
    serviceMonitor: {
      about: "Has the Prometheus Operator scrape each replica.",
      fields: { enabled: flag(false), interval: text(), labels: texts() },
    },
    ...(webhooks && { certManager }),
  };
}

function initialOf(value: Value): unknown {
  return "fields" in value ? mapValues(value.fields, initialOf) : value.initial;
}

function schemaOf(value: Value): object {
  const description = value.about?.replaceAll("\n", " ");
  if ("schema" in value) return { description, ...value.schema };
  const properties = mapValues(value.fields, schemaOf);
  return { description, type: "object", additionalProperties: false, properties };
}

function yamlOf(values: Values): string {
  const entries = Object.entries(values).map(([key, value]) => {
    const comment = value.about ? `\n${value.about.replace(/^/gm, "# ")}\n` : "";
    return comment + toYaml([{ [key]: initialOf(value) }]);
  });
  return entries.join("");
}

function mapValues(values: Values, change: (value: Value) => unknown): object {
  return Object.fromEntries(Object.entries(values).map(([key, value]) => [key, change(value)]));
}
