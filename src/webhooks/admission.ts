import { isRecord } from "../base/json.js";
import { toError } from "../base/to-error.js";
import { describeHandler } from "../handlers/definition.js";
import { PermanentError } from "../handlers/errors.js";
import { groupOf, type Admission } from "../handlers/webhooks/define.js";
import type { AdmissionContext, Operation, User } from "../handlers/webhooks/factories.js";
import type { KubernetesObject, Stored } from "../schema/object.js";
import { isBookkeeping } from "./bookkeeping.js";
import { BadRequestError, withinTimeout, type Services } from "./call.js";
import { jsonPatch, type Edit } from "./json-patch.js";
import { editsOf } from "./mutation.js";
import type { StandIns } from "./stand-ins.js";

type Request = Pick<AdmissionContext, "object" | "old" | "operation" | "user" | "dryRun">;

interface Denial {
  readonly field?: string;
  readonly message: string;
}

/** The `response` of an AdmissionReview, less its uid. Whatever the handler does, there is one. */
export async function admit(
  handler: Admission,
  review: Readonly<Record<string, unknown>>,
  { operator, client, log: parent }: Services,
  restore: StandIns["restore"],
): Promise<object> {
  const request = readRequest(handler, review);
  const { object, old, operation } = request;
  if (operation === "UPDATE" && !handler.bookkeeping && isBookkeeping(operator, object, old!)) {
    return { allowed: true };
  }

  const { namespace, name = object.metadata.generateName } = object.metadata;
  const log = parent.child({ kind: object.kind, namespace, name, handler: handler.id });
  const denials: Denial[] = [];
  const warnings: string[] = [];
  // Warnings travel in HTTP headers, and the API server drops one that has a control character.
  const warn = (message: string): void => void warnings.push(String(message).replace(/\p{Cc}+/gu, " "));
  const deny = (first: string, message?: string): void =>
    void denials.push(message === undefined ? { message: String(first) } : { field: first, message });

  try {
    // A mutation gets a copy, so that one which changes it in place still yields a patch.
    const given = handler.type === "onMutate" ? structuredClone(object) : object;
    const result = await withinTimeout(handler.timeoutSeconds, (signal) =>
      handler.run({ ...request, object: given, warn, deny, log, client, signal }),
    );
    if (denials.length === 0)
      return { ...allowance(editsFrom(handler, request, result, given), restore), warnings };
  } catch (thrown) {
    const error = toError(thrown);
    const failure = `${describeHandler(handler)} failed: ${error.message}`;
    if (error instanceof PermanentError) deny(error.message);
    else log.error({ operation, stack: error.stack }, failure);

    if (denials.length === 0 && handler.failurePolicy === "Fail") {
      return { allowed: false, status: { code: 500, reason: "InternalError", message: failure }, warnings };
    }
    if (denials.length === 0) {
      warn(failure);
      return { allowed: true, warnings };
    }
  }
  log.debug({ operation, user: request.user.username }, `${describeHandler(handler)} denied a request`);
  return { allowed: false, status: refusal(object, name, denials), warnings };
}

function editsFrom(handler: Admission, { object, old }: Request, result: unknown, given: object): Edit[] {
  if (handler.type === "onMutate") return editsOf(handler.kind["~descriptor"], object, old, result ?? given);
  if (result !== undefined) throw new TypeError("it must return nothing; call deny() to refuse a request");
  return [];
}

function allowance(edits: readonly Edit[], restore: StandIns["restore"]): object {
  if (edits.length === 0) return { allowed: true };
  const patch = Buffer.from(restore(jsonPatch(edits))).toString("base64");
  return { allowed: true, patchType: "JSONPatch", patch };
}

/** With field paths it has the shape of a schema violation, which kubectl and other clients know how to show. */
function refusal(
  { apiVersion, kind }: KubernetesObject,
  name: string | undefined,
  denials: Denial[],
): object {
  const message = denials.map(({ field, message }) => (field ? `${field}: ${message}` : message)).join("; ");
  if (!denials.every(({ field }) => field)) return { code: 403, reason: "Forbidden", message };
  const causes = denials.map((denial) => ({ reason: "FieldValueInvalid", ...denial }));
  return {
    code: 422,
    reason: "Invalid",
    message,
    details: { group: groupOf(apiVersion), kind, name, causes },
  };
}

function readRequest({ kind, operations }: Admission, review: Readonly<Record<string, unknown>>): Request {
  const operation = review.operation as Operation;
  if (!operations.includes(operation)) {
    throw new BadRequestError(`request.operation must be ${operations.join(" or ")}`);
  }
  const read = (field: string): Stored => {
    const value = review[field];
    const fits = isRecord(value) && value.apiVersion === kind.apiVersion && value.kind === kind.kind;
    if (fits && isRecord(value.metadata)) return value as unknown as Stored;
    throw new BadRequestError(`request.${field} must be a ${kind.kind} of ${kind.apiVersion}`);
  };
  const old = operation === "CREATE" ? undefined : read("oldObject");
  return {
    object: operation === "DELETE" ? old! : read("object"),
    old,
    operation,
    user: { username: "", groups: [], ...(review.userInfo as Partial<User> | undefined) },
    dryRun: review.dryRun === true,
  };
}
