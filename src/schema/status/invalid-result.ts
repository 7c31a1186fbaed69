import { formatPath, type Problem } from "../problem.js";

/** A handler's result cannot be written to status. The message gives each problem's path, rule and fix. */
export class InvalidResultError extends Error {
  override readonly name = "InvalidResultError";
  /** Each with its path in steps, the rule that it breaks, and a message. */
  readonly problems: readonly Problem[];

  constructor(problems: readonly Problem[]) {
    super(problems.map(describe).join("; "));
    this.problems = [...problems];
  }
}

function describe({ path, rule, message }: Problem): string {
  return `${formatPath(path) || "the object"} (${rule}): ${message}`;
}
