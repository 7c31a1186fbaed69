/* global process */
import {
  createConfiguration,
  CustomObjectsApi,
  KubeConfig,
  makeInformer,
  PatchStrategy,
  ServerConfiguration,
  setHeaderOptions,
} from "@kubernetes/client-node";
import { collection, isUpToDate, name, namespace, statusFor, workQueue } from "./workload.js";

const kubeConfig = new KubeConfig();
kubeConfig.loadFromDefault();

/** As shipped, every request gets a new agent, and so a new TLS connection. This keeps the first agent. */
function apiWithSharedAgent() {
  let agent;
  const authentication = {
    getName: () => "shared agent",
    async applySecurityAuthentication(request) {
      await kubeConfig.applySecurityAuthentication(request);
      agent ??= Object.assign(request.getAgent(), { keepAlive: true });
      request.setAgent(agent);
    },
  };
  const baseServer = new ServerConfiguration(kubeConfig.getCurrentCluster().server, {});
  return new CustomObjectsApi(createConfiguration({ baseServer, authMethods: { default: authentication } }));
}

const api = process.argv.includes("--keep-alive")
  ? apiWithSharedAgent()
  : kubeConfig.makeApiClient(CustomObjectsApi);
const widgets = { group: "bench.example.com", version: "v1", plural: "widgets", namespace };
const informer = makeInformer(kubeConfig, collection, () => api.listNamespacedCustomObject(widgets));
const asMergePatch = setHeaderOptions("Content-Type", PatchStrategy.MergePatch);

const enqueue = workQueue((key) => {
  const body = { status: statusFor(informer.get(key, namespace)) };
  return api.patchNamespacedCustomObjectStatus(
    { ...widgets, name: key, fieldManager: name, body },
    asMergePatch,
  );
});

for (const change of ["add", "update"]) {
  informer.on(change, (widget) => isUpToDate(widget) || enqueue(widget.metadata.name));
}
informer.on("error", () => informer.start());
await informer.start();
