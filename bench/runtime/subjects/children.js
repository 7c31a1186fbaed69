// What each parent applies. Each run has its own number, so each finds all three out of date.
/* global process */

const run = process.env.BENCH_RUN;

export function childrenOf({ metadata: { name }, spec }) {
  const labels = { app: name };
  const metadata = { name, labels: { ...labels, run } };
  const container = {
    name: "web",
    image: `registry.example.com/web:${run}`,
    ports: [{ name: "http", containerPort: 8080 }],
    envFrom: [{ configMapRef: { name } }],
    resources: { requests: { cpu: "100m", memory: "64Mi" } },
  };
  const template = { metadata: { labels }, spec: { containers: [container] } };
  const ports = [{ name: "http", port: 80, targetPort: "http" }];
  return [
    { apiVersion: "v1", kind: "ConfigMap", metadata, data: { payload: spec.payload, run } },
    {
      apiVersion: "apps/v1",
      kind: "Deployment",
      metadata,
      spec: { replicas: 2, selector: { matchLabels: labels }, template },
    },
    { apiVersion: "v1", kind: "Service", metadata, spec: { clusterIP: "None", selector: labels, ports } },
  ];
}
