import type { Client } from "../client/client.js";
import type { Kind } from "../schema/kind.js";
import type { Ref } from "../schema/object.js";
import { defineOperator, type OperatorDefinition } from "./definition.js";
import { inEnvironment } from "./environment.js";
import { keepHeapSmall } from "./heap.js";
import type { ExplainOptions } from "./inspect/explain.js";
import type { Explanation } from "./inspect/explanation.js";
import type { OperatorPlan, PlanOptions } from "./inspect/plan.js";
import type { OperatorOptions } from "./options.js";
import { Runtime } from "./runtime.js";

const stopSignals = ["SIGTERM", "SIGINT"] as const;

/**
 * Runs handlers against a cluster.
 *
 * Handlers run at least once: a crash between a handler's end and the write of its result runs it again.
 * The handlers of one object run one at a time, and never see it older than this operator's last write to it.
 */
export class Operator {
  /** @internal */
  readonly "~definition": OperatorDefinition;
  readonly #options: OperatorOptions;
  #runtime: Runtime | undefined;
  #started: Promise<void> | undefined;
  #stopped: Promise<void> | undefined;
  #onStop = (): void => {};

  /** Checks the options and handlers. It does no I/O, so a module can export an operator without running it. */
  constructor(options: OperatorOptions) {
    this["~definition"] = defineOperator(options);
    this.#options = options;
  }

  /** The client that handlers get. It works until the operator has stopped. */
  get client(): Client {
    return this.#parts.client;
  }

  /** Whether this process handles objects and may write: it has started, and holds its Lease if it needs one. */
  get active(): boolean {
    return this.#runtime?.active ?? false;
  }

  /**
   * Resolves once all caches are synced, or the operator is stopped. While a CRD is missing or access is
   * denied, it says so in the log and keeps trying. An operator starts only once.
   */
  start(): Promise<void> {
    if (this.#stopped) return Promise.reject(new Error("This operator has been stopped. Make a new one."));
    return (this.#started ??= this.#start());
  }

  /** Aborts the signals of running handlers, waits for them, stores their results, and closes all connections. */
  stop(): Promise<void> {
    this.#onStop();
    return (this.#stopped ??= this.#parts.stop());
  }

  /**
   * Starts, and resolves once SIGTERM, SIGINT or `stop` has stopped it. A second signal ends the process at once.
   * It takes the process for the operator's own, and has V8 keep the heap small; `start` leaves the process alone.
   */
  async run(): Promise<void> {
    keepHeapSmall();
    const asked = new Promise<void>((resolve) => (this.#onStop = resolve));
    // Its outcome is awaited below.
    const onSignal = (): void => void this.stop().catch(() => {});
    for (const signal of stopSignals) process.on(signal, onSignal);
    void asked.then(() => stopSignals.forEach((signal) => process.off(signal, onSignal)));
    try {
      await this.start();
      await asked;
    } finally {
      await this.stop();
    }
  }

  /**
   * Re-evaluates an object's filters and reruns its `reconcile` and `external` handlers, for an outside
   * source such as a queue consumer. Does nothing if this process does not handle such an object.
   */
  trigger(kind: Kind, ref: Ref): void {
    this.#parts.engine.trigger(kind, ref);
  }

  /**
   * Where each handler stands with an object and why, with its tracked reads and its last few runs if this process
   * handles the object. It runs no handler. Resolves to undefined if there is no such object.
   */
  async explain(kind: Kind, ref: Ref): Promise<Explanation | undefined> {
    if (!this.#started || this.#stopped) throw new Error("explain needs an operator that is running.");
    const { engine, events } = this.#parts;
    const { explainObject } = await import("./inspect/explanation.js");
    const controller = engine.controllerFor("explain", kind, ref);
    return explainObject(controller, ref, (object) => Promise.resolve(events.about(object)));
  }

  /** @internal The commands go through the operator, since its handlers need the copy of crdkit that made them. */
  async "~explain"(kind: Kind, ref: Ref, options: ExplainOptions): Promise<Explanation | undefined> {
    const { explainFromOutside } = await import("./inspect/explain.js");
    return explainFromOutside(inEnvironment(this["~definition"]), kind, ref, options);
  }

  /** @internal */
  async "~plan"(options: PlanOptions): Promise<OperatorPlan> {
    const { planOperator } = await import("./inspect/plan.js");
    return planOperator(inEnvironment(this["~definition"]), this.#options, options);
  }

  /** @internal `run`, in place of the replicas that are deployed in `namespace`. Rejects if that fails or ends. */
  async "~preempt"(namespace: string | undefined): Promise<void> {
    let failure: Error | undefined;
    this.#parts.preempt(namespace, (reason) => {
      failure ??= reason;
      // `run` awaits its outcome.
      this.stop().catch(() => {});
    });
    await this.run();
    if (failure) throw failure;
  }

  /** @internal Has this operator run on a runtime that `build` makes from its options. */
  "~runOn"(build: (options: OperatorOptions) => Runtime): void {
    if (this.#runtime) throw new Error("This operator has been used already. Make a new one.");
    this.#runtime = build(this.#options);
  }

  get #parts(): Runtime {
    return (this.#runtime ??= new Runtime(inEnvironment(this["~definition"]), this.#options));
  }

  async #start(): Promise<void> {
    try {
      await this.#parts.start();
    } catch (error) {
      await this.stop();
      throw error;
    }
  }
}
