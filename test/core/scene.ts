import { stateAnnotation } from "../../src/core/annotation.js";
import { plan } from "../../src/core/plan.js";
import { reduce, type Fact } from "../../src/core/reduce.js";
import { requestKeys } from "../../src/core/requests.js";
import { nextAttempt, scheduledTimeOf, type Ending } from "../../src/core/runs.js";
import { initialState, type ObjectState, type View } from "../../src/core/state.js";
import { noFormerOperator } from "../../src/core/take-over.js";
import { applyMergePatch } from "../../src/schema/merge-patch.js";

export const operator = "test.example.com";

/** One object under the core alone, with a clock and a view that the test sets. */
export class Scene {
  state: ObjectState;
  readonly view: { -readonly [Key in keyof View]: View[Key] } = {
    now: 10_000,
    holdsLease: true,
    isWatched: true,
    hasPredecessor: false,
    notReady: () => undefined,
    stale: () => undefined,
    isBusy: () => false,
    isStopped: () => false,
    withholds: () => false,
    reads: () => ({}) as any,
  };

  /** @param records What the annotation says, by handler key. */
  constructor(
    handlers: any[],
    {
      records = undefined as object | undefined,
      metadata = {},
      former = noFormerOperator,
      ...rest
    }: any = {},
  ) {
    const annotationKey = stateAnnotation(operator);
    const annotations = records && { [annotationKey]: JSON.stringify({ v: 1, uid: "u", handlers: records }) };
    const object = {
      metadata: { name: "one", uid: "u", resourceVersion: "1", annotations, ...metadata },
      spec: { size: 1 },
      ...rest,
    };
    const scopes = new Map(handlers.map((handler) => [handler, {}]));
    const kind = {
      operator,
      descriptor: handlers[0].kind["~descriptor"],
      handlers,
      scopes,
      annotationKey,
      requestKeys: requestKeys(operator, true),
      former,
    };
    this.state = reduce(initialState(kind, object, false, this.view.now), { type: "caughtUp" });
  }

  tell(fact: Fact) {
    this.state = reduce(this.state, fact);
    return this;
  }

  /** Someone else's merge patch. */
  edit(patch: object) {
    return this.tell({
      type: "observed",
      object: applyMergePatch(this.state.object, patch) as any,
      now: this.view.now,
    });
  }

  /** One whole run, in a turn of its own. */
  run(handler: any, ending: Ending = { value: undefined }, requeueDelay?: number) {
    const { now } = this.view;
    const run = {
      handler,
      object: this.state.projected,
      attempt: nextAttempt(this.state, handler),
      cause: this.verdict(handler).reason,
      scheduledTime: scheduledTimeOf(this.state, handler, now),
      interrupted: false,
      requeueDelay,
    };
    this.tell({ type: "runStarted", handler, scheduled: false }).tell({ type: "runEnded", run, ending, now });
    if ("error" in ending) this.tell({ type: "failureHandled", value: undefined, hasReads: false, now });
    return this.tell({ type: "turnEnded", now });
  }

  wait(milliseconds: number) {
    this.view.now += milliseconds;
    return this;
  }

  verdict(handler: any) {
    return plan(this.state, this.view).verdicts.of(handler);
  }

  /** The next effect that takes time, once the plan's own notes have been passed on. */
  next() {
    for (;;) {
      const { effects } = plan(this.state, this.view);
      for (const effect of effects) if (effect.type === "note") this.tell(effect.fact);
      if (effects.at(-1)!.type !== "note") return effects.at(-1)!;
    }
  }
}
