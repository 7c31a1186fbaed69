import { isList } from "../base/json.js";
import { checkOptions } from "../base/options.js";
import type { Kind } from "../schema/kind.js";
import type { Schema } from "../schema/schema.js";
import { defineHandler, findStatusField } from "./define.js";
import { isHandler, type Definition } from "./definition.js";
import type { Handler } from "./options.js";

/** What `Kind.reportReady` reports, and where. */
export interface ReportReadyOptions {
  /** The type of the condition. Default: `"Ready"`. */
  readonly type?: string;
  /** The handlers that must have succeeded. Default: the kind's `reconcile`, `external`, `onCreate` and `onUpdate`. */
  readonly of?: readonly Handler[];
}

const reportedByDefault: readonly Handler["type"][] = ["reconcile", "external", "onCreate", "onUpdate"];

/** It calls no function of the user's: the core works its result out from the verdicts on the handlers in `after`. */
export function defineReport(kind: Kind, options: ReportReadyOptions = {}): Definition {
  const name = `${kind.kind}.reportReady`;
  checkOptions(name, options, { type: true, of: true });
  const { type = "Ready", of } = options;
  const conditions = findStatusField(kind["~descriptor"].schema, "conditions");
  if (!conditions || !holdsConditions(conditions))
    throw new TypeError(
      `${name}: the schema has no status.conditions with a type and a status. Add them to the CRD.`,
    );
  if (typeof type !== "string" || type === "")
    throw new TypeError(`${name}: \`type\` must name a condition.`);
  if (of !== undefined && !(isList(of) && of.length > 0 && of.every(isHandler)))
    throw new TypeError(`${name}: \`of\` must be a list of one or more handlers, not of their ids.`);
  const handler = defineHandler(kind, "reconcile", { id: type, after: of ?? [] }, () => {});
  return { ...handler, key: `reportReady/${type}`, variant: "report" };
}

/** What the schema leaves open counts as fitting. */
function holdsConditions({ type = "array", items = {} }: Schema): boolean {
  const { type: itemType = "object", properties } = items;
  const hasFields = !properties || ("type" in properties && "status" in properties);
  return type === "array" && itemType === "object" && hasFields;
}

/** Fills in the default for `of`, which depends on the operator's other handlers of the kind. */
export function withReported(handler: Definition, siblings: readonly Definition[]): Definition {
  if (handler.variant !== "report" || handler.after.length > 0) return handler;
  return {
    ...handler,
    after: siblings.filter(({ type, variant }) => !variant && reportedByDefault.includes(type)),
  };
}
