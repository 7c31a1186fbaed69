import { readFileSync } from "node:fs";
import type { Client, OperatorOptions } from "crdkit";
import { Deployment, Secret, Service } from "crdkit/k8s";
import { loadAll } from "js-yaml";
import { expect } from "vitest";
import { webAppOperator } from "../../examples/web-app/operator.js";
import { WebApp } from "../../generated/web.example.com/v1/WebApp.js";

/** A CRD has one conversion webhook, so only one test at a time can run this example on a control plane. */
export const webAppCrd = new URL("../../examples/web-app/crd.yaml", import.meta.url);

const [secret, app] = loadAll(readFileSync(new URL("sample.yaml", webAppCrd), "utf8")) as any[];

/**
 * The example's sample in one namespace. Each step resolves once a running operator has done its part.
 * `admin` is an administrator's kubeconfig, with which the operator registers its webhooks.
 */
export function webAppScenario(client: Client, namespace: string, admin: string) {
  const ref = { name: "shop", namespace };
  const template = async () => (await client.get(Deployment, ref))?.spec?.template;

  /** What the cluster holds, without the names and times that differ from run to run. */
  async function state() {
    const [object, deployment, service] = await Promise.all([
      client.get(WebApp, ref),
      client.get(Deployment, ref),
      client.get(Service, ref),
    ]);
    return {
      reason: object?.status?.conditions?.[0]?.reason,
      readyReplicas: object?.status?.readyReplicas,
      url: object?.status?.url?.replace(namespace, "NAMESPACE"),
      replicas: deployment?.spec?.replicas,
      image: deployment?.spec?.template.spec?.containers[0]?.image,
      owned: [deployment, service].map(
        (child) => child?.metadata.ownerReferences?.[0]?.uid === object?.metadata.uid,
      ),
    };
  }
  const reaches = (expected: object) => expect.poll(state, { interval: 100 }).toMatchObject(expected);
  const endState = {
    reason: "Succeeded",
    readyReplicas: 2,
    url: "http://shop.NAMESPACE.svc",
    replicas: 2,
    image: "registry.example.com/shop:1.0",
    owned: [true, true],
  };

  const steps = {
    createSecret: () => client.create(Secret, { ...secret, metadata: ref }),
    createApp: () => client.create(WebApp, { ...app, metadata: ref }),
    async create() {
      await steps.createSecret();
      await steps.createApp();
      await reaches({ reason: "Waiting", readyReplicas: 0, owned: [true, true] });
    },
    /** Plays the Deployment's controller, which this control plane lacks. */
    async podsBecomeReady(readyReplicas: number) {
      const observedGeneration = (await client.get(Deployment, ref))!.metadata.generation!;
      await client.patchStatus(Deployment, ref, {
        observedGeneration,
        replicas: 2,
        updatedReplicas: 2,
        readyReplicas,
        availableReplicas: readyReplicas,
        conditions: [
          { type: "Available", status: readyReplicas === 2 ? "True" : "False" },
          { type: "Progressing", status: "True", reason: "NewReplicaSetAvailable" },
        ],
      });
      await reaches({ readyReplicas, reason: readyReplicas === 2 ? "Succeeded" : "Waiting" });
    },
    async changeSecret() {
      const before = await template();
      await client.patch(Secret, ref, { stringData: { GREETING: "good day" } });
      await expect.poll(template).not.toEqual(before);
      await reaches({ reason: "Waiting" });
    },
  };

  return {
    ...steps,
    ref,
    state,
    endState,
    reaches,
    operator: (options: Partial<OperatorOptions>) =>
      webAppOperator({
        namespaces: [namespace],
        coordination: "none",
        webhooks: { loopback: { kubeConfig: admin } },
        ...options,
      }),
    /** A first rollout and a second, for a test that supplies the operator. It ends in `endState`. */
    async run() {
      await steps.create();
      await steps.podsBecomeReady(2);
      await steps.changeSecret();
      await steps.podsBecomeReady(2);
      await reaches(endState);
    },
  };
}
