import { milliseconds } from "../../base/duration.js";
import {
  storesProgress,
  type AnyContext,
  type AnyReads,
  type RunControl,
} from "../../handlers/definition.js";
import type { KubernetesObject } from "../../schema/object.js";
import { withSpec } from "../spec.js";
import { applyChild } from "./children.js";
import { trackedReads } from "./reads.js";
import type { Run } from "./run.js";

/**
 * The members of a context that are made when first read. They are own properties, so that it can be spread.
 * All contexts share the getters: new ones for each would keep its run alive until a full garbage collection.
 */
class LazyMembers {
  static readonly #getters: PropertyDescriptorMap = {
    object: this.#getter(({ worker, handler, object }) =>
      handler.type === "daemon" ? withSpec(worker.controller.descriptor, worker.object) : object,
    ),
    log: this.#getter((run) => run.log),
    signal: this.#getter((run) => run.signal),
    memo: this.#getter((run) => run.worker.memo),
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

export function contextOf(run: Run, details?: object): AnyContext {
  const { worker, handler, memory } = run;
  const { cluster, trigger } = worker.controller.services;
  const members: Omit<AnyContext, keyof LazyMembers | keyof AnyReads> = {
    attempt: run.attempt,
    client: cluster.client,
    event: (event) => cluster.postEvent(run.object, event),
    step: (id, fn) => step(run, id, fn),
    requeueAfter: (duration) => {
      run.requeueDelay = Math.min(milliseconds(duration, "requeueAfter"), run.requeueDelay ?? Infinity);
    },
    trigger: (kind, { name, namespace }) =>
      trigger(kind, { name, namespace: namespace ?? run.object.metadata.namespace }),
    apply: ((child: KubernetesObject) => applyChild(run, child)) as AnyContext["apply"],
  };
  const reads = trackedReads(worker, handler, () => (run.over ? undefined : memory.reader("run")));
  return Object.assign(new LazyMembers(run), members, reads, details);
}

export function controlOf(run: Run): RunControl {
  const { worker, handler } = run;
  return {
    createdAt: () => worker.outbox.record(handler).createdAt,
    async saveCreatedAt(time) {
      const { createdAt, ...record } = worker.outbox.record(handler);
      if (time === createdAt || worker.phase === "gone") return;
      await worker.outbox.save(handler, time === undefined ? record : { ...record, createdAt: time });
    },
    continueIn(delay) {
      run.unfinished = true;
      run.requeueDelay = delay;
    },
  };
}

async function step(run: Run, id: string, fn: () => unknown): Promise<void> {
  const { worker, handler, memory } = run;
  const durable = storesProgress(handler) && worker.phase !== "gone";
  // Creation and deletion happen once. For the other handlers, a new input is a new job.
  const job = handler.type === "onCreate" || handler.type === "onDelete" ? undefined : run.input;
  const finished = (): readonly string[] => {
    const record = durable ? worker.outbox.record(handler) : memory.record;
    return (record?.stepsFor === job && record?.steps) || [];
  };

  if (finished().includes(id)) {
    run.skippedStep = true;
    return;
  }
  if (run.over) run.assertNotOver("step");
  await fn();
  if (run.over) return;
  const progress = { steps: [...finished(), id], ...(job !== undefined && { stepsFor: job }) };
  if (!durable) memory.record = progress;
  // A step that could not be saved now stays in the outbox, and is no reason to fail the handler.
  else await worker.outbox.save(handler, { ...worker.outbox.record(handler), ...progress }).catch(() => {});
}
