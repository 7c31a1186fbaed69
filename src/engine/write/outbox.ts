import { jsonEqual, type JsonObject } from "../../base/json.js";
import { later } from "../../base/timers.js";
import { NotFoundError, type ApiError } from "../../client/errors.js";
import { converges, type Definition } from "../../handlers/definition.js";
import { mergePatch } from "../../schema/merge-patch.js";
import type { Stored } from "../../schema/object.js";
import { formatPath } from "../../schema/problem.js";
import { isOutage } from "../plan/progress.js";
import { isTerminating } from "../plan/situation.js";
import type { HandlerRecord, State } from "../plan/state.js";
import { refuse } from "../run/settle.js";
import type { ObjectWorker } from "../worker.js";
import { Ledger } from "./ledger.js";
import { statusOf } from "./projection.js";
import { blame, isRefusal } from "./refusal.js";
import { dependsOn, PendingResults, type Result } from "./results.js";

/** How long a finished result waits to share a write with the next handler's. */
const sharingWindow = 500;

/**
 * All that is still to be written to one object, and the only place that writes it: status first, then
 * the stored state and the finalizer. So a handler never counts as done before its result is stored.
 */
export class Outbox {
  private readonly results: PendingResults;
  private readonly ledger: Ledger;
  /** The last flush left results behind. */
  private stalled = false;
  /** The last status that was sent, if the server did not say what became of it. */
  private unanswered: { readonly status: unknown; readonly results: readonly Result[] } | undefined;
  /** Resolves after the last write that was asked for. It never rejects. */
  private writing: Promise<unknown> | undefined;
  private timer: NodeJS.Timeout | undefined;

  constructor(private readonly worker: ObjectWorker) {
    this.ledger = new Ledger(worker);
    this.results = new PendingResults(worker.controller.descriptor, onRefused);
  }

  get isEmpty(): boolean {
    return this.results.list.length === 0 && this.ledger.isEmpty && !this.writing;
  }

  get isWriting(): boolean {
    return this.writing !== undefined;
  }

  /** Resolves when no write is in flight. */
  async idle(): Promise<void> {
    while (this.writing) await this.writing;
  }

  holds(handler: Definition): boolean {
    return this.results.list.some(({ run }) => run.handler === handler);
  }

  /** The object as later handlers see it. */
  view(base = this.worker.object): Stored {
    return this.results.projectOnto(base).object;
  }

  /** The stored state as it will be once all is written. */
  state(): State {
    return this.ledger.state(this.worker.object, this.results.list);
  }

  record(handler: Definition): HandlerRecord {
    return this.state().records[handler.key] ?? {};
  }

  /** Call it only after `idle`. @throws InvalidResultError */
  add(result: Result, recordFor?: (after: Stored) => HandlerRecord | undefined): void {
    const { handler } = result.run;
    if (this.stalled) this.results.remove(this.results.list.filter(({ run }) => run.handler === handler));
    const added = this.results.add(this.worker.object, result, recordFor);
    const waits =
      added.operations.length > 0 || this.results.list.some(({ run }) => dependsOn(handler, run.handler));
    if (!waits) this.markStored([added], false);
  }

  /** A write whose reply was lost may show up all the same, and `update` operations must not count twice. */
  notice(object: Stored): void {
    const { unanswered, worker } = this;
    if (unanswered && jsonEqual(statusOf(object), unanswered.status)) {
      this.unanswered = undefined;
      worker.knownStatus = unanswered.status;
      this.markStored(
        unanswered.results.filter((result) => this.results.list.includes(result)),
        true,
      );
    }
    worker.noticeStatus(object);
  }

  /** Writes a record of progress within a run. */
  save(handler: Definition, record: HandlerRecord): Promise<void> {
    this.ledger.enter([{ handler, record }]);
    return this.flushBooks();
  }

  get owesPreparation(): boolean {
    return this.ledger.owesPreparation;
  }

  flushBooks(): Promise<void> {
    return this.inTurn(() => this.ledger.write());
  }

  flush(): Promise<void> {
    clearTimeout(this.timer);
    this.timer = undefined;
    return this.inTurn(async () => {
      try {
        await this.writeResults();
      } finally {
        this.stalled = this.results.list.length > 0;
        await this.ledger.write();
      }
    });
  }

  /** For when a handler is about to start, and might be slow. A failure shows again in the pass's own flush. */
  flushSoon(): void {
    if (this.isEmpty || this.stalled) return;
    this.timer ??= later(sharingWindow, () => void this.flush().catch(() => {}));
  }

  private inTurn(write: () => Promise<void>): Promise<void> {
    const written = this.writing ? this.writing.then(write) : write();
    const release = (): void => {
      if (this.writing === writing) this.writing = undefined;
    };
    const writing = written.then(release, release);
    this.writing = writing;
    return written;
  }

  private async writeResults(): Promise<void> {
    if (this.results.list.length === 0) return;
    try {
      await this.writeStatus();
    } catch (error) {
      if (!isRefusal(error)) throw error;
      await this.writeEachResult(error);
    }
    if (isTerminating(this.worker.object) && this.results.list.length > 0) {
      this.worker.warnOnce("a result cannot be stored, and is dropped so that the deletion can go on");
      this.markStored(this.results.list, false);
    }
  }

  /** After a refusal, so that the result at fault is found and its siblings still land. */
  private async writeEachResult(refusal: ApiError): Promise<void> {
    const kept: Result[] = [];
    const alone = this.results.list.length === 1;
    for (const result of this.results.list) {
      if (!this.results.list.includes(result)) continue;
      if (kept.some(({ run }) => dependsOn(result.run.handler, run.handler))) continue;
      try {
        if (alone) throw refusal;
        await this.writeStatus(result);
      } catch (error) {
        if (!isRefusal(error)) throw error;
        const fault = blame(error, result.operations);
        if (fault) this.results.refuse(result, fault);
      }
      if (this.results.list.includes(result)) kept.push(result);
    }
    if (kept.length > 0 && !isTerminating(this.worker.object)) throw refusal;
  }

  private async writeStatus(only?: Result): Promise<void> {
    const { worker } = this;
    const { descriptor, services } = worker.controller;
    const separate = await services.cluster.hasStatusSubresource(descriptor);
    let included: readonly Result[] = [];
    let patch: JsonObject | undefined;
    let before: unknown, after: unknown;

    const change = (latest: Stored): JsonObject | undefined => {
      this.notice(latest);
      const { object, missing } = this.results.projectOnto(latest, only);
      before = statusOf(latest);
      included = missing.length > 0 ? [] : this.results.list.filter((result) => !only || result === only);
      patch = missing.length > 0 ? undefined : mergePatch({ status: before }, { status: statusOf(object) });
      if (missing.length > 0 && !only) {
        const paths = missing.map(({ path }) => formatPath(path)).join(", ");
        worker.warnOnce(`results are held until a handler supplies ${paths}, which the schema requires`);
      }
      after = statusOf(object);
      return separate || !patch ? patch : { ...patch, ...this.ledger.patch(latest, included) };
    };
    const written = await worker.update(change, separate ? "status" : undefined).catch((error: unknown) => {
      if (patch && isOutage(error)) this.unanswered = { status: after, results: included };
      if (error instanceof NotFoundError) services.cluster.forget(descriptor);
      throw error;
    });
    this.unanswered = undefined;
    if (!written) return;
    if (patch && !separate && jsonEqual(statusOf(written), before)) await this.checkForSubresource();
    worker.knownStatus = statusOf(written);
    worker.controller.generationFollowsSpec = separate && !descriptor.builtIn;
    worker.wrote ||= patch !== undefined;
    this.markStored(included, patch !== undefined);
    // Handlers wait for their results to be stored, and a result that changes nothing brings no event.
    if (included.length > 0) worker.wake("backlog");
  }

  /** Once a CRD gains the subresource, status sent to the object itself is ignored without a word. */
  private async checkForSubresource(): Promise<void> {
    const { descriptor, services } = this.worker.controller;
    services.cluster.forget(descriptor);
    if (await services.cluster.hasStatusSubresource(descriptor)) {
      throw new Error("the CRD has gained a status subresource, so the status was ignored");
    }
  }

  private markStored(results: readonly Result[], changedStatus: boolean): void {
    this.results.remove(results);
    const stored = results.map(({ run, operations, success, record }) => {
      const { handler, memory, object } = run;
      if (success && converges(handler))
        memory.wrote = { operations, generation: object.metadata.generation };
      const quiet = record === undefined && !(changedStatus && operations.length > 0);
      const announce = (): void => run.announce(quiet ? "debug" : "info");
      return { handler, record, announce: success ? announce : undefined };
    });
    this.ledger.enter(stored);
  }
}

function onRefused({ run, success }: Result, error?: Error): void {
  if (!error) return run.memory.reset();
  if (!success) return run.log.error({ error: error.message }, "a result was refused, and is dropped");
  // Its dependants must not run again before the refusal is settled.
  run.memory.progress = { outcome: "failed", input: run.input, failures: run.attempt, dueAt: undefined };
  run.worker.post(() => refuse(run, error));
}
