import { cache, patch } from "./bare.js";
import { childrenOf } from "./children.js";
import { collection, isUpToDate, namespace, statusFor, workQueue } from "./workload.js";

const collections = {
  ConfigMap: `/api/v1/namespaces/${namespace}/configmaps`,
  Deployment: `/apis/apps/v1/namespaces/${namespace}/deployments`,
  Service: `/api/v1/namespaces/${namespace}/services`,
};

const enqueue = workQueue(async (name) => {
  const widget = widgets.get(name);
  const { apiVersion, kind, metadata } = widget;
  const ownerReferences = [
    { apiVersion, kind, name, uid: metadata.uid, controller: true, blockOwnerDeletion: true },
  ];
  for (const child of childrenOf(widget))
    await patch(
      `${collections[child.kind]}/${name}`,
      { ...child, metadata: { ...child.metadata, ownerReferences } },
      { apply: true },
    );
  const ready = {
    type: "Ready",
    status: "True",
    reason: "Succeeded",
    observedGeneration: metadata.generation,
  };
  await patch(`${collection}/${name}/status`, { status: { ...statusFor(widget), conditions: [ready] } });
});

function observe(widget) {
  if (!isUpToDate(widget)) enqueue(widget.metadata.name);
}

await Promise.all(Object.values(collections).map((path) => cache(path)));
const widgets = await cache(collection, observe);
widgets.forEach(observe);
