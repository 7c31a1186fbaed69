import { valueAt } from "../../base/json.js";
import { parseNetwork } from "../formats/network.js";
import { dnsSubdomain } from "../metadata/names.js";
import {
  anything,
  at,
  atLeastOneOf,
  atMostItems,
  atMostOneOf,
  before,
  between,
  each,
  exactlyOneOf,
  isSet,
  matching,
  needs,
  oneOf,
  onMostClusters,
  unique,
  type Fields,
  type Rule,
} from "./rule.js";
import {
  address,
  isAddress,
  label,
  labels,
  network,
  optionalPort,
  pathSegment,
  portName,
  portNumber,
  portNumberOrName,
  qualifiedName,
  routableAddress,
  selector,
  serviceName,
  subdomain,
} from "./values.js";

const namedPorts: Rule = (ports: readonly unknown[]) => [
  unique("name"),
  each(ports.length > 1 && needs("name", "when there are several ports"), {
    name: label,
    "port!": portNumber,
    "appProtocol?": qualifiedName,
  }),
];

const uniquePerProtocol = (field: string): Rule =>
  unique(
    field,
    (port: Fields) => Boolean(port[field]) && JSON.stringify([port[field], port.protocol || "TCP"]),
  );

const nodePort: Rule = (port: number) =>
  port !== 0 &&
  (port < 30000 || port > 32767) &&
  onMostClusters("must be from 30000 to 32767, unless the cluster has another range for node ports");

interface ServiceSpec {
  readonly type?: string;
  readonly clusterIP?: string;
  readonly externalIPs?: readonly string[];
  readonly externalTrafficPolicy?: string;
  readonly ipFamilyPolicy?: string;
  readonly sessionAffinity?: string;
}

const service: Rule = (spec: ServiceSpec) => {
  const type = spec.type || "ClusterIP";
  const hasNodePorts = type === "NodePort" || type === "LoadBalancer";
  const clusterIP: Rule = (ip: string) =>
    ip === "None" ? hasNodePorts && `must not be None when type is ${type}` : address;
  return [
    type === "ExternalName"
      ? {
          "externalName!": matching({
            ...dnsSubdomain,
            test: (name) => dnsSubdomain.test(name.replace(/\.$/, "")),
          }),
          "clusterIP clusterIPs ipFamilies ipFamilyPolicy": "must not be set when type is ExternalName",
        }
      : spec.clusterIP !== "None" && needs("ports", "unless clusterIP is None"),
    type !== "LoadBalancer" && [
      { "loadBalancerSourceRanges loadBalancerClass": "may be set only when type is LoadBalancer" },
      "allocateLoadBalancerNodePorts" in spec &&
        at(["allocateLoadBalancerNodePorts"], "may be set only when type is LoadBalancer"),
    ],
    {
      ports: [
        namedPorts,
        uniquePerProtocol("port"),
        uniquePerProtocol("nodePort"),
        each({
          targetPort: (port: unknown) => port !== 0 && portNumberOrName,
          nodePort: (port: number) =>
            type === "ClusterIP"
              ? port !== 0 && "may be set only when type is NodePort or LoadBalancer"
              : nodePort,
        }),
      ],
      selector: labels,
      clusterIP,
      clusterIPs: ([first]: readonly string[]) => [
        first !== spec.clusterIP && "must start with clusterIP",
        atMostItems(2),
        each(clusterIP),
      ],
      ipFamilies: (families: readonly string[]) =>
        (new Set(families).size < families.length && "must have no repeats") ||
        (families.length > 1 &&
          spec.ipFamilyPolicy === "SingleStack" &&
          "must have one item when ipFamilyPolicy is SingleStack"),
      externalIPs: each(routableAddress),
      loadBalancerSourceRanges: each(
        (range: string) => !parseNetwork(range.trim(), "leading zeros") && network,
      ),
      "loadBalancerClass?": qualifiedName,
      externalTrafficPolicy:
        !hasNodePorts &&
        !(type === "ClusterIP" && isSet(spec.externalIPs)) &&
        "may be set only when type is NodePort or LoadBalancer, or with externalIPs",
      healthCheckNodePort: (port: number) =>
        type === "LoadBalancer" && spec.externalTrafficPolicy === "Local"
          ? [optionalPort, nodePort]
          : port !== 0 && "may be set only when type is LoadBalancer and externalTrafficPolicy is Local",
      sessionAffinityConfig: spec.sessionAffinity === "ClientIP" && {
        clientIP: { timeoutSeconds: between(1, 86_400) },
      },
      "trafficDistribution?": oneOf("PreferClose", "PreferSameZone", "PreferSameNode"),
    },
  ];
};

const host = matching({
  test: (name) => dnsSubdomain.test(name.replace(/^\*\./, "")),
  expected: "a host name in lower case with no scheme, port or path, such as example.com or *.example.com",
});

const typedReference: Rule = { "apiGroup?": subdomain, "kind! name!": pathSegment };

const backend: Rule = [
  exactlyOneOf("service resource"),
  {
    resource: typedReference,
    service: {
      "name!": serviceName,
      "port!": ({ name, number }: { name?: string; number?: number }) =>
        name
          ? { name: portName, number: number !== 0 && "must not be set together with name" }
          : { "number!": portNumber },
    },
  },
];

const ingressPath: Rule = ({ pathType }: Fields) => [
  {
    "pathType!": anything,
    "backend!": backend,
    path: (path: string) => !path.startsWith("/") && 'must start with "/"',
  },
  (pathType === "Exact" || pathType === "Prefix") && {
    "path!": (path: string) =>
      /\/\/|\/\.\.?(\/|$)|%2f/i.test(path) && 'must not contain "//", "%2F", or "." or ".." as a segment',
  },
];

const ingress: Rule = (object: Fields) => {
  const annotated = valueAt(object, ["metadata", "annotations", "kubernetes.io/ingress.class"]);
  return {
    "spec!": [
      atLeastOneOf("rules defaultBackend"),
      {
        "ingressClassName?": (name: string) =>
          (annotated ?? name) === name ? subdomain : "must equal the annotation kubernetes.io/ingress.class",
        defaultBackend: backend,
        rules: each({
          host: (name: string) => (isAddress(name) ? "must be a host name, not an IP address" : host),
          http: { "paths!": each(ingressPath) },
        }),
        tls: each({ hosts: each(host), secretName: subdomain }),
      },
    ],
  };
};

const ipBlock: Rule = ({ cidr = "" }: { cidr?: string }) => ({
  "cidr!": network,
  except: each((text: string) => {
    const [outer, inner] = [cidr, text].map((range) => parseNetwork(range, "leading zeros"));
    if (!outer || !inner) return network;
    const hostBits = BigInt(outer.address.bits - outer.prefixLength);
    const isInside =
      inner.address.bits === outer.address.bits &&
      inner.prefixLength > outer.prefixLength &&
      inner.address.value >> hostBits === outer.address.value >> hostBits;
    return !isInside && "must be a smaller range inside cidr";
  }),
});

const policyRule: Rule = {
  ports: each(({ port }: Fields) => ({
    "protocol?": anything,
    "port?": portNumberOrName,
    endPort: typeof port === "number" ? between(port, 65535) : "may be set only when port is a number",
  })),
  "from to": each(
    atLeastOneOf("podSelector namespaceSelector ipBlock"),
    atMostOneOf("podSelector ipBlock"),
    atMostOneOf("namespaceSelector ipBlock"),
    { "podSelector namespaceSelector": selector, ipBlock },
  ),
};

export const networkingKinds: Readonly<Record<string, Rule>> = {
  Service: {
    metadata: {
      name: serviceName,
      generateName: before(36, (prefix: string) => /^\d/.test(prefix) && "must start with a letter"),
    },
    "spec!": service,
  },
  Ingress: ingress,
  IngressClass: {
    "spec!": {
      "controller!": matching({
        test: (name) => /^[a-z\d.-]+\/[\w/.~%!$&'()*+,;=:-]+$/.test(name),
        expected: "a domain and a path, such as example.com/ingress",
      }),
      parameters: ({ scope }: Fields) => [
        typedReference,
        { "scope?": oneOf("Cluster", "Namespace") },
        scope === "Namespace"
          ? { "namespace!": label }
          : { namespace: "may be set only when scope is Namespace" },
      ],
    },
  },
  NetworkPolicy: {
    spec: {
      podSelector: selector,
      "ingress egress": each(policyRule),
      policyTypes: [atMostItems(2), each(oneOf("Ingress", "Egress"))],
    },
  },
  Endpoints: {
    subsets: each(atLeastOneOf("addresses notReadyAddresses"), {
      "addresses notReadyAddresses": each({
        "ip!": routableAddress,
        hostname: label,
        "nodeName?": subdomain,
      }),
      ports: (ports: readonly unknown[]) =>
        each(ports.length > 1 && needs("name", "when there are several ports"), {
          name: label,
          "port!": portNumber,
        }),
    }),
  },
  EndpointSlice: ({ addressType }: Fields) => ({
    "addressType!": anything,
    endpoints: each({
      "addresses!": addressType !== "FQDN" && each(routableAddress),
      "hostname?": label,
      "nodeName?": subdomain,
    }),
    ports: [unique("name"), each({ name: label, "protocol?": anything, "appProtocol?": qualifiedName })],
  }),
};
