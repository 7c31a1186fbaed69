import type { Path } from "../problem.js";
import { container, resourceList, securityContext, userId } from "./containers.js";
import {
  anything,
  at,
  atLeast,
  atMostItems,
  between,
  each,
  exactlyOneOf,
  matching,
  needs,
  oneOf,
  repeats,
  unique,
  type Fields,
  type Rule,
} from "./rule.js";
import {
  address,
  annotations,
  label,
  labels,
  labelValue,
  nodeSelector,
  nodeSelectorTerm,
  qualifiedName,
  selector,
  subdomain,
} from "./values.js";
import { volume } from "./volumes.js";

interface Named {
  readonly name?: string;
}

interface Port {
  readonly containerPort?: number;
  readonly hostPort?: number;
  readonly hostIP?: string;
  readonly protocol?: string;
}

export interface PodSpec {
  readonly containers?: readonly (Named & { readonly ports?: readonly Port[] })[];
  readonly initContainers?: readonly Named[];
  readonly volumes?: readonly (Named & Fields)[];
  readonly resourceClaims?: readonly Named[];
  readonly restartPolicy?: string;
  readonly terminationGracePeriodSeconds?: number;
  readonly dnsPolicy?: string;
  readonly dnsConfig?: Fields;
  readonly hostNetwork?: boolean;
  readonly hostPID?: boolean;
  readonly hostUsers?: boolean;
}

const weight = between(1, 100);
const affinityTerm: Rule = {
  "labelSelector namespaceSelector": selector,
  namespaces: each(label),
  "topologyKey!": qualifiedName,
  "matchLabelKeys mismatchLabelKeys": each(qualifiedName),
};

const affinity: Rule = {
  nodeAffinity: {
    requiredDuringSchedulingIgnoredDuringExecution: nodeSelector,
    preferredDuringSchedulingIgnoredDuringExecution: each({
      "weight!": weight,
      preference: nodeSelectorTerm,
    }),
  },
  "podAffinity podAntiAffinity": {
    requiredDuringSchedulingIgnoredDuringExecution: each(affinityTerm),
    preferredDuringSchedulingIgnoredDuringExecution: each({
      "weight!": weight,
      "podAffinityTerm!": affinityTerm,
    }),
  },
};

export const toleration: Rule = ({ key, operator, effect }: Readonly<Record<string, string>>) => [
  !key && operator !== "Exists" && at(["operator"], "must be Exists when there is no key"),
  {
    key: qualifiedName,
    value: operator === "Exists" ? "must not be set when operator is Exists" : labelValue,
    tolerationSeconds: effect !== "NoExecute" && "may be set only when effect is NoExecute",
  },
];

type Spread = Readonly<Record<string, string>>;

const spread: Rule = [
  unique(
    "topologyKey",
    ({ topologyKey, whenUnsatisfiable }: Spread) => `${topologyKey} ${whenUnsatisfiable}`,
  ),
  each(({ whenUnsatisfiable, labelSelector }: Spread) => ({
    "maxSkew!": atLeast(1),
    "topologyKey! whenUnsatisfiable! nodeAffinityPolicy? nodeTaintsPolicy?": anything,
    minDomains: whenUnsatisfiable === "DoNotSchedule" ? atLeast(1) : "may be set only with DoNotSchedule",
    labelSelector: selector,
    matchLabelKeys: labelSelector ? each(qualifiedName) : "may be set only with a labelSelector",
  })),
];

const searchDomain = matching({
  test: (domain) => /^(\.|_?[a-z\d]([\w-]*[a-z\d])?(\._?[a-z\d]([\w-]*[a-z\d])?)*\.?)$/.test(domain),
  expected: "a domain in lower case, such as svc.cluster.local",
});
const sysctlName = matching({
  test: (name) => name.split(/[./]/).every((part) => /^(?![-_])[a-z\d_-]+(?<![-_])$/.test(part)),
  expected: "a name such as net.core.somaxconn",
});

const fields: Rule = {
  "containers!": each(container),
  initContainers: each(container, ({ restartPolicy }: Fields) => ({
    "lifecycle livenessProbe readinessProbe startupProbe":
      restartPolicy !== "Always" && "may be set on an init container only with restartPolicy: Always",
  })),
  ephemeralContainers: "can be added only to a running Pod, as by kubectl debug",
  "serviceAccountName nodeName priorityClassName runtimeClassName?": subdomain,
  "preemptionPolicy?": anything,
  activeDeadlineSeconds: between(1, 2 ** 31 - 1),
  nodeSelector: labels,
  affinity,
  tolerations: each(toleration),
  topologySpreadConstraints: spread,
  hostAliases: each({ "ip!": address, hostnames: each(subdomain) }),
  dnsConfig: {
    nameservers: [atMostItems(3), each(address)],
    searches: [atMostItems(32), each(searchDomain)],
    options: each({ "name!": anything }),
  },
  securityContext: [
    securityContext,
    {
      fsGroup: userId,
      supplementalGroups: each(userId),
      sysctls: [unique("name"), each({ "name!": sysctlName })],
      "fsGroupChangePolicy? supplementalGroupsPolicy?": anything,
      "seLinuxChangePolicy?": oneOf("Recursive", "MountOption"),
    },
  ],
  readinessGates: each({ "conditionType!": qualifiedName }),
  schedulingGates: [unique("name"), each({ "name!": qualifiedName })],
  resourceClaims: [
    unique("name"),
    each(exactlyOneOf("resourceClaimName resourceClaimTemplateName"), {
      "name!": label,
      "resourceClaimName resourceClaimTemplateName": subdomain,
    }),
  ],
  overhead: resourceList,
  os: { "name!": oneOf("linux", "windows") },
};

const nameAmong = (items: readonly Named[], what: string): Rule => {
  const names = new Set(items.map(({ name }) => name));
  return { name: (name: string) => !names.has(name) && `must be the name of ${what}` };
};

/** What one part of a Pod asks of another. */
function references(spec: PodSpec, claimTemplates: readonly Named[]): Rule {
  const { volumes = [], resourceClaims = [], terminationGracePeriodSeconds: grace = 30 } = spec;
  const claims = volumes.filter((one) => one.persistentVolumeClaim ?? one.ephemeral);
  const isReplaced = ({ name }: Named): boolean => claimTemplates.some((claim) => claim.name === name);
  const sleep: Rule = {
    seconds: (seconds: number) =>
      seconds > (grace < 0 ? 1 : grace) &&
      "must be at most terminationGracePeriodSeconds, which is 30 by default",
  };
  const names = (["initContainers", "containers"] as const).flatMap((list) =>
    (spec[list] ?? []).map(({ name }, index): [unknown, Path] => [name, [list, index, "name"]]),
  );
  return [
    repeats(names, "container"),
    {
      volumes: [
        unique("name", (one: Named) => !isReplaced(one) && one.name),
        each((one: Named) => !isReplaced(one) && volume),
      ],
      "containers initContainers": each({
        volumeMounts: each(nameAmong([...volumes, ...claimTemplates], "one of the Pod's volumes")),
        volumeDevices: each(nameAmong([...claims, ...claimTemplates], "a volume that is a claim")),
        resources: { claims: each(nameAmong(resourceClaims, "one of the Pod's resourceClaims")) },
        lifecycle: { "postStart preStop": { sleep } },
      }),
    },
  ];
}

const host: Rule = ({ containers = [], hostNetwork, hostPID, hostUsers, dnsPolicy, dnsConfig }: PodSpec) => [
  repeats(
    containers.flatMap(({ ports = [] }, index) =>
      ports.map(({ hostPort, hostIP = "", protocol }, position): [unknown, Path] => [
        Boolean(hostPort) && `${hostIP} ${hostPort} ${protocol || "TCP"}`,
        ["containers", index, "ports", position, "hostPort"],
      ]),
    ),
    "port",
  ),
  hostNetwork && {
    containers: each({
      ports: each(({ hostPort, containerPort }: Port) => ({
        hostPort: hostPort !== 0 && hostPort !== containerPort && "must equal containerPort with hostNetwork",
      })),
    }),
  },
  hostPID && { shareProcessNamespace: "must not be set together with hostPID" },
  hostUsers === false && { "hostNetwork hostPID hostIPC": "must not be set when hostUsers is false" },
  dnsPolicy === "None" &&
    (dnsConfig
      ? { dnsConfig: needs("nameservers", "when dnsPolicy is None") }
      : needs("dnsConfig", "when dnsPolicy is None")),
];

/**
 * `claimTemplates` are given for a StatefulSet. Its Pods get a volume for each, which replaces any of the same name,
 * and a hostname and subdomain of their own.
 */
export const podSpec = (claimTemplates?: readonly Named[]): Rule => [
  fields,
  host,
  ({ serviceAccountName }: Fields) => !serviceAccountName && { serviceAccount: subdomain },
  (spec: PodSpec) => references(spec, claimTemplates ?? []),
  !claimTemplates && { "hostname subdomain": label },
];

export const podTemplate = (claimTemplates?: readonly Named[]): Rule => ({
  metadata: { labels, annotations },
  "spec!": podSpec(claimTemplates),
});
