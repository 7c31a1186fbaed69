import type { Descriptor } from "../kind.js";
import type { Schema } from "../schema.js";
import { containerResourceName } from "./containers.js";
import {
  anything,
  at,
  atLeast,
  atLeastOneOf,
  between,
  each,
  exactlyOneOf,
  matching,
  needs,
  oneOf,
  type Fields,
  type Rule,
} from "./rule.js";
import { label, pathSegment, positive } from "./values.js";

const reference: Rule = { "kind! name!": pathSegment };
const metric: Rule = { "name!": pathSegment };
const target = (values: Rule): Rule => [
  values,
  {
    "type!": oneOf("Utilization", "Value", "AverageValue"),
    "value averageValue": positive,
    averageUtilization: atLeast(1),
  },
];
const usage = target(exactlyOneOf("averageUtilization averageValue"));

const sources: Readonly<Record<string, Rule>> = {
  Resource: { "name!": anything, "target!": usage },
  ContainerResource: { "name!": matching(containerResourceName), "container!": label, "target!": usage },
  Pods: { "metric!": metric, "target!": target({ "averageValue!": anything }) },
  Object: {
    "describedObject!": reference,
    "metric!": metric,
    "target!": target(atLeastOneOf("value averageValue")),
  },
  External: { "metric!": metric, "target!": target(exactlyOneOf("value averageValue")) },
};

const metricSource: Rule = ({ type = "" }: { type?: string }) => [
  { "type!": oneOf(...Object.keys(sources)) },
  Object.hasOwn(sources, type) &&
    Object.entries(sources).map(([name, rule]) => {
      const field = name.replace(/^./, (first) => first.toLowerCase());
      if (name !== type) return { [field]: `must not be set when type is ${type}` };
      return [needs(field, `when type is ${type}`), { [field]: rule }];
    }),
];

const scaling: Rule = [
  ({ policies }: { policies?: readonly unknown[] }) =>
    policies?.length === 0 && at(["policies"], "must not be empty: leave it out"),
  {
    stabilizationWindowSeconds: between(0, 3600),
    "selectPolicy?": oneOf("Max", "Min", "Disabled"),
    policies: each({
      "type!": oneOf("Pods", "Percent"),
      "value!": atLeast(1),
      "periodSeconds!": between(1, 1800),
    }),
  },
];

interface Spec {
  readonly minReplicas?: number;
  readonly metrics?: readonly Fields[];
}

export const autoscaler: Rule = {
  "spec!": ({ minReplicas = 1, metrics = [] }: Spec) => ({
    "scaleTargetRef!": [
      reference,
      ({ apiVersion = "", kind }: Readonly<Record<string, string>>, { minor }) =>
        minor >= 34 &&
        kind !== "ReplicationController" &&
        !/^[^/]+\/[^/]*$/.test(apiVersion) &&
        at(["apiVersion"], "must be a group and a version, such as apps/v1"),
    ],
    // A feature gate lets an autoscaler with such a metric scale to zero.
    minReplicas: atLeast(metrics.some((one) => one.object ?? one.external) ? 0 : 1),
    "maxReplicas!": (most: number) =>
      most < Math.max(minReplicas, 1) && "must be at least 1, and at least minReplicas",
    targetCPUUtilizationPercentage: atLeast(1),
    metrics: each(metricSource),
    behavior: { "scaleUp scaleDown": scaling },
  }),
};

/** `crdkit/k8s` has only autoscaling/v2, but every cluster also serves v1, and many manifests use it. */
export function autoscalerV1(v2: Descriptor): Descriptor {
  const { metrics, behavior, ...shared } = v2.schema.properties!.spec!.properties!;
  const spec: Schema = {
    type: "object",
    properties: { ...shared, targetCPUUtilizationPercentage: { type: "integer", format: "int32" } },
  };
  const properties = { ...v2.schema.properties, spec, status: { preserveUnknown: true } };
  return { ...v2, apiVersion: "autoscaling/v1", schema: { ...v2.schema, properties } };
}
