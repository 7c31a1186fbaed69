// What a former operator has left on objects and their children, and what that means for our handlers.
import { isRecord, own, parseJson, valueAt, type JsonObject } from "../base/json.js";
import type { Definition } from "../handlers/definition.js";
import { lastAppliedAnnotation, statusOf } from "../schema/content.js";
import { applyMergePatch } from "../schema/merge-patch.js";
import type { Stored } from "../schema/object.js";
import type { HandlerRecord } from "./annotation.js";
import { seenRecord } from "./fields.js";
import { withSpec } from "./spec.js";

/** The option `takeOverFrom`, with its defaults. */
export interface FormerOperator {
  readonly finalizers: readonly string[];
  readonly fieldManagers: readonly string[];
  readonly kopf: { readonly handled: readonly string[]; readonly prefix: string } | undefined;
}

type ManagedFields = NonNullable<Stored["metadata"]["managedFields"]>;

export const noFormerOperator: FormerOperator = { finalizers: [], fieldManagers: [], kopf: undefined };

export function hasFormerFinalizer({ finalizers }: FormerOperator, { metadata }: Stored): boolean {
  return finalizers.some((name) => metadata.finalizers?.includes(name));
}

/** The record that a handler would have by now, had it done what Kopf has. */
export function kopfRecord(
  { kopf }: FormerOperator,
  handler: Definition,
  object: Stored,
): HandlerRecord | undefined {
  const counts =
    handler.type === "onUpdate" || (handler.type === "onCreate" && kopf?.handled.includes(handler.id));
  if (!kopf || !counts) return undefined;
  const stored = (name: string): unknown =>
    parseJson(own(object.metadata.annotations, `${kopf.prefix}/${name}`) ?? "");
  const handled = stored("last-handled-configuration");
  if (handler.type === "onUpdate")
    return isRecord(handled)
      ? seenRecord(handler, asLastHandled(handler, object, handled, kopf.prefix))
      : undefined;

  // Until all of its handlers have finished, Kopf keeps the progress of each under the handler's id.
  const ids = [handler.key, ...handler.formerKeys].map((key) => key.slice("onCreate/".length));
  const isFinished = isRecord(handled) || ids.some((id) => valueAt(stored(id), ["success"]) === true);
  return isFinished ? { done: true } : undefined;
}

/** What Kopf leaves out of its copy counts as unchanged: most of the metadata and status, and its own annotations. */
function asLastHandled(
  { kind }: Definition,
  object: Stored,
  handled: Readonly<Record<string, unknown>>,
  prefix: string,
): Stored {
  const { labels, annotations, ...metadata } = object.metadata;
  const leftOut = Object.entries(annotations ?? {}).filter(
    ([key]) => key.startsWith(`${prefix}/`) || key === lastAppliedAnnotation,
  );
  const rest = {
    apiVersion: object.apiVersion,
    kind: object.kind,
    metadata: { ...metadata, ...(leftOut.length > 0 && { annotations: Object.fromEntries(leftOut) }) },
    status: statusOf(object),
  };
  const { metadata: keptMetadata, status: keptStatus, ...content } = handled;
  const kept = { metadata: isRecord(keptMetadata) ? keptMetadata : undefined, status: keptStatus };
  return withSpec(kind["~descriptor"], { ...content, ...(applyMergePatch(rest, kept) as Stored) });
}

/** The entries of a child's `managedFields` that are the former operator's. */
export function formerEntries({ fieldManagers }: FormerOperator, { metadata }: Stored): ManagedFields {
  return (metadata.managedFields ?? []).filter(
    ({ manager, subresource }) => !subresource && fieldManagers.includes(String(manager)),
  );
}

/**
 * The merge patch that makes the former operator's fields those that `manager` has applied, so that its next
 * apply removes what it leaves out. `child` must have everyone's `managedFields`, as the list is replaced whole.
 */
export function inheritingPatch(former: FormerOperator, child: Stored, manager: string): JsonObject {
  const entries = child.metadata.managedFields ?? [];
  const applied = entries.filter(
    (entry) => entry.manager === manager && entry.operation === "Apply" && !entry.subresource,
  );
  const inherited = formerEntries(former, child);
  const united = [...applied, ...inherited];
  const sets = [...applied.map((entry) => entry.fieldsV1), ...inherited.map(inheritedFields)];
  // Of two entries for one manager, the server would keep only the last.
  const fieldsV1 = sets.reduce(unite, {});
  const ours = united.slice(0, 1).map((entry) => ({ ...entry, manager, operation: "Apply", fieldsV1 }));
  return {
    metadata: { managedFields: [...entries.filter((entry) => !united.includes(entry)), ...ours] },
  } as JsonObject;
}

/** A child's finalizers and status are the work of whoever handles the child, so no apply may remove them. */
export function inheritedFields({ fieldsV1 }: ManagedFields[number]): unknown {
  const { "f:status": status, "f:metadata": all, ...content } = isRecord(fieldsV1) ? fieldsV1 : {};
  const { "f:finalizers": finalizers, ...metadata } = isRecord(all) ? all : {};
  return Object.keys(metadata).length > 0 ? { ...content, "f:metadata": metadata } : content;
}

/** In a set of fields, `{}` is a member, and "." says so of one that also has members below it. */
function unite(a: unknown, b: unknown): unknown {
  if (!isRecord(a) || !isRecord(b)) return a ?? b;
  const members = [...new Set([...Object.keys(a), ...Object.keys(b)])].map((key) => {
    const sides = [own(a, key), own(b, key)].filter(isRecord);
    const below = unite(own(a, key), own(b, key)) as object;
    const isMember = sides.some((side) => Object.keys(side).length === 0) && Object.keys(below).length > 0;
    return [key, isMember ? { ".": {}, ...below } : below];
  });
  return Object.fromEntries(members);
}
