import { isRecord } from "../base/json.js";
import { toError } from "../base/to-error.js";
import { describeHandler } from "../handlers/definition.js";
import { PermanentError } from "../handlers/errors.js";
import { groupOf, type Admission } from "../handlers/webhooks/define.js";
import type { AdmissionContext, Operation, User } from "../handlers/webhooks/factories.js";
import type { Kind } from "../schema/kind.js";
import { matchesLabels } from "../schema/labels.js";
import type { Stored } from "../schema/object.js";
import { isBookkeeping } from "./bookkeeping.js";
import { BadRequestError, observed, withinTimeout, type Answer, type Services } from "./call.js";
import { jsonPatch, type Edit } from "./json-patch.js";
import { editsOf } from "./mutation.js";
import { scaled, scaleEdits, scaleKind } from "./scale.js";
import type { StandIns } from "./stand-ins.js";

type Request = Pick<AdmissionContext, "object" | "old" | "operation" | "subresource" | "user" | "dryRun">;

interface Denial {
  readonly field?: string;
  readonly message: string;
}

/** The `response` of an AdmissionReview, less its uid. Whatever the handler does, there is one. */
export async function admit(
  handler: Admission,
  review: Readonly<Record<string, unknown>>,
  services: Services,
  restore: StandIns["restore"],
): Promise<object> {
  const request = readRequest(handler, review);
  const { object, old, operation, subresource, dryRun } = request;
  if (operation === "UPDATE" && !handler.bookkeeping && isBookkeeping(services.operator, object, old!)) {
    return { allowed: true };
  }
  const { kind, type, id } = handler;
  const call = {
    kind: kind.kind,
    type,
    handler: id,
    object: object.metadata,
    operation,
    subresource,
    dryRun,
  };
  return observed(services, call, () => judge(handler, request, services, restore));
}

async function judge(
  handler: Admission,
  sent: Request,
  services: Services,
  restore: StandIns["restore"],
): Promise<Answer> {
  const { operation, subresource, user } = sent;
  const { namespace, name = sent.object.metadata.generateName } = sent.object.metadata;
  const log = services.log.child({ kind: handler.kind.kind, namespace, name, handler: handler.id });
  const denials: Denial[] = [];
  const warnings: string[] = [];
  // Warnings travel in HTTP headers, and the API server drops one that has a control character.
  const warn = (message: string): void => void warnings.push(String(message).replace(/\p{Cc}+/gu, " "));
  const deny = (first: string, message?: string): void =>
    void denials.push(message === undefined ? { message: String(first) } : { field: first, message });

  try {
    const edits = await withinTimeout(handler.timeoutSeconds, async (signal) => {
      const request = subresource === "scale" ? await wholeRequest(handler, sent, services, signal) : sent;
      if (!request) return [];
      // A mutation gets a copy, so that one which changes it in place still yields a patch.
      const object = handler.type === "onMutate" ? structuredClone(request.object) : request.object;
      const result = await handler.run({
        ...request,
        object,
        warn,
        deny,
        log,
        client: services.client,
        signal,
      });
      return denials.length === 0 ? editsFrom(handler, request, result, object) : [];
    });
    const patch = subresource === "scale" ? scaleEdits(handler.kind, edits) : edits;
    if (denials.length === 0)
      return { outcome: "allowed", response: { ...allowance(patch, restore), warnings } };
  } catch (thrown) {
    const error = toError(thrown);
    const failure = `${describeHandler(handler)} failed: ${error.message}`;
    if (error instanceof PermanentError) deny(error.message);
    else log.error({ operation, subresource, stack: error.stack }, failure);

    if (denials.length === 0 && handler.failurePolicy === "Fail") {
      const status = { code: 500, reason: "InternalError", message: failure };
      return { outcome: "failed", error, response: { allowed: false, status, warnings } };
    }
    if (denials.length === 0) {
      warn(failure);
      return { outcome: "failed", error, response: { allowed: true, warnings } };
    }
  }
  log.debug({ operation, subresource, user: user.username }, `${describeHandler(handler)} denied a request`);
  const status = refusal(handler.kind, name, denials);
  return { outcome: "denied", response: { allowed: false, status, warnings } };
}

/**
 * A write to `/scale` as one to the object. Undefined if that lacks the handler's labels. If what is read is newer
 * than the Scale, no harm is done: the write then conflicts, or the server asks again.
 */
async function wholeRequest(
  { kind, labels }: Admission,
  request: Request,
  { client, stored }: Services,
  signal: AbortSignal,
): Promise<Request | undefined> {
  const { name, namespace } = request.old!.metadata;
  const old = stored ?? (await client.get(kind, { name, namespace }, { signal }));
  if (!old) throw new Error(`the ${kind.kind} that is being scaled was not found`);
  if (!matchesLabels(labels, old.metadata.labels)) return undefined;
  return { ...request, old, object: scaled(kind, old, request.object) };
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
function refusal({ apiVersion, kind }: Kind, name: string | undefined, denials: Denial[]): object {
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

function readRequest(handler: Admission, review: Readonly<Record<string, unknown>>): Request {
  const { operations, subresources } = handler;
  const operation = review.operation as Operation;
  if (!operations.includes(operation)) {
    throw new BadRequestError(`request.operation must be ${operations.join(" or ")}`);
  }
  const subresource = (review.subResource || undefined) as string | undefined;
  // A configuration that was written by hand may send any that carries the object.
  const isScale = subresource === "scale";
  if (isScale && !(subresources.includes("scale") && operation === "UPDATE")) {
    throw new BadRequestError(
      'request.subResource may be scale only in an UPDATE, with subresources: ["scale"]',
    );
  }
  const kind = isScale ? scaleKind : handler.kind;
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
    subresource,
    user: { username: "", groups: [], ...(review.userInfo as Partial<User> | undefined) },
    dryRun: review.dryRun === true,
  };
}
