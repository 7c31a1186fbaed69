import { Operator, readiness, type OperatorOptions } from "crdkit";
import { Deployment, Secret, Service } from "crdkit/k8s";
import { WebApp } from "../../generated/web.example.com/v1/WebApp.js";
import { downgrade, upgrade, validate } from "./webhooks.js";
import { deploymentOf, serviceOf } from "./workload.js";

// It runs again whenever the spec, the Secret or either child changes, because it has read them.
const deploy = WebApp.reconcile(
  { id: "deploy", owns: [Deployment, Service], reads: [Secret.onDemand()] },
  async ({ object, load, apply, waitFor }) => {
    const name = object.spec.container.envFromSecret;
    const secret = name ? waitFor(await load(Secret, { name }), `Secret ${name}`) : undefined;
    const deployment = await apply(deploymentOf(object, secret));
    const { metadata } = await apply(serviceOf(object));

    const url = `http://${metadata.name}.${metadata.namespace}.svc`;
    const status = { url, readyReplicas: deployment.status?.readyReplicas ?? 0 };
    // `waitUntilReady` would do, but for the status that is to be shown during a rollout.
    const { state, message } = readiness(deployment);
    waitFor(state === "ready", `the Deployment: ${message}`, { status });
    return status;
  },
);

export function webAppOperator(options: Partial<OperatorOptions> = {}): Operator {
  return new Operator({
    name: "web.example.com",
    handlers: [deploy, WebApp.reportReady(), validate, upgrade, downgrade],
    coordination: "leader",
    ...options,
  });
}

export default webAppOperator();
