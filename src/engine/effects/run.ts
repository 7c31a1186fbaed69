import type { Logger } from "../../base/logger.js";
import { later } from "../../base/timers.js";
import { toError } from "../../base/to-error.js";
import type { Child, Applier } from "../../core/children.js";
import type { EndedRun, Ending } from "../../core/runs.js";
import type { RunStart } from "../../core/state.js";
import { traitsOf } from "../../core/traits.js";
import { whyOutdated } from "../../core/verdicts.js";
import type { Definition } from "../../handlers/definition.js";
import { TemporaryError, Waiting } from "../../handlers/errors.js";
import type { Stored } from "../../schema/object.js";
import type { Answer } from "../reads.js";
import type { Worker } from "../worker.js";
import { Calls } from "./calls.js";
import { refreshReads } from "./refresh-reads.js";
import { refresh } from "./write.js";

/** One call of a user's function for one object, and the guard on all that is done in its name. */
export class Run implements EndedRun {
  readonly handler: Definition;
  readonly object: Stored;
  readonly attempt: number;
  readonly cause: string;
  readonly scheduledTime: number | undefined;
  requeueDelay: number | undefined;
  interrupted = false;
  /** The children that it applied, by key. */
  applied: Map<string, Child> | undefined;
  /** For `changed`: the first answer to each of its reads, under the JSON of the question. */
  answers: Map<string, Answer> | undefined;
  /** A remembered step was not run, so `applied` may lack that step's children. */
  skippedStep = false;
  /** It ends as waiting, even if the handler catches this. */
  waiting: Waiting | undefined;
  /** It returned or timed out, so nothing that it does from now on counts. */
  over = false;

  private calls: Calls | undefined;
  private controller: AbortController | undefined;
  private logger: Logger | undefined;
  private startClock: (() => void) | undefined;

  constructor(
    readonly worker: Worker,
    start: RunStart,
    /** Whether it counts against the handler's `concurrency`. */
    private readonly takesSlot = true,
  ) {
    ({
      handler: this.handler,
      object: this.object,
      attempt: this.attempt,
      cause: this.cause,
      scheduledTime: this.scheduledTime,
    } = start);
  }

  get signal(): AbortSignal {
    return (this.controller ??= new AbortController()).signal;
  }

  get log(): Logger {
    return (this.logger ??= this.worker.services.log.child(
      this.worker.logFields({ handler: this.handler.id }),
    ));
  }

  /** The version of the object on which its acts rest. Daemons and raw events are tied to none. */
  get basis(): Stored {
    const { background, stage } = traitsOf(this.handler);
    return background || stage === "events" ? this.worker.state.projected : this.object;
  }

  get applier(): Applier {
    return { operator: this.worker.services.name, handler: this.handler, parent: this.basis };
  }

  /**
   * Never rejects. Resolves early if the function outlasts `timeout`, which if `endless` starts at `interrupt`.
   * @param afterwards Runs once the function and all that it started have succeeded.
   */
  async call(fn: () => unknown, endless = false, afterwards?: () => Promise<void>): Promise<Ending> {
    const { worker, handler } = this;
    const slots =
      handler.concurrency === Infinity || !this.takesSlot ? undefined : worker.host.slots.get(handler.key);
    slots?.take(worker);
    worker.runs = [...worker.runs, this];
    let timer: NodeJS.Timeout | undefined;
    const ending = await new Promise<Ending>((resolve) => {
      const settled = this.settle(fn, afterwards);
      void settled.then(resolve).then(() => slots?.giveBack());
      this.startClock = () => {
        timer ??= later(this.handler.timeout, () => resolve(this.timeOut(endless ? undefined : settled)));
      };
      if (!endless || this.interrupted) this.startClock();
    });
    clearTimeout(timer);
    this.over = true;
    worker.runs = worker.runs.filter((run) => run !== this);
    return ending;
  }

  /** For what the handler starts and should await. */
  track<Value>(call: Promise<Value>): Promise<Value> {
    this.calls ??= new Calls((error) => {
      // A daemon may never return, and so never fail of it.
      if (this.over || traitsOf(this.handler).background)
        this.log.error({ error: error.message }, "a call that the handler did not await has failed");
    });
    return this.calls.track(call);
  }

  interrupt(reason: string): void {
    if (this.interrupted || this.over) return;
    this.interrupted = true;
    this.abort(new DOMException(reason, "AbortError"));
    this.startClock?.();
  }

  wait(reason: string, delay?: number, status?: unknown): never {
    throw (this.waiting ??= new Waiting(reason, delay, status));
  }

  /** Call it before anything is started in the run's name. */
  assertMayAct(action: string): void {
    if (this.over) throw new Error(`${action} was called after the handler had returned or timed out`);
    if (this.waiting) throw this.waiting;
    if (!this.worker.holdsLease) this.interrupt("this replica has lost its Lease");
    if (!this.interrupted) return;
    const why =
      this.worker.state.phase === "gone"
        ? "the object had been deleted"
        : "the handler had been told to stop";
    throw new Error(`${action} was called after ${why}`);
  }

  /**
   * Reads the object from the server, and says why the run must not do what cannot be taken back, if it must not.
   * With `reads`, what `refreshReads` has found counts too.
   */
  async doubt(action: string, { reads = false } = {}): Promise<string | undefined> {
    const { worker, handler, basis } = this;
    this.assertMayAct(action);
    await refresh(worker);
    this.assertMayAct(action);
    const moved = reads && worker.readsSoFar(handler)?.moved;
    return (
      whyOutdated(worker.state, worker, handler, basis) ??
      (moved ? "something that the handler read has changed" : undefined)
    );
  }

  /** Like `doubt`, but the run ends there, to begin again with what is known now. */
  async confirm(action: string, { reads = false } = {}): Promise<void> {
    const unconfirmed = reads ? await this.refreshReads() : undefined;
    const doubt = unconfirmed ?? (await this.doubt(action, { reads }));
    if (doubt !== undefined) this.wait(`${action} was put off, because ${doubt}`, unconfirmed ? 5_000 : 0);
  }

  refreshReads(): Promise<string | undefined> {
    return refreshReads(this.worker, this.handler);
  }

  private async settle(fn: () => unknown, afterwards: (() => Promise<void>) | undefined): Promise<Ending> {
    try {
      const value = await fn();
      if (this.calls) await this.calls.settled();
      if (this.waiting) throw this.waiting;
      if (afterwards) await afterwards();
      return { value };
    } catch (thrown) {
      const waiting = this.waiting ?? thrown;
      return waiting instanceof Waiting ? { waiting } : { error: toError(thrown) };
    }
  }

  private timeOut(overdue: Promise<unknown> | undefined): Ending {
    const { worker, handler } = this;
    const error = new TemporaryError(`it timed out after ${handler.timeout} ms`);
    this.over = true;
    this.abort(error);
    if (!overdue)
      this.log.warn(`the daemon did not stop within ${handler.timeout} ms of its signal, and is abandoned`);
    else worker.dispatch({ type: "callOverdue" });
    void overdue?.then(() => {
      worker.dispatch({ type: "overdueCallReturned" });
      worker.wake();
    });
    return { error };
  }

  private abort(reason: Error): void {
    (this.controller ??= new AbortController()).abort(reason);
  }
}
