// One replica. It answers each message with its vital signs, and ends with its parent.
import { appendFileSync, readdirSync } from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";
import { defineOperator } from "../../src/operator/definition.js";
import { Runtime } from "../../src/operator/runtime.js";
import { activityOf } from "../../src/testing/activity.js";
import { operatorName, ownerHandlers, soakHandlers } from "./subject.js";

const { journal, diskService, ...given } = JSON.parse(process.argv[2]!);
const handlers = soakHandlers((line) => appendFileSync(journal, `${line}\n`));
if (diskService) handlers.push(...ownerHandlers(diskService));
const options = { name: operatorName, handlers, ...given };
const runtime = new Runtime(defineOperator(options), options);

process.on("disconnect", () => process.exit());
process.on("SIGTERM", () => runtime.stop().then(() => process.exit()));
process.on("message", async (collect) => {
  // Closed sockets are freed in stages.
  for (let pass = 0; collect && pass < 4; pass++) await sleep(50, globalThis.gc!());
  process.send!({
    activity: runtime.active && runtime.phase === "running" ? activityOf(runtime.engine) : "it is not active",
    objects: [...runtime.engine.inHand()].length,
    heapMb: process.memoryUsage().heapUsed / 2 ** 20,
    peakRssMb: process.resourceUsage().maxRSS / 1024,
    descriptors: readdirSync("/dev/fd").length,
  });
});
await runtime.start();
