import { Operator } from "crdkit";
import { Widget } from "./generated/bench.example.com/v1/Widget.js";
import { concurrency, counter, name, namespace, statusFor } from "./workload.js";

const count = counter();

const reconcile = Widget.reconcile({ id: "status" }, ({ object }) => {
  count();
  return statusFor(object);
});

await new Operator({ name, handlers: [reconcile], namespaces: [namespace], concurrency }).run();
