import type { Part } from "../harness/report.js";
import { restart, timers } from "./idle.js";
import { latency } from "./latency.js";
import { secrets, shards } from "./memory.js";
import { growth, readers } from "./scaling.js";
import { parents, peers, workload } from "./workload.js";

export { stopCluster } from "./cluster.js";

/** The large parts come last, because their objects slow the server down. */
export const runtimeParts: readonly Part[] = [
  workload,
  restart,
  latency,
  readers,
  timers,
  peers,
  parents,
  secrets,
  shards,
  growth,
];
