const longestTimeout = 2 ** 31 - 1;

/** Like `setTimeout`, which would run a callback at once if its delay were over 24 days. This stops at that. */
export function later(delay: number, callback: () => void): NodeJS.Timeout {
  return setTimeout(callback, Math.min(Math.max(0, Math.ceil(delay)), longestTimeout));
}

/** Whether `work` settled within `limit` milliseconds. It goes on either way. */
export async function settlesWithin(limit: number, work: Promise<unknown>): Promise<boolean> {
  let timer: NodeJS.Timeout | undefined;
  const expired = new Promise<boolean>((resolve) => (timer = later(limit, () => resolve(false))));
  const settled = (): boolean => true;
  const inTime = await Promise.race([work.then(settled, settled), expired]);
  clearTimeout(timer);
  return inTime;
}

/** The time by which an engine schedules its work. Tests of handlers bring one that they can move. */
export interface Clock {
  now(): number;
  /** Returns the function that cancels the call. */
  at(time: number, callback: () => void): () => void;
}

export const realClock: Clock = {
  now: () => Date.now(),
  at(time, callback) {
    const timer = later(time - Date.now(), callback);
    return () => clearTimeout(timer);
  },
};
