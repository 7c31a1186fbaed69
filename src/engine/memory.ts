import { Reader } from "../cache/reader.js";
import type { Operation } from "../schema/status/operations.js";
import type { Progress } from "./plan/progress.js";
import type { Memory } from "./plan/situation.js";
import type { HandlerRecord } from "./plan/state.js";
import type { Run } from "./run/run.js";

/** What this process remembers about one handler and one object. All of it goes with the object. */
export class HandlerMemory implements Memory {
  progress: Progress | undefined;
  stale = false;
  changedAt = 0;
  /** The digest of `field` since `changedAt`. */
  idleInput: string | undefined;
  /** The run that has not ended yet. */
  run: Run | undefined;
  /** The steps of a handler that stores nothing on the object. */
  record: HandlerRecord | undefined;
  /** Its last stored result, to tell when someone else undoes it. */
  wrote: { readonly operations: readonly Operation[]; readonly generation: number | undefined } | undefined;
  /** By child, a digest of what it last applied and of what came back. */
  applied: Map<string, string> | undefined;

  private readers: { filter: Reader; run: Reader } | undefined;

  constructor(private readonly worker: { wake(): void }) {}

  get running(): boolean {
    return this.run !== undefined;
  }

  get hasReads(): boolean {
    return this.readers !== undefined && !(this.readers.filter.isEmpty && this.readers.run.isEmpty);
  }

  /** `when` is evaluated more often than the handler runs, so each has its own set of reads. */
  reader(of: "filter" | "run"): Reader {
    const create = (): Reader => new Reader(this.worker, () => this.invalidate());
    return (this.readers ??= { filter: create(), run: create() })[of];
  }

  clearReads(of: "filter" | "run"): void {
    this.readers?.[of].clear();
  }

  invalidate(): void {
    this.stale = true;
    this.worker.wake();
  }

  /** Makes the next run a first one. */
  reset(): void {
    this.progress = this.record = this.wrote = undefined;
    this.clearReads("run");
  }
}
