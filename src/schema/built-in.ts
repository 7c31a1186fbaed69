import { own } from "../base/json.js";
import type { Descriptor } from "./kind.js";
import { dnsLabel, dnsSubdomain, type NameRule, pathSegment } from "./metadata/names.js";
import { perNode, valuesSchema } from "./nodes.js";
import type { Schema } from "./schema.js";

const subdomainKinds = [
  "ConfigMap",
  "CronJob",
  "DaemonSet",
  "Deployment",
  "Endpoints",
  "EndpointSlice",
  "HorizontalPodAutoscaler",
  "Ingress",
  "IngressClass",
  "Job",
  "Lease",
  "LimitRange",
  "MutatingWebhookConfiguration",
  "NetworkPolicy",
  "Node",
  "PersistentVolume",
  "PersistentVolumeClaim",
  "Pod",
  "PodTemplate",
  "PriorityClass",
  "ReplicaSet",
  "ReplicationController",
  "ResourceQuota",
  "RuntimeClass",
  "Secret",
  "ServiceAccount",
  "StorageClass",
  "ValidatingWebhookConfiguration",
];
const nameRules: Readonly<Record<string, NameRule>> = {
  ...Object.fromEntries(subdomainKinds.map((kind) => [kind, dnsSubdomain])),
  Namespace: dnsLabel,
  Service: dnsLabel,
  StatefulSet: dnsLabel,
};

/** Each built-in kind has its own rule. Those not listed get the one that holds for all, which allows `system:admin`. */
export function builtInNameRule({ kind }: Descriptor): NameRule {
  return own(nameRules, kind) ?? pathSegment;
}

/** Many fields that the schemas call required are defaulted or optional in practice. These never are. */
const alwaysRequired = new Set([
  "containers",
  "containerPort",
  "jobTemplate",
  "mountPath",
  "roleRef",
  "schedule",
]);

/**
 * What a built-in kind's schema really guarantees. The server does not validate against it: it decodes into
 * Go types, where null and the empty string mean "unset", and then runs code that the schema does not describe.
 */
export const asDecodedByGo: (schema: Schema) => Schema = perNode((schema) => {
  const { properties, items, required, format, enum: choices, type } = schema;
  const values = valuesSchema(schema);
  const relaxed: Schema = {
    ...(type && { type }),
    ...(schema.preserveUnknown && { preserveUnknown: true }),
    ...(properties && {
      properties: Object.fromEntries(
        Object.entries(properties).map(([key, field]) => [key, asDecodedByGo(field)]),
      ),
    }),
    ...(required && { required: required.filter((key) => alwaysRequired.has(key)) }),
    ...(values && { additionalProperties: asDecodedByGo(values) }),
    ...(items && { items: { ...asDecodedByGo(items), nullable: true } }),
    ...(choices && { enum: choices.includes("") ? choices : [...choices, ""] }),
  };
  // Quantities may be fractions, and the schemas do not always tell them from int-or-string.
  if (schema.intOrString || schema.oneOf || schema.anyOf)
    return { anyOf: [{ type: "string" }, { type: "number" }] };
  if (type === "object" && !properties && !values) return { preserveUnknown: true };
  if (format === "int32") return { ...relaxed, minimum: -(2 ** 31), maximum: 2 ** 31 - 1 };
  return format === "byte" || format === "date-time" ? { ...relaxed, format: `go:${format}` } : relaxed;
});
