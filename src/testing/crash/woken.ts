import { earliestRerun } from "../../core/failures.js";
import type { Engine } from "../../engine/engine.js";

/** A run that is overdue by more than this is blocked by another handler. */
const overdue = 3_000;

/**
 * Names a failing handler that a change has woken, in words. After several failures it does not run at once,
 * though well before its retry is due. That is how one that throws until a child is ready gets its last run.
 */
export function wokenHandler({ controllers }: Engine): string | undefined {
  for (const controller of controllers.values()) {
    for (const { state } of controller.all()) {
      const woken = state.handlers.some(
        ({ last, cause, fieldChanged }) =>
          (last?.outcome === "retrying" || last?.outcome === "failed") &&
          (fieldChanged || cause !== undefined) &&
          earliestRerun(last, fieldChanged) > Date.now() - overdue,
      );
      if (woken)
        return `a failing handler of ${controller.descriptor.kind} "${state.object.metadata.name}" keeps being woken`;
    }
  }
  return undefined;
}
