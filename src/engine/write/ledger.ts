import type { JsonObject } from "../../base/json.js";
import type { Definition } from "../../handlers/definition.js";
import type { Stored } from "../../schema/object.js";
import { isUnprepared, metadataPatch, planBooks, withRecord, type Books } from "../plan/bookkeeping.js";
import { readState, type HandlerRecord, type State } from "../plan/state.js";
import type { ObjectWorker } from "../worker.js";
import type { Result } from "./results.js";

export interface Entry {
  readonly handler: Definition;
  readonly record: HandlerRecord | undefined;
  /** Called once it is stored. */
  readonly announce?: (() => void) | undefined;
}

/** Writes one object's state annotation and finalizer. What is entered here has its status stored already. */
export class Ledger {
  private unwritten: readonly Entry[] = [];

  constructor(private readonly worker: ObjectWorker) {}

  get isEmpty(): boolean {
    return this.unwritten.length === 0;
  }

  enter(entries: readonly Entry[]): void {
    this.unwritten = [...this.unwritten, ...entries];
  }

  /** The stored state as it will be once the entries, and then `results`, are written. */
  state(base: Stored, results: readonly Result[] = []): State {
    const state = readState(base, this.worker.controller.annotation);
    let { records } = state;
    for (const { handler, record } of this.unwritten)
      if (record) records = withRecord(records, handler, record);
    for (const { run, record } of results) if (record) records = withRecord(records, run.handler, record);
    return records === state.records ? state : { ...state, records };
  }

  /**
   * Whether something must be written before a handler may run: the finalizer, an armed handler, or a first
   * sight. Records of handlers that have finished can wait, to share a write with the next one's.
   */
  get owesPreparation(): boolean {
    const { object, controller } = this.worker;
    if (!this.hasBooks(object)) return false;
    const state = this.state(object);
    return isUnprepared(controller.services.name, object, state, this.books(object, state));
  }

  /** @param results Those whose status goes into the same patch. */
  patch(base: Stored, results: readonly Result[] = []): JsonObject | undefined {
    if (!this.hasBooks(base)) return undefined;
    const books = this.books(base, this.state(base, results));
    const metadata = metadataPatch(this.worker.controller.services.name, base, books);
    return metadata && { metadata };
  }

  async write(): Promise<void> {
    let included = this.unwritten;
    if (this.patch(this.worker.object)) {
      const written = await this.worker.update((latest) => {
        included = this.unwritten;
        return this.patch(latest);
      });
      if (!written) return;
    }
    this.unwritten = this.unwritten.filter((entry) => !included.includes(entry));
    for (const { announce } of included) announce?.();
  }

  private books(base: Stored, state: State): Books {
    return planBooks(this.worker.situation(this.worker.outbox.view(base), state));
  }

  /** A finalizer may be ours although no handler needs one now. */
  private hasBooks({ metadata }: Stored): boolean {
    return this.worker.controller.keepsBooks || metadata.finalizers !== undefined;
  }
}
