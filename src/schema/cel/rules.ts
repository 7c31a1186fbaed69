import { isList, isRecord, own } from "../../base/json.js";
import { withDefaults } from "../defaults.js";
import { anywhere, fieldSchema, perNode } from "../nodes.js";
import type { Path, Problem } from "../problem.js";
import { type Change, isUntouched, previousItems } from "../ratchet.js";
import type { CelRule, Schema } from "../schema.js";
import { CostMeter } from "./cost.js";
import { evaluateRule } from "./evaluate.js";
import { asResource } from "./values.js";

/** Which rules a walk runs, and which nodes lead to any. */
interface Selection {
  readonly includes: (rule: CelRule) => boolean;
  readonly isBelow: (schema: Schema) => boolean;
}

function select(includes: (rule: CelRule) => boolean): Selection {
  return { includes, isBelow: anywhere((schema) => schema.rules?.some(includes) ?? false) };
}

const mentionsOldSelf = ({ rule }: CelRule): boolean => rule.includes("oldSelf");
const onlyForbidsChange = ({ rule }: CelRule): boolean =>
  /^(self==oldSelf|oldSelf==self)$/.test(rule.replace(/\s/g, ""));

const allRules = select(() => true);
/** The rules that can refuse a value which has not changed. Ratcheting excuses it the others. */
const rulesForUnchanged = select((rule) => mentionsOldSelf(rule) && !onlyForbidsChange(rule));

export const hasRules = allRules.isBelow;

/** The CEL rules that a defaulted object breaks. `old` is undefined for a create. */
export function ruleProblems(schema: Schema, value: unknown, old: unknown): Problem[] {
  return hasRules(schema) ? walkObject({ schema, value, old }, () => allRules) : [];
}

const canRefuseStatus = perNode(
  (schema) =>
    Boolean(schema.rules?.length) ||
    hasRules(fieldSchema(schema, "status") ?? {}) ||
    rulesForUnchanged.isBelow(schema),
);

/**
 * The same for a write to `/status`. The server runs the rules of the whole object, but those of the
 * unchanged parts are skipped here unless they could refuse a stored object that is sound.
 */
export function statusRuleProblems(
  schema: Schema,
  status: unknown,
  stored: { readonly status?: unknown },
): Problem[] {
  if (!canRefuseStatus(schema)) return [];
  const needsRest = Boolean(schema.rules?.length) || rulesForUnchanged.isBelow(schema);
  const old = withDefaults(schema, needsRest ? stored : { status: stored.status });
  return walkObject({ schema, value: { ...old, status }, old }, (field) =>
    field === "status" ? allRules : rulesForUnchanged,
  );
}

function walkObject(root: Change, selectionFor: (field: string) => Selection): Problem[] {
  const problems: Problem[] = [];
  const meter = new CostMeter();

  function check(schema: Schema, value: unknown, old: unknown, path: Path, selection: Selection): void {
    for (const rule of schema.rules ?? []) {
      if (meter.exceeded) return;
      if (!selection.includes(rule) || (old === undefined && onlyForbidsChange(rule))) continue;
      const violation = evaluateRule(rule, schema, value, old, meter);
      if (!violation || (violation.ratchets && root.old !== undefined && isUntouched(root, path))) continue;
      problems.push({ path: [...path, ...violation.path], rule: "cel", message: violation.message });
    }
  }

  function visit(
    schema: Schema | undefined,
    value: unknown,
    old: unknown,
    path: Path,
    selection: Selection,
  ): void {
    if (!schema || value === undefined || value === null || !selection.isBelow(schema)) return;
    check(schema, value, old ?? undefined, path, selection);
    if (isRecord(value)) visitFields(schema, value, old, path, () => selection);
    if (!isList(value) || !schema.items || !selection.isBelow(schema.items)) return;
    const previous = previousItems(schema, old);
    for (const [position, item] of value.entries())
      visit(schema.items, item, previous(item), [...path, position], selection);
  }

  function visitFields(
    schema: Schema,
    value: object,
    old: unknown,
    path: Path,
    selection: typeof selectionFor,
  ): void {
    for (const [key, field] of Object.entries(value)) {
      visit(
        fieldSchema(schema, key),
        field,
        isRecord(old) ? own(old, key) : undefined,
        [...path, key],
        selection(key),
      );
    }
  }

  check(asResource(root.schema), root.value, root.old, [], allRules);
  visitFields(root.schema, root.value as object, root.old, [], selectionFor);
  return problems;
}
