import { toError } from "../base/to-error.js";
import type { Definition } from "../handlers/definition.js";
import { inScope } from "../handlers/scope.js";
import { matchesLabels } from "../schema/labels.js";
import type { Stored } from "../schema/object.js";
import type { Memory, Situation } from "./plan/situation.js";
import type { State } from "./plan/state.js";
import { trackedReads } from "./run/reads.js";
import { lacksSpec } from "./spec.js";
import type { ObjectWorker } from "./worker.js";

/** A worker's object and memory at one moment, for the planner. Users' predicates are called from here. */
export class LiveSituation implements Situation {
  readonly handlers: readonly Definition[];
  readonly firstSeenAt: number;
  readonly preexisting: boolean;
  readonly now = Date.now();
  private readonly passing = new Map<Definition, boolean>();

  constructor(
    private readonly worker: ObjectWorker,
    readonly object: Stored,
    readonly state: State,
  ) {
    this.handlers = worker.controller.handlers;
    this.firstSeenAt = worker.firstSeenAt;
    this.preexisting = worker.preexisting;
    worker.digests.moveTo(object);
  }

  passes(handler: Definition): boolean {
    let passes = this.passing.get(handler);
    if (passes === undefined) this.passing.set(handler, (passes = this.evaluateFilters(handler)));
    return passes;
  }

  isDone(handler: Definition): boolean {
    const { done } = handler;
    return done !== undefined && this.holds(handler, "done", () => done(this.object));
  }

  input({ fields }: Definition): string {
    return this.worker.digests.of(fields, this.object);
  }

  awaitsWrite(handler: Definition): boolean {
    return this.worker.outbox.holds(handler);
  }

  memory(handler: Definition): Memory {
    return this.worker.memory(handler);
  }

  private evaluateFilters(handler: Definition): boolean {
    const { worker, object } = this;
    const { labels, annotations, when } = handler;
    const memory = worker.memory(handler);
    memory.clearReads("filter");

    if (!worker.controller.allows(handler) || !inScope(worker.controller.scopeOf(handler), object))
      return false;
    if (labels && !matchesLabels(labels, object.metadata.labels)) return false;
    if (annotations && !matchesLabels(annotations, object.metadata.annotations)) return false;
    // The key, not the type: an external handler's clean-up is promised a spec like the rest of it.
    if (!/^on(Delete|Event)\//.test(handler.key) && lacksSpec(worker.controller.descriptor, object)) {
      worker.warnOnce("the object has no spec, and its schema requires fields there; handlers wait for it");
      return false;
    }
    if (!when) return true;
    const reads = trackedReads(worker, handler, () => memory.reader("filter"));
    return this.holds(handler, "when", () => when({ object, ...reads }));
  }

  private holds(handler: Definition, option: string, predicate: () => unknown): boolean {
    try {
      const answer = predicate();
      if (!(answer instanceof Promise)) return Boolean(answer);
      answer.catch(() => {});
      throw new TypeError("it returned a promise, but must be synchronous");
    } catch (thrown) {
      const message = `\`${option}\` of handler "${handler.id}" threw, and counts as false`;
      this.worker.warnOnce(message, { error: toError(thrown).message });
      return false;
    }
  }
}
