const callbacksBySignal = new WeakMap<AbortSignal, Set<() => void>>();
const nothing = (): void => {};

/**
 * Calls back when a signal that has not yet aborted does, and returns a function that cancels this.
 * Thousands of requests may share one signal, so they share one listener too.
 */
export function onAbort(signal: AbortSignal | undefined, callback: () => void): () => void {
  if (signal === undefined) return nothing;
  const callbacks = callbacksBySignal.get(signal) ?? listenTo(signal);
  callbacks.add(callback);
  return () => void callbacks.delete(callback);
}

function listenTo(signal: AbortSignal): Set<() => void> {
  const callbacks = new Set<() => void>();
  callbacksBySignal.set(signal, callbacks);
  signal.addEventListener("abort", () => callbacks.forEach((callback) => callback()), { once: true });
  return callbacks;
}

/** Resolves after the delay, or as soon as one of the signals aborts. */
export function pause(milliseconds: number, ...signals: (AbortSignal | undefined)[]): Promise<void> {
  if (signals.some((signal) => signal?.aborted)) return Promise.resolve();
  return new Promise((resolve) => {
    const finish = (): void => {
      clearTimeout(timer);
      for (const cancel of listening) cancel();
      resolve();
    };
    const timer = setTimeout(finish, milliseconds);
    const listening = signals.map((signal) => onAbort(signal, finish));
  });
}

/** Stops waiting for shared work when the signal aborts. The work itself goes on. */
export function unlessAborted<T>(work: Promise<T>, signal: AbortSignal | undefined): Promise<T> {
  return new Promise((resolve, reject) => {
    const abort = (): void => reject(signal?.reason as Error);
    if (signal?.aborted) abort();
    work.then(resolve, reject).finally(onAbort(signal, abort));
  });
}
