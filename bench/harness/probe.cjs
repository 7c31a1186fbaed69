// Preloaded into every measured Node process. It appends what the process has used so far to a file,
// when the process exits and when it gets SIGUSR2.
/* global process */
const { appendFileSync, existsSync, readFileSync } = process.getBuiltinModule("node:fs");

/** On Linux, maxRSS starts at the size of the parent that forked this process. */
function peakKilobytes() {
  if (!existsSync("/proc/self/status")) return process.resourceUsage().maxRSS;
  return Number(/VmHWM:\s*(\d+)/.exec(readFileSync("/proc/self/status", "utf8"))[1]);
}

function report() {
  const { user, system } = process.cpuUsage();
  const usage = { cpuSeconds: (user + system) / 1e6, peakMegabytes: peakKilobytes() / 1024 };
  appendFileSync(process.env.BENCH_USAGE_FILE, `${JSON.stringify(usage)}\n`);
}

if (process.getBuiltinModule("node:worker_threads").isMainThread) {
  process.on("exit", report).on("SIGUSR2", report);
}
