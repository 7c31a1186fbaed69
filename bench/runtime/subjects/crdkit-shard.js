/* global process */
import { Operator } from "crdkit";
import { Widget } from "./generated/bench.example.com/v1/Widget.js";
import { counter, name, namespace } from "./workload.js";

const see = Widget.reconcile({ id: "see" }, counter(10));

await new Operator({
  name: `run-${process.env.BENCH_RUN}.${name}`,
  handlers: [see],
  namespaces: [namespace],
  coordination: process.argv.includes("--sharded") ? { mode: "sharded", namespace } : "none",
}).run();
