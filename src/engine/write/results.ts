import { toError } from "../../base/to-error.js";
import type { Definition } from "../../handlers/definition.js";
import type { Descriptor } from "../../schema/kind.js";
import type { Stored } from "../../schema/object.js";
import type { Operation } from "../../schema/status/operations.js";
import type { HandlerRecord } from "../plan/state.js";
import type { Run } from "../run/run.js";
import { project, unchanged, type Projection } from "./projection.js";

/** What one run wants stored. */
export interface Result {
  readonly run: Run;
  readonly operations: readonly Operation[];
  /** False for what `onError` or an unfinished run returned. */
  readonly success: boolean;
  /** Replaces the handler's record, once the operations are stored. */
  readonly record?: HandlerRecord | undefined;
}

export function dependsOn(handler: Definition, other: Definition): boolean {
  return handler.after.some((earlier) => earlier === other || dependsOn(earlier, other));
}

/** The results of one object that are not stored yet, in the order in which they came. */
export class PendingResults {
  list: readonly Result[] = [];
  private cached: Projection | undefined;

  /** @param onRefused Told of a result that is dropped: with the reason, or without if it only came `after`. */
  constructor(
    private readonly descriptor: Descriptor,
    private readonly onRefused: (result: Result, error?: Error) => void,
  ) {}

  /**
   * Drops any result that `base` has made invalid.
   * @param only Leaves the other results out.
   */
  projectOnto(base: Stored, only?: Result): Projection {
    if (!only && this.cached?.base === base) return this.cached;
    let projection = unchanged(base);
    for (const result of only ? [only] : this.list) {
      try {
        if (this.list.includes(result)) projection = this.extend(projection, result);
      } catch (thrown) {
        this.refuse(result, toError(thrown));
      }
    }
    if (!only && this.list.length > 0) this.cached = projection;
    return projection;
  }

  /** @throws InvalidResultError, or what an `update` callback throws. The result is then not added. */
  add(base: Stored, result: Result, recordFor?: (after: Stored) => HandlerRecord | undefined): Result {
    const projection = this.extend(this.projectOnto(base), result);
    const { run, operations, success } = result;
    const added = { run, operations, success, record: recordFor?.(projection.object) };
    this.list = [...this.list, added];
    this.cached = projection;
    return added;
  }

  remove(results: readonly Result[]): void {
    if (results.length === 0) return;
    this.list = this.list.filter((result) => !results.includes(result));
    this.cached = undefined;
  }

  /** What ran on the strength of a refused result must not be stored either. */
  refuse(result: Result, error: Error): void {
    const { handler } = result.run;
    const followers = result.success && handler.type !== "onDelete" ? this.list : [];
    const dependants = followers.filter(({ run }) => dependsOn(run.handler, handler));
    this.remove([result, ...dependants]);
    this.onRefused(result, error);
    for (const dependant of dependants) this.onRefused(dependant);
  }

  private extend(projection: Projection, { run, operations }: Result): Projection {
    return project(this.descriptor, projection, operations, run.object.metadata.generation);
  }
}
