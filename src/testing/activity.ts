import type { Store } from "../cache/store.js";
import type { Engine } from "../engine/engine.js";
import type { ObjectWorker } from "../engine/worker.js";

/** A handler that will be retried later than this is waiting for something to change. */
const retryHorizon = 3_000;

/** What an engine is still busy with, in words. Undefined if only timers and daemons are left. */
export function activityOf({ cache, controllers, queue }: Engine): string | undefined {
  const [failing] = cache.failing();
  if (failing) return `it cannot watch ${failing.store.descriptor.plural}: ${failing.failure?.message}`;
  if (!cache.isSynced()) return "its caches are not synced";
  for (const controller of controllers.values()) {
    if (!controller.schemaCheck.done) return "it is comparing schemas";
    for (const worker of controller.all()) {
      const name = `${controller.descriptor.kind} "${worker.object.metadata.name}"`;
      if (worker.writeFailures > 0) return `a write to ${name} keeps failing`;
      if (worker.pace?.delay(Date.now())) return `${name} keeps changing`;
      if (isAboutToRetry(worker)) return `a handler of ${name} keeps being retried`;
    }
  }
  return queue.waiting + queue.working > 0 ? "its handlers are still running" : undefined;
}

function isAboutToRetry(worker: ObjectWorker): boolean {
  const now = Date.now();
  return worker.controller.handlers.some((handler) => {
    const { outcome, dueAt } = worker.memory(handler).progress ?? {};
    // One that is long overdue is blocked by another handler.
    return outcome !== "succeeded" && dueAt !== undefined && Math.abs(dueAt - now) < retryHorizon;
  });
}

export function storesOf({ controllers }: Engine): Store[] {
  return [...new Set([...controllers.values()].flatMap(({ stores }) => [...stores]))];
}
