// Every widget reads a ConfigMap: ten read the one that changes, and the others one that never does.
import { Operator } from "crdkit";
import { ConfigMap } from "crdkit/k8s";
import { Widget } from "./generated/bench.example.com/v1/Widget.js";
import { counter, name, namespace } from "./workload.js";

const readers = 10;
const count = counter(readers);

const read = Widget.reconcile({ id: "read", reads: [ConfigMap] }, ({ object, get }) => {
  get(ConfigMap, { name: object.spec.size < readers ? "changing" : "steady" });
  count();
});

await new Operator({ name, handlers: [read], namespaces: [namespace] }).run();
