import { own } from "../../base/json.js";
import * as names from "../metadata/names.js";
import {
  anything,
  at,
  atLeast,
  atLeastOneOf,
  atMostOneOf,
  before,
  between,
  each,
  exactlyOneOf,
  keysMatching,
  matching,
  needs,
  oneOf,
  unique,
  type Rule,
} from "./rule.js";
import {
  amount,
  count,
  dataKey,
  label,
  noBacksteps,
  notNegative,
  optionalPort,
  portName,
  portNumber,
  portNumberOrName,
  relativePath,
  subdomain,
  type Quantities,
  type Quantity,
} from "./values.js";

const isExtended = (resource: string): boolean =>
  resource.includes("/") && !resource.includes("kubernetes.io/");
const isHugePages = (resource: string): boolean => resource.startsWith("hugepages-");

export const containerResourceName: names.NameRule = {
  test: (name) =>
    names.qualifiedName.test(name) && /^(cpu|memory|ephemeral-storage|hugepages-.*|.*\/.*)$/.test(name),
  expected: "cpu, memory, ephemeral-storage, hugepages-SIZE, or a name with a domain such as example.com/gpu",
};

export const resourceList: Rule = [
  keysMatching(containerResourceName),
  each(
    notNegative,
    (quantity: Quantity, { key }) =>
      isExtended(String(key)) && amount(quantity) % 1000 > 0 && "must be a whole number",
  ),
];

const resources: Rule = ({ limits = {}, requests = {} }: Readonly<Record<string, Quantities>>) => [
  { "limits requests": resourceList, claims: each({ "name!": anything }) },
  Object.entries(requests).map(([name, request]) => {
    const [wanted, limit] = [amount(request), amount(own(limits, name))];
    if (!isExtended(name) && !isHugePages(name))
      return wanted > limit && at(["requests", name], "must be at most its limit");
    const differs = own(limits, name) === undefined || wanted < limit || wanted > limit;
    return differs && at(["requests", name], "must have an equal limit, since it cannot be overcommitted");
  }),
  Object.keys({ ...limits, ...requests }).some(isHugePages) &&
    !["cpu", "memory"].some((name) => name in limits || name in requests) &&
    "must have cpu or memory beside huge pages",
];

/** A field of the Pod, for the downward API. */
export const podField = (...paths: string[]): Rule => ({
  apiVersion: oneOf("v1"),
  "fieldPath!": (path: string) => {
    const [, map, key = ""] = /^metadata\.(labels|annotations)\['(.*)'\]$/.exec(path) ?? [];
    if (map)
      return !names.qualifiedName.test(map === "labels" ? key : key.toLowerCase()) && "has an invalid key";
    // An old name of spec.nodeName.
    if (path === "spec.host") return undefined;
    return oneOf("metadata.name", "metadata.namespace", "metadata.uid", ...paths, "metadata.labels['KEY']");
  },
});

const byteUnits = ["", ..."kMGTPE", ...[..."KMGTPE"].map((unit) => `${unit}i`)].map((unit) => `1${unit}`);

export const containerResource: Rule = ({ resource = "" }: { resource?: string }) => ({
  "resource!": matching({
    test: (name) => /^(limits|requests)\.(cpu|memory|ephemeral-storage|hugepages-.*)$/.test(name),
    expected: "a limit or a request, such as limits.cpu or requests.memory",
  }),
  divisor: (divisor: Quantity) => {
    const units = resource.endsWith(".cpu") ? ["1m", "1"] : byteUnits;
    return !["0", ...units].map(amount).includes(amount(divisor)) && oneOf(...units);
  },
});

const variableName: Rule = [
  matching({ test: (name) => /^[ -<>-~]+$/.test(name), expected: 'printable ASCII without "="' }),
  before(
    32,
    matching({
      test: (name) => /^(?!\d)[\w.-]+$/.test(name),
      expected: 'letters, digits, "_", "-" and ".", and not start with a digit',
    }),
  ),
];

const variable: Rule = [
  atMostOneOf("value valueFrom"),
  {
    "name!": variableName,
    valueFrom: [
      // A server drops fileKeyRef unless its feature is on.
      atLeastOneOf("fieldRef resourceFieldRef configMapKeyRef secretKeyRef fileKeyRef"),
      atMostOneOf("fieldRef resourceFieldRef configMapKeyRef secretKeyRef"),
      {
        fieldRef: podField(
          ...["nodeName", "serviceAccountName"].map((field) => `spec.${field}`),
          ...["hostIP", "hostIPs", "podIP", "podIPs"].map((field) => `status.${field}`),
        ),
        resourceFieldRef: containerResource,
        "configMapKeyRef secretKeyRef": { "name!": subdomain, "key!": matching(dataKey) },
      },
    ],
  },
];

const actions: Rule = {
  exec: { "command!": anything },
  httpGet: {
    "port!": portNumberOrName,
    httpHeaders: each({
      "name!": matching({ test: (name) => /^[a-z\d-]+$/i.test(name), expected: 'letters, digits and "-"' }),
    }),
  },
  tcpSocket: { "port!": portNumberOrName },
  grpc: { "port!": portNumber },
  sleep: { seconds: count },
};

const probe: Rule = [
  exactlyOneOf("exec httpGet tcpSocket grpc"),
  actions,
  {
    "initialDelaySeconds timeoutSeconds periodSeconds successThreshold failureThreshold": count,
    terminationGracePeriodSeconds: atLeast(1),
  },
];

export const userId = between(0, 2 ** 31 - 1);

const profile: Rule = ({ type, localhostProfile }: { type?: string; localhostProfile?: string }) => [
  { "type!": anything },
  type === "Localhost"
    ? localhostProfile === undefined && needs("localhostProfile", "when type is Localhost")
    : { "localhostProfile?": "may be set only when type is Localhost" },
];

/** What the security contexts of Pods and of containers share. */
export const securityContext: Rule = {
  "runAsUser runAsGroup": userId,
  "seccompProfile appArmorProfile": profile,
  seccompProfile: { localhostProfile: relativePath },
  windowsOptions: { "gmsaCredentialSpecName?": subdomain, "gmsaCredentialSpec? runAsUserName?": anything },
};

interface Privileges {
  readonly privileged?: boolean;
  readonly allowPrivilegeEscalation?: boolean;
  readonly capabilities?: { readonly add?: readonly string[] };
}

const privileges: Rule = ({ privileged, allowPrivilegeEscalation, capabilities }: Privileges) =>
  allowPrivilegeEscalation === false &&
  (privileged === true || capabilities?.add?.includes("CAP_SYS_ADMIN")) &&
  at(
    ["allowPrivilegeEscalation"],
    "must not be false in a container that is privileged or adds CAP_SYS_ADMIN",
  );

interface Mount {
  readonly readOnly?: boolean;
  readonly recursiveReadOnly?: string;
}

export const container: Rule = ({ securityContext: own }: { securityContext?: Privileges }) => ({
  "name!": label,
  "image!": anything,
  ports: [unique("name"), each({ name: portName, "containerPort!": portNumber, hostPort: optionalPort })],
  env: each(variable),
  envFrom: each(exactlyOneOf("configMapRef secretRef"), {
    prefix: variableName,
    "configMapRef secretRef": { "name!": matching(names.asPrefix(names.dnsSubdomain)) },
  }),
  resources,
  resizePolicy: [
    unique("resourceName"),
    each({
      "resourceName!": oneOf("cpu", "memory"),
      "restartPolicy!": oneOf("NotRequired", "RestartContainer"),
    }),
  ],
  volumeMounts: [
    unique("mountPath"),
    each(atMostOneOf("subPath subPathExpr"), ({ readOnly, recursiveReadOnly }: Mount) => ({
      "name! mountPath!": anything,
      "subPath subPathExpr": relativePath,
      "mountPropagation?": (mode: string) =>
        mode === "Bidirectional" && !own?.privileged && "may be Bidirectional only in a privileged container",
      "recursiveReadOnly?": oneOf("Disabled", "IfPossible", "Enabled"),
      recursiveReadOnly: recursiveReadOnly !== "Disabled" && !readOnly && "needs readOnly: true",
    })),
  ],
  volumeDevices: [
    unique("name"),
    unique("devicePath"),
    each({ "name!": anything, "devicePath!": noBacksteps }),
  ],
  "livenessProbe readinessProbe startupProbe": probe,
  "livenessProbe startupProbe": { successThreshold: (value: number) => value > 1 && "must be 1" },
  readinessProbe: { terminationGracePeriodSeconds: "must not be set in a readiness probe" },
  lifecycle: { "postStart preStop": [exactlyOneOf("exec httpGet tcpSocket sleep"), actions] },
  securityContext: [securityContext, privileges],
});
