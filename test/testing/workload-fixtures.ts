import { Deployment, Job, StatefulSet } from "crdkit/k8s";

/** What the tests' `pods` function answers for a Pod is in this label. */
export const fate = "test/fate";

export interface Shape {
  readonly name: string;
  readonly namespace: string;
  readonly image?: string;
  readonly fate?: string;
}

export function template({ name, image = "app:1", ...shape }: Shape, spec?: object): any {
  const labels = { app: name, ...(shape.fate && { [fate]: shape.fate }) };
  return { metadata: { labels }, spec: { containers: [{ name: "main", image }], ...spec } };
}

export function replicated(shape: Shape, spec?: object): any {
  const { name, namespace } = shape;
  const selector = { matchLabels: { app: name } };
  return { metadata: { name, namespace }, spec: { selector, template: template(shape), ...spec } };
}

export const deployment = (shape: Shape, spec?: object) => new Deployment(replicated(shape, spec));

export const statefulSet = (shape: Shape, spec?: object) =>
  new StatefulSet(replicated(shape, { serviceName: shape.name, ...spec }));

export const job = (shape: Shape, spec?: object) =>
  new Job({
    metadata: { name: shape.name, namespace: shape.namespace },
    spec: { template: template(shape, { restartPolicy: "Never" }), ...spec },
  });
