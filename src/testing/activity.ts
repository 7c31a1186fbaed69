import type { Store } from "../cache/store.js";
import { earliestRerun } from "../core/failures.js";
import type { ObjectState } from "../core/state.js";
import type { Engine } from "../engine/engine.js";

/** A handler that will be retried later than this is waiting for something to change. */
export const retryHorizon = 3_000;

/**
 * What an engine is still busy with, in words. Undefined if only timers and daemons are left.
 * @param rechecks Whether a handler counts that waits for something, and is about to look again.
 */
export function activityOf(
  { cache, controllers, queue, isSynced }: Engine,
  { rechecks = true } = {},
): string | undefined {
  const [failing] = cache.watches.failing();
  if (failing) return `it cannot watch ${failing.store.descriptor.plural}: ${failing.failure?.message}`;
  if (!isSynced) return "its caches are not synced";
  for (const controller of controllers.values()) {
    if (!controller.schemaCheck.done) return "it is comparing schemas";
    for (const { state } of controller.all()) {
      const name = `${controller.descriptor.kind} "${state.object.metadata.name}"`;
      if (state.retry) return `a write to ${name} keeps failing`;
      if (state.pace.delay(Date.now())) return `${name} keeps changing`;
      if (isAboutToRetry(state, rechecks)) return `a handler of ${name} keeps being retried`;
    }
  }
  return queue.waiting + queue.working > 0 ? "its handlers are still running" : undefined;
}

function isAboutToRetry({ handlers }: ObjectState, rechecks: boolean): boolean {
  const now = Date.now();
  return handlers.some(({ last, cause, changedPaths }) => {
    const fieldChanged = changedPaths !== undefined;
    if (!last || last.outcome === "succeeded") return false;
    // The other waits, such as that for `creationGrace`, end by themselves.
    if (!rechecks && last.outcome === "waiting" && last.reason.startsWith("waiting for ")) return false;
    // A change brings a failing handler's next run forward, though after several failures not to now.
    const isWoken = last.outcome !== "waiting" && (fieldChanged || cause !== undefined);
    // One that is long overdue is blocked by another handler.
    if (isWoken) return earliestRerun(last, fieldChanged) > now - retryHorizon;
    return last.dueAt !== undefined && Math.abs(last.dueAt - now) < retryHorizon;
  });
}

export function storesOf({ controllers }: Engine): Store[] {
  return [...new Set([...controllers.values()].flatMap(({ stores }) => [...stores]))].filter((store) =>
    store.isInstalled(),
  );
}
