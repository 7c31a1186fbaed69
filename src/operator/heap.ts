import { setFlagsFromString } from "node:v8";

/** An operator has hundreds of warm functions and no hot one, so inlining costs the compiler more than it saves. */
const inliningFlag = "--max-inlined-bytecode-size-cumulative=150";

export const heapFlags = [
  "--heap-growing-percent=25",
  "--semi-space-growth-factor=1",
  // All that the first list makes survives, from which V8 would conclude that each later copy of a state does too.
  "--no-allocation-site-pretenuring",
  inliningFlag,
];

/** For a short run of the engine, to which CPU matters more than memory. */
export function inlineLess(): void {
  setFlagsFromString(inliningFlag);
}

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
