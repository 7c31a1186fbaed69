import { STATUS_CODES } from "node:http";
import { isList, isRecord } from "../base/json.js";
import { withoutValues } from "./redact.js";

/** One of the server's reasons for a refusal. */
export interface StatusCause {
  /** Such as `FieldValueRequired` or `FieldManagerConflict`. */
  readonly reason?: string;
  readonly field?: string;
  readonly message?: string;
}

/** The body of the API server's refusals. */
export interface Status {
  readonly code: number;
  readonly reason?: string;
  readonly message?: string;
  readonly details?: {
    readonly name?: string;
    readonly group?: string;
    readonly kind?: string;
    readonly causes?: readonly StatusCause[];
    readonly retryAfterSeconds?: number;
  };
}

/** The API server refused a request. The error is safe to log: it shows none of the object's values. */
export class ApiError extends Error {
  override readonly name: string = "ApiError";
  /** The HTTP status code. */
  readonly code: number;
  /** Such as `AlreadyExists`, `Conflict` or `Expired`. Where the server gives none, the code's name. */
  readonly reason: string;
  /** The server's causes, with quoted values left out of their messages. */
  readonly causes: readonly StatusCause[];
  readonly #status: Status;

  /** `request` says what was refused, such as `patch pods default/web`. */
  constructor(request: string, status: Status) {
    const reason = status.reason || (STATUS_CODES[status.code] ?? "Unknown").replaceAll(" ", "");
    const causes = causesOf(status);
    const explanation =
      reason === "Invalid" && causes.length > 0
        ? causes.map(describeCause).join("; ")
        : withoutValues(status.message ?? "");
    super(`${request}: ${status.code} ${reason}${explanation && `: ${explanation}`}`);
    this.code = status.code;
    this.reason = reason;
    this.causes = causes;
    this.#status = status;
  }

  /** The reply as it came. Do not log it: its messages can hold the whole object, a Secret's data included. */
  get status(): Status {
    return this.#status;
  }
}

/** 403: RBAC, a quota or an admission check forbids the request. */
export class ForbiddenError extends ApiError {
  override readonly name: string = "ForbiddenError";
}

/** 404: there is no such object, namespace, subresource or kind. */
export class NotFoundError extends ApiError {
  override readonly name: string = "NotFoundError";
}

/** 409: the object exists already, has changed since it was read, or has a field that another manager owns. */
export class ConflictError extends ApiError {
  override readonly name: string = "ConflictError";
}

/** 422: the object breaks its schema or a rule. `causes` names the fields. */
export class InvalidError extends ApiError {
  override readonly name: string = "InvalidError";
}

/** 429: a PodDisruptionBudget does not allow the eviction now. `causes` names the budget. */
export class DisruptionBudgetError extends ApiError {
  override readonly name: string = "DisruptionBudgetError";
}

/** No whole reply came. If the request was a write, the server may have applied it. */
export class ConnectionError extends Error {
  override readonly name: string = "ConnectionError";
}

/** The reply grew past the size that the request allowed, and was abandoned. */
export class ReplyTooLargeError extends Error {
  override readonly name: string = "ReplyTooLargeError";
}

const classByCode: Readonly<Record<number, typeof ApiError>> = {
  403: ForbiddenError,
  404: NotFoundError,
  409: ConflictError,
  422: InvalidError,
};

/** `body` is a Status, or the plain text that proxies, throttling and unknown paths answer with. */
export function apiError(request: string, code: number, body: unknown): ApiError {
  const status: Status =
    isRecord(body) && typeof body.message === "string"
      ? { ...body, code }
      : { code, message: typeof body === "string" ? body.trim() : "" };
  if (code === 429 && causesOf(status).some(({ reason }) => reason === "DisruptionBudget"))
    return new DisruptionBudgetError(request, status);
  return new (classByCode[code] ?? ApiError)(request, status);
}

/** The API server is away or unwell, so the same request may work once it is back. */
export function isOutage(error: unknown): boolean {
  return error instanceof ConnectionError || (error instanceof ApiError && error.code >= 500);
}

/** The server refused to create something, because its namespace is being deleted. */
export function isNamespaceTerminating(error: unknown): boolean {
  return (
    error instanceof ForbiddenError && error.causes.some(({ reason }) => reason === "NamespaceTerminating")
  );
}

/** A policy or a webhook forbids the write, for a reason other than an immutable field. It may allow it later. */
export function isDeniedByAdmission({ status: { message = "" } }: ApiError): boolean {
  return /ValidatingAdmissionPolicy '|admission webhook "/.test(message) && !/immutable/i.test(message);
}

/** The OwnerReferencesPermissionEnforcement plugin lets only those who may delete an object change its owners. */
export function isOwnerChangeForbidden(error: unknown): error is ForbiddenError {
  return error instanceof ForbiddenError && error.message.includes("ownerRef on a resource you can't delete");
}

/** For `.catch`: turns a 404 into undefined. */
export function ignoreNotFound(error: unknown): undefined {
  if (!(error instanceof NotFoundError)) throw error;
}

function causesOf(status: Status): StatusCause[] {
  const causes = status.details?.causes;
  if (!isList(causes)) return [];
  return causes.map((cause) => ({ ...cause, message: withoutValues(cause.message ?? "") }));
}

function describeCause({ field, message = "" }: StatusCause): string {
  return field && field !== "<nil>" ? `${field}: ${message}` : message;
}
