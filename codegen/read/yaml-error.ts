import type { YAMLException } from "js-yaml";
import { InputError } from "../input-error.js";
import type { Chunk } from "./documents.js";
import { tooDeep } from "./yaml-value.js";

interface Symptom {
  readonly pattern: RegExp;
  /** How many lines from the parser's complaint it may be. Valid CRDs have `{{` in descriptions. */
  readonly within: number;
  readonly cause: string;
}

/** What is usually behind a syntax error, where the parser's own words would not tell. */
const symptoms: readonly Symptom[] = [
  {
    pattern: /^<(!doctype|html)/i,
    within: Infinity,
    cause: "is a web page; use the address of the raw file",
  },
  { pattern: /^<{7} /, within: Infinity, cause: "has an unresolved merge conflict" },
  { pattern: /^```/, within: Infinity, cause: "has a Markdown fence; remove the lines with ```" },
  {
    pattern: /^\s*(- +|[^\s#]+: +)?\{\{/,
    within: 1,
    cause: "is a Helm template; render it first, as in `helm template CHART | crdkit gen --crd -`",
  },
  {
    pattern: /^ *([^\s#]+:|-)?\u00a0/,
    within: 1,
    cause: "has a no-break space; replace it with a plain one",
  },
];

export function explainYamlError(
  { reason, mark }: YAMLException,
  { file, text, firstLine }: Chunk,
): InputError {
  const lines = text.trimEnd().split("\n");
  const index = Math.min(mark?.line ?? 0, lines.length - 1);
  const failAt = (at: number, why: string): InputError => new InputError({ file, line: firstLine + at }, why);

  if (reason.startsWith("nesting exceeded")) return failAt(index, tooDeep);
  if (reason.includes("the limit of")) return failAt(index, reason);
  for (const { pattern, within, cause } of symptoms) {
    const found = lines.findIndex((line, at) => Math.abs(at - index) <= within && pattern.test(line));
    if (found >= 0) return failAt(found, cause);
  }
  if (reason === "deficient indentation") return failAt(index, "a quote or bracket above is not closed");
  return failAt(index, `is not valid YAML or JSON: ${reason}`);
}
