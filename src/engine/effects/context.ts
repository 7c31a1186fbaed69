import { milliseconds, unitWarning, type Duration } from "../../base/duration.js";
import { finishedSteps } from "../../core/runs.js";
import { traitsOf } from "../../core/traits.js";
import type { AnyContext, AnyReads } from "../../handlers/definition.js";
import { isIndex } from "../../handlers/indices.js";
import type { ChildOptions, WaitOptions } from "../../handlers/run-context.js";
import { kindId } from "../../handlers/scope.js";
import type { Kind } from "../../schema/kind.js";
import type { KubernetesObject, Ref, Stored } from "../../schema/object.js";
import { readFunctions, type Answer, type Question } from "../reads.js";
import { applyChild } from "./apply.js";
import type { Run } from "./run.js";
import { waitFor, waitUntilReady } from "./waits.js";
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
  const { cluster, trigger, dryRun } = run.worker.services;
  const members = {
    attempt: run.attempt,
    cause: run.cause,
    dryRun: dryRun !== undefined,
    client: cluster.client,
    event: (event) => cluster.postEvent(run.object, event),
    load: (kind: Kind, ref: Ref) => run.track(load(run, kind, ref)),
    step: (id, fn) => run.track(step(run, id, fn)),
    apply: (child: KubernetesObject, options?: ChildOptions) => run.track(applyChild(run, child, options)),
    waitFor: (value: unknown, message: string, options?: WaitOptions) =>
      waitFor(run, value, message, options),
    waitUntilReady: (...objects: readonly unknown[]) => waitUntilReady(run, objects as Stored[]),
    requeueAfter: (duration) => requeueAfter(run, duration),
    trigger: (kind, { name, namespace }) =>
      trigger(kind, { name, namespace: namespace ?? run.object.metadata.namespace }),
  } as Omit<AnyContext, keyof LazyMembers | keyof AnyReads>;
  return Object.assign(
    new LazyMembers(run),
    members,
    readFunctions((question) => read(run, question)),
    details,
  );
}

function read(run: Run, question: Question): Answer {
  const { worker, handler } = run;
  const answer = worker.readsOf(handler).ask(question, run.over ? undefined : "run");
  const { background, stage } = traitsOf(handler);
  // A handler does not declare its indices, so the plan knows of this one only from now on.
  const stale =
    question[0] === "lookup" && !background && stage !== "events" && !run.over && worker.stale(handler);
  if (stale) run.wait(stale);
  const text =
    handler.type === "external" &&
    JSON.stringify(question, (_, part: unknown) => (isIndex(part) ? part.id : part));
  if (text && !run.answers?.has(text)) (run.answers ??= new Map()).set(text, answer);
  return answer;
}

async function load(run: Run, kind: Kind, { name, namespace }: Ref): Promise<Stored | undefined> {
  const { worker, handler } = run;
  const shown = read(run, ["get", kindId(kind), { name, namespace }]) as Stored | undefined;
  const stores = worker.services.sources.ofKind(handler, "reads", kindId(kind));
  return shown && worker.readsOf(handler).load(stores, shown.metadata, !run.over);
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
