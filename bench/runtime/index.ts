import type { Part } from "../harness/report.js";
import { restart, timers } from "./idle.js";
import { latency } from "./latency.js";
import { growth, readers } from "./scaling.js";
import { peers, workload } from "./workload.js";

export { stopCluster } from "./cluster.js";

/** Growth comes last, because its objects slow the server down. */
export const runtimeParts: readonly Part[] = [workload, restart, latency, readers, timers, peers, growth];
