import { ApiError } from "../../client/errors.js";
import { InvalidResultError, type Operation } from "../../schema/status/operations.js";

/** The server, or a webhook, objects to the request itself. Sending it again soon will not help. */
export function isRefusal(error: unknown): error is ApiError {
  return error instanceof ApiError && [400, 403, 406, 413, 422].includes(error.code);
}

/** The refusal as the result's own fault, if the server points at the status or a field that it writes. */
export function blame(error: ApiError, operations: readonly Operation[]): InvalidResultError | undefined {
  if (error.code !== 422) return undefined;
  const pruned = [...error.message.matchAll(/unknown field \\?"([^"\\]+)/g)].map(([, field]) => field!);
  // Servers before 1.34 leave "status." out of most paths.
  const paths = [...pruned, ...error.causes.map(({ field }) => field ?? "")];
  const fields = paths.map((path) => path.replace(/^status\./, "").split(/[.[]/)[0]);
  const culprit = operations.find(({ field }) => fields.includes(field) || fields.includes("status"));
  return (
    culprit &&
    new InvalidResultError([{ path: ["status", culprit.field], rule: "server", message: error.message }])
  );
}
