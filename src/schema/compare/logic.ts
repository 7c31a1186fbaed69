import { canonicalJson } from "../../base/json.js";
import type { CelRule, Schema } from "../schema.js";
import { breaks, type NodeChange, mayBreak } from "./change.js";
import { bindsOnlyWhatIsNew, newFieldNames } from "./new-fields.js";

/** A rule without its messages and its layout. */
function meaning({ rule, optionalOldSelf = false }: CelRule): string {
  const tokens = rule.match(/"(?:\\.|[^"\\])*"|'(?:\\.|[^'\\])*'|\/\/.*|\w+|\S/g);
  return JSON.stringify([tokens, optionalOldSelf]);
}

function rulesOnlyIn(schema: Schema, other: Schema): CelRule[] {
  const shared = new Set(other.rules?.map(meaning));
  return schema.rules?.filter((rule) => !shared.has(meaning(rule))) ?? [];
}

export function* ruleChanges(before: Schema, after: Schema): Iterable<NodeChange> {
  const replacesOthers = rulesOnlyIn(before, after).length > 0;
  for (const { rule } of rulesOnlyIn(after, before)) {
    if (bindsOnlyWhatIsNew(rule, before, after)) continue;
    const newFields = newFieldNames(before, after);
    const text = rule.trim().replace(/\s*\n\s*/g, " ");
    const advice = "check that it passes all that was valid";
    if (replacesOthers) yield mayBreak(["writers"], "cel", `rule changed to ${text}: ${advice}`);
    else if (rule.split(/\W+/).some((word) => newFields.includes(word))) {
      yield mayBreak(["writers"], "cel", `rule ${text} added, about a new field: ${advice}`);
    } else yield breaks(["writers"], "cel", `rule ${text} added`);
  }
}

type Combinator = "allOf" | "anyOf" | "oneOf" | "not";
export const combinators: readonly Combinator[] = ["allOf", "anyOf", "oneOf", "not"];

const intOrStringSpelledOut = canonicalJson([{ type: "integer" }, { type: "string" }]);

/** The subschemas under a keyword, as text that can be compared. */
export function branchesOf(schema: Schema, keyword: Combinator): string[] {
  const branches = [schema[keyword] ?? []].flat();
  if (schema.intOrString && canonicalJson(branches) === intOrStringSpelledOut) return [];
  return branches.map(canonicalJson).sort();
}

export function* combinatorChanges(before: Schema, after: Schema): Iterable<NodeChange> {
  for (const keyword of combinators) {
    const [old, now] = [branchesOf(before, keyword), branchesOf(after, keyword)];
    if (now.length === 0 || now.join() === old.join()) continue;
    if (keyword === "allOf" && now.every((branch) => old.includes(branch))) continue;
    if (old.length === 0) yield breaks(["writers"], keyword, `${keyword} added`);
    else if (keyword !== "anyOf" || old.some((branch) => !now.includes(branch))) {
      yield mayBreak(["writers"], keyword, `${keyword} changed: check that it passes all that was valid`);
    }
  }
}
