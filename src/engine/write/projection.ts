import { copyWith, jsonEqual, valueAt } from "../../base/json.js";
import type { Descriptor } from "../../schema/kind.js";
import type { Stored } from "../../schema/object.js";
import type { Problem } from "../../schema/problem.js";
import { applyOperations } from "../../schema/status/apply.js";
import { judgeStatus } from "../../schema/status/judge.js";
import { InvalidResultError, type Operation } from "../../schema/status/operations.js";

/** An object as it will be once some results are stored. */
export interface Projection {
  /** The object as the server has it. */
  readonly base: Stored;
  readonly object: Stored;
  /** Required status fields that no result has supplied yet. While there are any, nothing can be sent. */
  readonly missing: readonly Problem[];
}

export function statusOf(object: Stored): unknown {
  return valueAt(object, ["status"]);
}

export function unchanged(base: Stored): Projection {
  return { base, object: base, missing: [] };
}

/**
 * @param generation Of the object that the handler saw, which is what `observedGeneration` speaks of.
 * @throws InvalidResultError
 */
export function project(
  descriptor: Descriptor,
  before: Projection,
  operations: readonly Operation[],
  generation: number | undefined,
): Projection {
  if (operations.length === 0) return before;
  const { base } = before;
  const status = applyOperations(descriptor, statusOf(before.object), operations, {
    generation,
    now: new Date(),
  });
  if (jsonEqual(status, statusOf(before.object))) return before;
  const { invalid, missing } = judgeStatus(descriptor, base, status);
  if (invalid.length > 0) throw new InvalidResultError(invalid);
  return { base, object: copyWith(base, { status }), missing };
}
