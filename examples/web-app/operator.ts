import { Operator, PermanentError, type OperatorOptions } from "crdkit";
import { Deployment, Secret, Service } from "crdkit/k8s";
import { WebApp } from "../../generated/web.example.com/v1/WebApp.js";
import { downgrade, upgrade, validate } from "./webhooks.js";
import { deploymentOf, serviceOf } from "./workload.js";

// It runs again whenever the spec, the Secret or either child changes, because it has read them.
const deploy = WebApp.reconcile(
  {
    id: "deploy",
    owns: [Deployment, Service],
    reads: [Secret],
    onError: ({ error }) =>
      WebApp.status().setCondition({
        type: "Ready",
        status: "False",
        reason: "Failed",
        message: error.message,
      }),
  },
  async ({ object, get, apply }) => {
    const { replicas, container } = object.spec;
    const name = container.envFromSecret;
    const secret = name ? get(Secret, { name }) : undefined;
    if (name && !secret) throw new PermanentError(`there is no Secret "${name}"`);

    const { metadata, status } = await apply(deploymentOf(object, secret));
    const service = await apply(serviceOf(object));

    const { observedGeneration, replicas: all = 0, updatedReplicas = 0, readyReplicas = 0 } = status ?? {};
    const rolledOut =
      observedGeneration === metadata.generation &&
      [all, updatedReplicas, readyReplicas].every((count) => count === replicas);
    return WebApp.status()
      .url(`http://${service.metadata.name}.${service.metadata.namespace}.svc`)
      .readyReplicas(readyReplicas)
      .setCondition({
        type: "Ready",
        status: rolledOut ? "True" : "False",
        reason: rolledOut ? "Available" : "Progressing",
        message: `${readyReplicas} of ${replicas} replicas are ready`,
      });
  },
);

export function webAppOperator(options: Partial<OperatorOptions> = {}): Operator {
  return new Operator({
    name: "web.example.com",
    handlers: [deploy, validate, upgrade, downgrade],
    coordination: "leader",
    ...options,
  });
}

export default webAppOperator();
