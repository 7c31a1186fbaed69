import process from "node:process";

/** By Node's major version, because V8 renames its flags and complains of those that it does not know. */
const flags: Readonly<Record<string, string>> = {
  20: "--no-turbo-inlining --interrupt-budget=1000000",
  22: "--no-turbo-inlining --invocation-count-for-turbofan=40000",
  24: "--no-turbo-inlining --invocation-count-for-turbofan=40000",
};

/**
 * Generating runs a great deal of code for a few seconds. V8 would spend a third of that CPU on optimizing
 * functions that are not called often enough to repay it, so it is told to wait longer and try less hard.
 */
export function tuneForBatchWork(): void {
  const tuning = flags[parseInt(process.versions.node)];
  if (tuning) process.getBuiltinModule("node:v8").setFlagsFromString(tuning);
}
