// What every subject shares: which objects to handle, and the status to give them.
/* global process */

export const namespace = process.env.BENCH_NAMESPACE;
export const concurrency = 16;
/** One field manager for all subjects, so that objects do not grow from run to run. */
export const name = "bench.example.com";
export const collection = `/apis/bench.example.com/v1/namespaces/${namespace}/widgets`;

/** Each run has its own number, so each finds both fields of every object out of date. */
const run = Number(process.env.BENCH_RUN);

export function statusFor({ spec }) {
  return { total: spec.size + run, phase: `Run${run}` };
}

export function isUpToDate(widget) {
  const { total, phase } = statusFor(widget);
  return widget.status?.total === total && widget.status.phase === phase;
}

/** Returns a function that queues a name, for the subjects that have no queue of their own. */
export function workQueue(work) {
  const waiting = new Set();
  const cursor = waiting.values();
  let working = 0;

  async function drain() {
    working++;
    while (waiting.size > 0) {
      const next = cursor.next().value;
      waiting.delete(next);
      await work(next);
    }
    working--;
  }

  return (item) => {
    waiting.add(item);
    if (working < concurrency) void drain();
  };
}

/** Returns a function that counts calls, and prints the count at each multiple of `step`. */
export function counter(step = Number(process.env.BENCH_OBJECTS)) {
  let calls = 0;
  return () => {
    if (++calls % step === 0) process.stdout.write(`${calls}\n`);
  };
}
