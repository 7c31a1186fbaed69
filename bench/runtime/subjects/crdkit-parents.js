import { Operator } from "crdkit";
import { Deployment } from "crdkit/k8s/apps/v1/Deployment";
import { ConfigMap } from "crdkit/k8s/core/v1/ConfigMap";
import { Service } from "crdkit/k8s/core/v1/Service";
import { childrenOf } from "./children.js";
import { Widget } from "./generated/bench.example.com/v1/Widget.js";
import { concurrency, counter, name, namespace, statusFor } from "./workload.js";

const count = counter();

const deploy = Widget.reconcile(
  { id: "deploy", owns: [ConfigMap, Deployment, Service] },
  async ({ object, apply }) => {
    for (const child of childrenOf(object)) await apply(child);
    count();
    return statusFor(object);
  },
);

await new Operator({
  name,
  handlers: [deploy, Widget.reportReady()],
  namespaces: [namespace],
  concurrency,
}).run();
