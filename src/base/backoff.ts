/** Delays in milliseconds. */
export interface BackoffRange {
  readonly initial: number;
  readonly max: number;
}

/** `doubling`, with a random jitter. */
export function backoffDelay(failures: number, range: BackoffRange): number {
  return doubling(failures, range, Math.random());
}

/** Doubles with each failure. `jitter`, from 0 to 1, takes up to a fifth off so that clients do not retry in step. */
export function doubling(failures: number, { initial, max }: BackoffRange, jitter: number): number {
  return Math.min(max, initial * 2 ** Math.min(failures - 1, 30)) * (1 - jitter / 5);
}
