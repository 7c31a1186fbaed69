import { Operator } from "crdkit";
import { Widget } from "./generated/bench.example.com/v1/Widget.js";
import { counter, name, namespace } from "./workload.js";

const tick = Widget.timer({ id: "tick", every: "10s" }, counter());

await new Operator({ name, handlers: [tick], namespaces: [namespace] }).run();
