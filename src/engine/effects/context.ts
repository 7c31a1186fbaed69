import { milliseconds, unitWarning, type Duration } from "../../base/duration.js";
import { finishedSteps } from "../../core/runs.js";
import { recordOf } from "../../core/state.js";
import { traitsOf } from "../../core/traits.js";
import type { AnyContext, AnyReads, RunControl } from "../../handlers/definition.js";
import type { Index } from "../../handlers/indices.js";
import type { Kind } from "../../schema/kind.js";
import type { KubernetesObject, Ref } from "../../schema/object.js";
import { applyChild } from "./children.js";
import type { Run } from "./run.js";
import { write } from "./write.js";

/**
 * The members of a context that are made when first read. They are own properties, so that it can be spread.
 * All contexts share the getters: new ones for each would keep its run alive until a full garbage collection.
 */
class LazyMembers {
  static readonly #getters: PropertyDescriptorMap = {
    object: this.#getter((run) => (traitsOf(run.handler).background ? run.basis : run.object)),
    log: this.#getter((run) => run.log),
    signal: this.#getter((run) => run.signal),
    memo: this.#getter((run) => (run.worker.memo ??= new Map())),
  };

  declare readonly object: AnyContext["object"];
  declare readonly log: AnyContext["log"];
  declare readonly signal: AnyContext["signal"];
  declare readonly memo: AnyContext["memo"];
  readonly #run: Run;

  constructor(run: Run) {
    this.#run = run;
    Object.defineProperties(this, LazyMembers.#getters);
  }

  static #getter(read: (run: Run) => unknown): PropertyDescriptor {
    return {
      enumerable: true,
      get(this: LazyMembers) {
        return read(this.#run);
      },
    };
  }
}

export function contextOf<Details extends object | undefined>(
  run: Run,
  details: Details,
): AnyContext & Details {
  const { worker, handler } = run;
  const { cluster, trigger } = worker.services;
  let functions: AnyReads | undefined;
  const reads = (): AnyReads => (functions ??= worker.readsOf(handler).functions("run", () => run.over));
  const members = {
    attempt: run.attempt,
    client: cluster.client,
    get: (kind: Kind, ref: Ref) => reads().get(kind as never, ref),
    children: (kind: Kind) => reads().children(kind as never),
    lookup(index: Index, key: string) {
      const found = reads().lookup(index, key);
      // A handler does not declare its indices, so the plan knows of this one only from now on.
      const { background, stage } = traitsOf(handler);
      const stale = background || stage === "events" || run.over ? undefined : worker.stale(handler);
      return stale ? run.wait(stale) : found;
    },
    event: (event) => cluster.postEvent(run.object, event),
    step: (id, fn) => run.track(step(run, id, fn)),
    apply: (child: KubernetesObject) => run.track(applyChild(run, child)),
    requeueAfter: (duration) => requeueAfter(run, duration),
    trigger: (kind, { name, namespace }) =>
      trigger(kind, { name, namespace: namespace ?? run.object.metadata.namespace }),
  } as Omit<AnyContext, keyof LazyMembers>;
  return Object.assign(new LazyMembers(run), members, details);
}

export function controlOf(run: Run): RunControl {
  const { worker, handler } = run;
  return {
    createdAt: () => recordOf(worker.state, handler).createdAt,
    async saveCreatedAt(time) {
      if (time === recordOf(worker.state, handler).createdAt) return;
      worker.dispatch({ type: "creationTimeSet", handler, time });
      await write(worker, false);
    },
    confirm: (action) => run.confirm(action),
  };
}

function requeueAfter(run: Run, duration: Duration): void {
  run.requeueDelay = Math.min(milliseconds(duration, "requeueAfter"), run.requeueDelay ?? Infinity);
  const warning =
    traitsOf(run.handler).stage === "events"
      ? "`requeueAfter` does nothing in onEvent, which runs once for each event. Use reconcile or a timer."
      : unitWarning(duration, "requeueAfter");
  if (warning) run.worker.warnOnce(warning, { handler: run.handler.id });
}

async function step(run: Run, id: string, fn: () => unknown): Promise<void> {
  const { worker } = run;
  if (finishedSteps(worker.state, run).includes(id)) {
    run.skippedStep = true;
    return;
  }
  run.assertMayAct("step");
  await fn();
  if (run.over) return;
  worker.dispatch({ type: "stepFinished", run, id });
  // A step that cannot be stored now is stored with a later write, and is no reason to fail the handler.
  if (traitsOf(run.handler).stores === "progress") await write(worker, false).catch(() => {});
}
