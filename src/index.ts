export type { Duration } from "./base/duration.js";
export type { Logger } from "./base/logger.js";
export { Client } from "./client/client.js";
export {
  ApiError,
  ConflictError,
  ConnectionError,
  DisruptionBudgetError,
  ForbiddenError,
  InvalidError,
  NotFoundError,
} from "./client/errors.js";
export type { ClientOptions } from "./client/options.js";
export type { Change, Context, Handled, TrackedReads } from "./handlers/context.js";
export { PermanentError, TemporaryError } from "./handlers/errors.js";
export type { Index } from "./handlers/indices.js";
export type { OnDemand } from "./handlers/on-demand.js";
export type { Handler } from "./handlers/options.js";
export type { RunContext } from "./handlers/run-context.js";
export type { CoordinationOptions } from "./operator/coordination/options.js";
export type { MonitoringOptions } from "./operator/monitoring/options.js";
export type { AdmissionContext, ConversionContext } from "./handlers/webhooks/factories.js";
export type { Explanation } from "./operator/inspect/explanation.js";
export { Operator } from "./operator/operator.js";
export type { OperatorOptions } from "./operator/options.js";
export type { Permission } from "./operator/permissions/permission.js";
export type { Kind } from "./schema/kind.js";
export type { LabelFilter } from "./schema/labels.js";
export type { KubernetesObject, ObjectMeta, Ref, Stored } from "./schema/object.js";
export { readiness, type Readiness } from "./schema/readiness.js";
export { InvalidResultError } from "./schema/status/operations.js";
export type { WebhookOptions } from "./webhooks/options.js";
