// The postgres operator as a process of its own, to be killed.
import { postgresOperator } from "../../../examples/postgres/operator.js";
import { onLoopback } from "./locate.js";

const [kubeConfig, port] = process.argv.slice(2);
await postgresOperator({ kubeConfig, locate: onLoopback(Number(port)), coordination: "none" }).run();
