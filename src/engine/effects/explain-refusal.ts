import { ApiError } from "../../client/errors.js";
import type { Descriptor } from "../../schema/kind.js";
import { formatPath } from "../../schema/problem.js";

/**
 * The server names no field when it cannot decode a child, as with `memory: 1GB`. Then the error gets what the rules
 * for built-in kinds find. They never stop an apply, since the cluster may be newer than they are.
 */
export async function explained(error: unknown, descriptor: Descriptor, child: unknown): Promise<unknown> {
  const isVague =
    error instanceof ApiError &&
    [400, 422, 500].includes(error.code) &&
    !error.causes.some(({ field }) => field);
  if (!isVague || !child || !descriptor.builtIn) return error;
  const { creationProblems } = await import("../../schema/built-in-rules/index.js");
  const causes = creationProblems(descriptor, child).map(
    ({ path, message }) => `${formatPath(path)}: ${message}`,
  );
  if (causes.length > 0) error.message += `. The likely cause: ${causes.slice(0, 5).join("; ")}`;
  return error;
}
