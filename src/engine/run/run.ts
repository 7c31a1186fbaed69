import type { Logger } from "../../base/logger.js";
import { later } from "../../base/timers.js";
import { toError } from "../../base/to-error.js";
import { runsOnce, type Definition } from "../../handlers/definition.js";
import { TemporaryError } from "../../handlers/errors.js";
import type { Stored } from "../../schema/object.js";
import type { HandlerMemory } from "../memory.js";
import type { ObjectWorker } from "../worker.js";

export type Ending = { readonly value: unknown } | { readonly error: Error };

/** One call of a user's function for one object. */
export class Run {
  readonly memory: HandlerMemory;
  /** Set by `requeueAfter`. */
  requeueDelay: number | undefined;
  /** It has more to do, whatever its type. */
  unfinished = false;
  /** The keys of the children that it applied. */
  applied: Set<string> | undefined;
  /** A remembered step was not run, so `applied` may lack that step's children. */
  skippedStep = false;
  /** It was asked to stop early. If it then throws, that is no failure. */
  interrupted = false;
  /** It returned or timed out, so nothing that it does from now on counts. */
  over = false;

  private controller: AbortController | undefined;
  private logger: Logger | undefined;
  private startClock: (() => void) | undefined;

  /** @param input The digest of the handler's `field` in `object`. */
  constructor(
    readonly worker: ObjectWorker,
    readonly handler: Definition,
    readonly object: Stored,
    readonly input: string,
    readonly attempt: number,
  ) {
    this.memory = worker.memory(handler);
  }

  get signal(): AbortSignal {
    return (this.controller ??= new AbortController()).signal;
  }

  get log(): Logger {
    return (this.logger ??= this.worker.logger({ handler: this.handler.id }));
  }

  /** A handler that recurs anyway succeeds even when it asks to run again. */
  get isUnfinished(): boolean {
    const oneOff = runsOnce(this.handler) || this.handler.type === "onUpdate";
    return this.unfinished || (oneOff && this.requeueDelay !== undefined);
  }

  /** Never rejects. Resolves early if the function outlasts `timeout`, which for a daemon starts at `interrupt`. */
  async call(fn: () => unknown, { endless = false } = {}): Promise<Ending> {
    this.memory.run = this;
    let timer: NodeJS.Timeout | undefined;
    const ending = await new Promise<Ending>((resolve) => {
      const settled = attempt(fn);
      void settled.then(resolve);
      const startClock = (): void => {
        timer = later(this.handler.timeout, () => resolve(this.timeOut(endless ? undefined : settled)));
      };
      if (endless) this.startClock = startClock;
      else startClock();
    });
    clearTimeout(timer);
    this.over = true;
    return ending;
  }

  /** Logs its success. */
  announce(level: "debug" | "info"): void {
    const { worker, handler } = this;
    const fields = worker.logFields({ handler: handler.id });
    worker.controller.services.log[level](fields, `handler "${handler.id}" succeeded`);
  }

  interrupt(reason: string): void {
    if (this.interrupted || this.over) return;
    this.interrupted = true;
    this.abort(new DOMException(reason, "AbortError"));
    this.startClock?.();
  }

  /** For what changes the cluster in the run's name. */
  assertNotOver(action: string): void {
    if (this.over) throw new Error(`${action} was called after the handler had returned or timed out`);
    if (this.worker.phase === "gone")
      throw new Error(`${action} was called after the object had been deleted`);
  }

  private timeOut(straggler: Promise<unknown> | undefined): Ending {
    const error = new TemporaryError(`it timed out after ${this.handler.timeout} ms`);
    this.over = true;
    this.abort(error);
    if (straggler) this.worker.waitFor(straggler);
    else
      this.log.warn(
        `the daemon did not stop within ${this.handler.timeout} ms of its signal, and is abandoned`,
      );
    return { error };
  }

  private abort(reason: Error): void {
    (this.controller ??= new AbortController()).abort(reason);
  }
}

async function attempt(fn: () => unknown): Promise<Ending> {
  try {
    return { value: await fn() };
  } catch (thrown) {
    return { error: toError(thrown) };
  }
}
