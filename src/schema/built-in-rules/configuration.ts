import { isRecord, own, parseJson } from "../../base/json.js";
import * as names from "../metadata/names.js";
import { containerResourceName } from "./containers.js";
import { toleration } from "./pods.js";
import {
  anything,
  at,
  atLeast,
  atMostOneOf,
  between,
  each,
  exactlyOneOf,
  keysMatching,
  matching,
  needs,
  oneOf,
  unique,
  type Fields,
  type Rule,
} from "./rule.js";
import {
  amount,
  count,
  dataKey,
  label,
  labels,
  notNegative,
  pathSegment,
  portNumber,
  selector,
  subdomain,
  valuesSuitOperator,
  type Quantities,
} from "./values.js";

type Data = Readonly<Record<string, string>>;

function bytesOf(data: Data = {}, encoding: "utf8" | "base64"): [string, Buffer][] {
  return Object.entries(data).map(([key, text]) => [key, Buffer.from(text, encoding)]);
}

function withinOneMebibyte(values: Iterable<readonly [string, Buffer]>, field: string): Rule {
  const size = [...values].reduce((sum, [, bytes]) => sum + bytes.length, 0);
  return size > 2 ** 20 && at([field], "must have at most 1 MiB in all its values together");
}

const configMap: Rule = ({ data, binaryData }: Readonly<Record<string, Data>>) => [
  { "data binaryData": keysMatching(dataKey) },
  {
    binaryData: each(
      (_, { key }) => own(data, String(key)) !== undefined && "must not also be a key of data",
    ),
  },
  withinOneMebibyte(
    [...bytesOf(data, "utf8"), ...bytesOf(binaryData, "base64")],
    data ? "data" : "binaryData",
  ),
];

interface Secret {
  readonly type?: string;
  readonly metadata?: { readonly annotations?: Data };
  readonly data?: Data;
  readonly stringData?: Data;
}

const secret: Rule = ({ type = "", metadata, data, stringData }: Secret) => {
  const values = new Map([...bytesOf(data, "base64"), ...bytesOf(stringData, "utf8")]);
  const field = stringData && !data ? "stringData" : "data";
  const has = (...keys: string[]): Rule =>
    !keys.some((key) => values.has(key)) &&
    at([field], `must have ${keys.join(" or ")} when type is ${type}`);
  const hasJson = (key: string): Rule => {
    const parsed = parseJson(String(values.get(key) ?? "{}"));
    const place = [own(stringData, key) === undefined ? "data" : "stringData", key];
    return has(key) || (parsed !== null && !isRecord(parsed) && at(place, "must hold a JSON object"));
  };
  const account = "kubernetes.io/service-account.name";
  const byType: Readonly<Record<string, Rule>> = {
    "kubernetes.io/tls": [has("tls.crt"), has("tls.key")],
    "kubernetes.io/basic-auth": has("username", "password"),
    "kubernetes.io/ssh-auth":
      !values.get("ssh-privatekey")?.length && at([field], "must have ssh-privatekey"),
    "kubernetes.io/dockercfg": () => hasJson(".dockercfg"),
    "kubernetes.io/dockerconfigjson": () => hasJson(".dockerconfigjson"),
    "kubernetes.io/service-account-token":
      !metadata?.annotations?.[account] &&
      at(["metadata", "annotations", account], `is required when type is ${type}`),
  };
  return [{ "data stringData": keysMatching(dataKey) }, withinOneMebibyte(values, field), own(byType, type)];
};

const rbac = "rbac.authorization.k8s.io";

const role = (isNamespaced: boolean): Rule => ({
  rules: each({ "verbs!": anything }, ({ nonResourceURLs = [] }: { nonResourceURLs?: readonly string[] }) => {
    if (nonResourceURLs.length === 0) return { "apiGroups! resources!": anything };
    if (isNamespaced) return { nonResourceURLs: "may be set only in a ClusterRole" };
    return { "apiGroups resources resourceNames": "must not be set together with nonResourceURLs" };
  }),
  aggregationRule: { "clusterRoleSelectors!": each(selector) },
});

const binding = (isNamespaced: boolean): Rule => ({
  "roleRef!": {
    apiGroup: oneOf(rbac),
    "kind!": isNamespaced ? oneOf("Role", "ClusterRole") : oneOf("ClusterRole"),
    "name!": pathSegment,
  },
  subjects: each(
    { "kind!": oneOf("ServiceAccount", "User", "Group"), "name!": anything },
    ({ kind }: Fields) =>
      kind === "ServiceAccount"
        ? [
            { name: subdomain, apiGroup: "must not be set for a ServiceAccount" },
            !isNamespaced && needs("namespace", "for a ServiceAccount in a ClusterRoleBinding"),
          ]
        : { apiGroup: oneOf(rbac) },
  ),
});

const quotaName: names.NameRule = {
  test: (name) =>
    names.qualifiedName.test(name) &&
    (/\/|^(requests\.)?hugepages-|^((requests|limits)\.)?(cpu|memory|ephemeral-storage)$|^requests\.storage$/.test(
      name,
    ) ||
      /^(pods|secrets|configmaps|persistentvolumeclaims|replicationcontrollers|resourcequotas)$/.test(name) ||
      /^services(\.nodeports|\.loadbalancers)?$/.test(name)),
  expected: "a resource that a quota knows, such as requests.cpu, pods or count/deployments.apps",
};

const wholeIfCounted: Rule = (quantity: string, { key }) =>
  /^(count\/|pods$|secrets$|configmaps$|services|persistentvolumeclaims$)/.test(String(key)) &&
  amount(quantity) % 1000 > 0 &&
  "must be a whole number";

/** From the least to the most. */
const limitBounds = ["min", "defaultRequest", "default", "max"];

const limit: Rule = (item: Readonly<Record<string, Quantities>> & { readonly type?: string }) => [
  { "type!": (type: string) => !type.includes("/") && oneOf("Container", "Pod", "PersistentVolumeClaim") },
  (item.type === "Container" || item.type === "Pod") && {
    "min max default defaultRequest maxLimitRequestRatio": keysMatching(containerResourceName),
  },
  item.type === "Pod" &&
    ["default", "defaultRequest"].map((field) => ({ [field]: each("must not be set when type is Pod") })),
  item.type === "PersistentVolumeClaim" &&
    (item.min?.storage ?? item.max?.storage) === undefined &&
    "must have a min or a max for storage",
  limitBounds.map((lower, index) => ({
    [lower]: each((quantity: string, { key }) => {
      const upper = limitBounds
        .slice(index + 1)
        .find((one) => amount(quantity) > amount(own(item[one], String(key))));
      return upper && `must be at most its ${upper}`;
    }),
  })),
  { maxLimitRequestRatio: each((ratio: string) => amount(ratio) < 1000 && "must be at least 1") },
];

const wildcardAlone: Rule = (list: readonly string[]) =>
  list.includes("*") && list.length > 1 && 'must have nothing beside "*"';

const webhooks: Rule = {
  webhooks: [
    unique("name"),
    each({
      "name!": (name: string) =>
        name.split(".").length < 3 ? "must have at least three parts, such as pods.example.com" : subdomain,
      "sideEffects!": oneOf("None", "NoneOnDryRun"),
      "admissionReviewVersions!": (versions: readonly string[]) =>
        !versions.includes("v1") && !versions.includes("v1beta1")
          ? "must have v1 or v1beta1"
          : [each(label), new Set(versions).size < versions.length && "must have no repeats"],
      "failurePolicy? matchPolicy? reinvocationPolicy?": anything,
      timeoutSeconds: between(1, 30),
      "namespaceSelector objectSelector": selector,
      "clientConfig!": [
        exactlyOneOf("service url"),
        {
          url: matching({
            test: (url) => /^https:\/\/[^/@?#]+(\/[^?#]*)?\??#?$/i.test(url),
            expected: "an https URL with no login, query or fragment",
          }),
          service: {
            "name! namespace!": anything,
            port: portNumber,
            path: (path: string) => !path.startsWith("/") && 'must start with "/"',
          },
        },
      ],
      rules: each({
        "operations! apiGroups! apiVersions!": wildcardAlone,
        "resources!": anything,
        "operations apiVersions resources": each((text: string) => text === "" && "must not be empty"),
        "scope?": oneOf("Cluster", "Namespaced", "*"),
      }),
      matchConditions: [unique("name"), each({ "name! expression!": anything })],
    }),
  ],
};

export const configurationKinds: Readonly<Record<string, Rule>> = {
  ConfigMap: configMap,
  Secret: secret,
  Role: role(true),
  ClusterRole: role(false),
  RoleBinding: binding(true),
  ClusterRoleBinding: binding(false),
  Namespace: {
    metadata: {
      labels: each(
        (_, { key }) =>
          /^pod-security\.kubernetes\.io\/(enforce|audit|warn)$/.test(String(key)) &&
          oneOf("privileged", "baseline", "restricted"),
      ),
    },
  },
  ResourceQuota: {
    spec: {
      hard: [keysMatching(quotaName), each(notNegative, wholeIfCounted)],
      scopeSelector: { matchExpressions: each(valuesSuitOperator, { "scopeName! operator!": anything }) },
    },
  },
  LimitRange: { spec: { limits: [unique("type"), each(limit)] } },
  PriorityClass: ({ metadata }: { metadata?: { name?: string } }) =>
    metadata?.name?.startsWith("system-")
      ? !/^system-(node|cluster)-critical$/.test(metadata.name) &&
        at(["metadata", "name"], 'must not start with "system-"')
      : {
          value: (value: number) => value > 1e9 && "must be at most 1000000000",
          "preemptionPolicy?": anything,
        },
  RuntimeClass: { "handler!": label, scheduling: { nodeSelector: labels, tolerations: each(toleration) } },
  Lease: { spec: { leaseDurationSeconds: atLeast(1), leaseTransitions: count } },
  APIService: ({ spec = {} }: { spec?: Readonly<Record<string, string>> }) => ({
    metadata: { name: oneOf(`${spec.version ?? ""}.${spec.group ?? ""}`) },
    "spec!": [
      atMostOneOf("caBundle insecureSkipTLSVerify"),
      {
        "version!": label,
        insecureSkipTLSVerify: !spec.service && "may be set only with a service",
        "groupPriorityMinimum!": between(1, 20_000),
        "versionPriority!": between(1, 1000),
        service: { "name! namespace!": anything, port: portNumber },
      },
    ],
  }),
  MutatingWebhookConfiguration: webhooks,
  ValidatingWebhookConfiguration: webhooks,
};
