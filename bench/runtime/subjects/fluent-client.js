import { GenericKind, K8s, RegisterKind } from "kubernetes-fluent-client";
import { isUpToDate, namespace, statusFor, workQueue } from "./workload.js";

class Widget extends GenericKind {}
RegisterKind(Widget, { group: "bench.example.com", version: "v1", kind: "Widget", plural: "widgets" });

const widgets = new Map();

const enqueue = workQueue((name) =>
  K8s(Widget).PatchStatus({ metadata: { namespace, name }, status: statusFor(widgets.get(name)) }),
);

const watcher = K8s(Widget)
  .InNamespace(namespace)
  .Watch((widget) => {
    widgets.set(widget.metadata.name, widget);
    if (!isUpToDate(widget)) enqueue(widget.metadata.name);
  });
await watcher.start();
