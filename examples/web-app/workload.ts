import { createHmac } from "node:crypto";
import type { Handled } from "crdkit";
import { Deployment, Service, type Secret } from "crdkit/k8s";
import type { WebApp } from "../../generated/web.example.com/v1/WebApp.js";

export function deploymentOf(app: Handled<WebApp>, secret: Secret | undefined): Deployment {
  const { image, port, envFromSecret } = app.spec.container;
  const labels = labelsOf(app);
  const container = {
    name: "web",
    image,
    ports: [{ name: "http", containerPort: port }],
    readinessProbe: { tcpSocket: { port: "http" } },
    ...(envFromSecret && { envFrom: [{ secretRef: { name: envFromSecret } }] }),
  };
  // Pods read their environment once, so a new value must make a new template.
  const annotations = secret && { "web.example.com/secret-digest": digestOf(secret) };
  return new Deployment({
    metadata: { name: app.metadata.name, labels },
    spec: {
      replicas: app.spec.replicas,
      selector: { matchLabels: labels },
      template: {
        metadata: { labels, ...(annotations && { annotations }) },
        spec: { containers: [container] },
      },
    },
  });
}

export function serviceOf(app: Handled<WebApp>): Service {
  const labels = labelsOf(app);
  return new Service({
    metadata: { name: app.metadata.name, labels },
    spec: { selector: labels, ports: [{ name: "http", port: 80, targetPort: "http" }] },
  });
}

function labelsOf(app: Handled<WebApp>): Record<string, string> {
  return { "web.example.com/app": app.metadata.name };
}

/** Keyed by the Secret's uid, so that those who may read only the Deployment cannot test guesses against it. */
function digestOf({ metadata, data }: Secret): string {
  return createHmac("sha256", metadata.uid ?? "")
    .update(JSON.stringify(data ?? {}))
    .digest("hex");
}
