import { plan } from "../../core/plan.js";
import type { EndedRun, Ending } from "../../core/runs.js";
import { handlerState } from "../../core/state.js";
import type { Observer } from "../../engine/cluster.js";
import type { Worker } from "../../engine/worker.js";
import { isUsersOwn, type Definition } from "../../handlers/definition.js";
import type { Stored } from "../../schema/object.js";
import type { HandlerFailure, RunHandlersResult } from "./options.js";

type Standing = Pick<RunHandlersResult<unknown>, "waiting" | "requeued" | "skipped">;

/** Notes what the handlers of one object do, and tells it in terms of those that the user wrote. */
export class Journal {
  readonly failures: HandlerFailure[] = [];
  readonly pruned: Stored[] = [];
  /** Each handler that has begun, with its last run if that has ended. */
  private readonly runs = new Map<Definition, { ending: Ending; delay: number | undefined } | undefined>();

  readonly observer: Observer = {
    around: async (run, call) => {
      this.runs.set(run.handler, undefined);
      const ending = await call();
      this.runs.set(run.handler, { ending, delay: (run as Partial<EndedRun>).requeueDelay });
      return ending;
    },
    failed: ({ id }, error, final) => this.failures.push({ handler: id, error, final }),
    removed: (_handler, child, action) => action === "delete" && this.pruned.push(child),
  };

  /** @param worker Undefined if no watch selects the object. */
  standing(handlers: readonly Definition[], worker: Worker | undefined): Standing {
    const verdicts = worker && plan(worker.state, worker).verdicts;
    const lastRuns = handlers.flatMap((handler) => {
      const run = this.runs.get(handler);
      // The core forgets a run that no longer matters, as when the handler's filters have stopped passing.
      const last = worker && handlerState(worker.state, handler).last;
      return run && last ? [{ handler: handler.id, outcome: last.outcome, ...run }] : [];
    });
    // The clean-up of an external handler has its key, and runs the user's `delete`.
    const ran = new Set(
      [...this.runs.keys()].flatMap(({ key, variant }) => (variant === "sweep" ? [] : key)),
    );
    return {
      waiting: lastRuns.flatMap(({ handler, outcome, ending }) =>
        outcome === "waiting" && "waiting" in ending ? { handler, message: ending.waiting.message } : [],
      ),
      requeued: lastRuns.flatMap(({ handler, outcome, ending, delay }) =>
        "value" in ending && delay !== undefined && outcome !== "failed" ? { handler, after: delay } : [],
      ),
      skipped: handlers
        .filter((handler) => isUsersOwn(handler) && handler.variant !== "report" && !ran.has(handler.key))
        .map((handler) => ({
          handler: handler.id,
          reason: verdicts?.of(handler).reason ?? "the object is not among those that `where` selects",
        })),
    };
  }
}
