import { copyWith, jsonEqual, valueAt } from "../../base/json.js";
import type { Descriptor } from "../kind.js";
import type { Stored } from "../object.js";
import type { Problem } from "../problem.js";
import { validateObject } from "../validate.js";

export interface Judgement {
  /** What the change has broken. */
  readonly invalid: Problem[];
  /** Required status fields that were absent and still are. Another result may yet supply them. */
  readonly missing: Problem[];
}

/** Checks the status that is to replace an object's, and blames it only for what it changed. */
export function judgeStatus(descriptor: Descriptor, object: Stored, status: unknown): Judgement {
  const next = copyWith(object, { status });
  const problems = validateObject(descriptor, next, { old: object, subresource: "status" });
  if (problems.length === 0) return { invalid: [], missing: [] };

  const untouched = ({ path }: Problem): boolean => jsonEqual(valueAt(object, path), valueAt(next, path));
  const missing = problems.filter(
    (problem) => problem.rule === "required" && problem.path.length === 2 && untouched(problem),
  );
  // The stored status may be ahead of the generated schema, or older than the installed one.
  const hadStatus = valueAt(object, ["status"]) !== undefined;
  const earlier = hadStatus ? validateObject(descriptor, object, { subresource: "status" }) : [];
  // The largest 64-bit integers are read as 2^63, which is none. They are sent with their own digits.
  const isRounded = ({ path, message }: Problem): boolean =>
    [2 ** 63, -(2 ** 63)].includes(valueAt(next, path) as number) &&
    earlier.some((other) => other.message === message);
  const inherited = (problem: Problem): boolean =>
    isRounded(problem) ||
    ((problem.rule === "cel" || untouched(problem)) && earlier.some((other) => jsonEqual(other, problem)));
  return {
    invalid: problems.filter((problem) => !missing.includes(problem) && !inherited(problem)),
    missing,
  };
}
