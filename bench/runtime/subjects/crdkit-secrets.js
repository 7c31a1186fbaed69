// Each widget reads the Secret of its number. A new leader lists everything a second time before its first run.
/* global process */
import { Operator } from "crdkit";
import { Secret } from "crdkit/k8s/core/v1/Secret";
import { Widget } from "./generated/bench.example.com/v1/Widget.js";
import { name, namespace, statusFor } from "./workload.js";

const reads = [process.argv.includes("--on-demand") ? Secret.onDemand() : Secret];

const read = Widget.reconcile({ id: "read", reads }, async ({ object, load, waitFor }) => {
  waitFor((await load(Secret, { name: `secret-${object.spec.size}` }))?.data, "the Secret");
  return statusFor(object);
});

await new Operator({
  name: `run-${process.env.BENCH_RUN}.${name}`,
  handlers: [read],
  namespaces: [namespace],
  coordination: { mode: "leader", namespace },
}).run();
