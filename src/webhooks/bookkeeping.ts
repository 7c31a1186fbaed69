// An update that changes only bookkeeping (finalizers, the operator's state annotation) is not shown to webhooks, so that
// none can leave an object stuck. The API server applies the rule as CEL, which holds even while the operator is
// down. The webhook server applies it again, for configurations that were written by hand.
import { jsonEqual } from "../base/json.js";
import { stateAnnotationSuffix } from "../schema/content.js";
import type { KubernetesObject } from "../schema/object.js";

/** Finalizers, and what the server changes with any write. */
const incidentalMetadata = ["finalizers", "managedFields", "resourceVersion", "generation"];

export function isBookkeeping(operator: string, object: KubernetesObject, old: KubernetesObject): boolean {
  const state = operator + stateAnnotationSuffix;
  const bookkeeping = ({ metadata }: KubernetesObject): unknown => [
    metadata.finalizers,
    metadata.annotations?.[state],
  ];
  const content = (of: KubernetesObject): unknown => [
    // Without a status subresource, a delete handler's result travels with the finalizer's removal.
    without(of, old.metadata.deletionTimestamp ? ["metadata", "status"] : ["metadata"]),
    without(of.metadata, ["annotations", ...incidentalMetadata]),
    without(of.metadata.annotations ?? {}, [state]),
  ];
  return !jsonEqual(bookkeeping(object), bookkeeping(old)) && jsonEqual(content(object), content(old));
}

function without(record: object, keys: readonly string[]): object {
  return Object.fromEntries(Object.entries(record).filter(([key]) => !keys.includes(key)));
}

/** `isBookkeeping`, negated, for a webhook's `matchConditions`. */
export function notBookkeepingExpression(operator: string): string {
  const state = JSON.stringify(operator + stateAnnotationSuffix);
  const differs = (path: string): string => `object${path} != oldObject${path}`;
  const differsExcept = (path: string, keys: string): string =>
    `[object${path}, oldObject${path}].exists(side, side.exists(key, !(key in ${keys}) && ${differs(`${path}[?key]`)}))`;
  return [
    'request.operation != "UPDATE"',
    `!(${differs(".metadata.?finalizers")} || ${differs(`.metadata.?annotations[?${state}]`)})`,
    differsExcept("", '(has(oldObject.metadata.deletionTimestamp) ? ["metadata", "status"] : ["metadata"])'),
    differsExcept(".metadata", JSON.stringify(["annotations", ...incidentalMetadata])),
    differsExcept(".metadata.?annotations.orValue({})", `[${state}]`),
  ].join(" ||\n");
}
