import { setFlagsFromString } from "node:v8";

export const heapFlags = [
  "--heap-growing-percent=25",
  "--semi-space-growth-factor=1",
  // An operator has hundreds of warm functions and no hot one, so inlining costs the compiler more than it saves.
  "--max-inlined-bytecode-size-cumulative=150",
];

/**
 * Keeps the heap near the size of what is live. Left alone, V8 takes a machine with much memory as leave to
 * let the heap grow fourfold between collections, and an operator's is mostly a cache that it keeps replacing.
 * A process that was started with heap flags of its own is left alone.
 */
export function keepHeapSmall(): void {
  const given = [...process.execArgv, process.env.NODE_OPTIONS].join(" ");
  if (/semi[-_]space|heap[-_]growing/.test(given)) return;
  for (const flag of heapFlags) setFlagsFromString(flag);
}
