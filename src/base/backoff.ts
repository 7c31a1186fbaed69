/** Delays in milliseconds. */
export interface BackoffRange {
  readonly initial: number;
  readonly max: number;
}

/** Doubles with each failure, and takes up to a fifth off so that clients do not retry in step. */
export function backoffDelay(failures: number, { initial, max }: BackoffRange): number {
  return Math.min(max, initial * 2 ** Math.min(failures - 1, 30)) * (1 - Math.random() / 5);
}
