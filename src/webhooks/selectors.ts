import { globExpression, isGlob } from "../handlers/namespaces.js";
import { scopeOf } from "../handlers/scope.js";
import type { Admission } from "../handlers/webhooks/define.js";
import type { LabelFilter } from "../schema/labels.js";
import { notBookkeepingExpression } from "./bookkeeping.js";

export interface Selecting {
  readonly operator: string;
  /** The operator's namespaces. */
  readonly namespaces: readonly string[] | undefined;
  /** Where a webhook that is down must not stop built-in kinds, or the operator's own pods could never start. */
  readonly vital: readonly string[];
}

const namespaceLabel = "kubernetes.io/metadata.name";

/** The fields of a webhook that tell the API server which of its kind's requests to send. */
export function selectorsOf(handler: Admission, { operator, namespaces, vital }: Selecting): object {
  const { kind, labels, operations, bookkeeping } = handler;
  const patterns = (kind.namespaced && (scopeOf(kind).namespaces ?? namespaces)) || [];
  const listed = patterns.length > 0 && !patterns.some(isGlob);
  const spared =
    kind.namespaced && kind["~descriptor"].builtIn ? vital.filter((name) => !patterns.includes(name)) : [];
  const conditions = [
    ...(patterns.some(isGlob) ? [{ name: "in-namespaces", expression: globsExpression(patterns) }] : []),
    ...(operations.includes("UPDATE") && !bookkeeping
      ? [{ name: "not-bookkeeping", expression: notBookkeepingExpression(operator) }]
      : []),
  ];
  const namespaceRule = listed ? { operator: "In", values: patterns } : { operator: "NotIn", values: spared };
  return {
    ...(namespaceRule.values.length > 0 && {
      namespaceSelector: { matchExpressions: [{ key: namespaceLabel, ...namespaceRule }] },
    }),
    ...(Object.keys(labels).length > 0 && { objectSelector: { matchExpressions: labelExpressions(labels) } }),
    ...(conditions.length > 0 && { matchConditions: conditions }),
  };
}

function labelExpressions(labels: LabelFilter): object[] {
  return Object.entries(labels).flatMap(([key, wanted]) => {
    if (typeof wanted === "boolean") return [{ key, operator: wanted ? "Exists" : "DoesNotExist" }];
    const values = [wanted].flat();
    // The server refuses an empty `In`, so one of nothing is spelled as a contradiction.
    if (values.length === 0) return ["Exists", "DoesNotExist"].map((operator) => ({ key, operator }));
    return [{ key, operator: "In", values }];
  });
}

function globsExpression(patterns: readonly string[]): string {
  const matches = (glob: string): string =>
    `request.namespace.matches(${JSON.stringify(globExpression(glob))})`;
  const included = patterns.filter((pattern) => !pattern.startsWith("!")).map(matches);
  const excluded = patterns
    .filter((pattern) => pattern.startsWith("!"))
    .map((pattern) => `!${matches(pattern.slice(1))}`);
  return [...(included.length > 0 ? [`(${included.join(" || ")})`] : []), ...excluded].join(" && ");
}
