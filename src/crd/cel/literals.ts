import { own } from "../../base/json.js";
import { isDateTime, parseGoDuration } from "../../schema/formats/time.js";
import { compilePattern } from "../../schema/pattern.js";
import type { Call, Typed } from "./typed.js";

const textOf = (expr: Typed | undefined): string | undefined =>
  expr?.kind === "literal" && typeof expr.value === "string" ? expr.value : undefined;

/** The API server reads the literal arguments of some functions when it compiles a rule. */
export function literalProblem({ name, args }: Call): string | undefined {
  const [first, second] = args.map(textOf);
  if (["matches", "find", "findAll"].includes(name) && second !== undefined && !compilePattern(second)) {
    return `the pattern of ${name}() must be a valid RE2 expression, with no lookaround or backreference`;
  }
  if (first === undefined) return undefined;
  if (name === "duration" && parseGoDuration(first) === undefined) {
    return "duration() takes text such as '1h30m', in which h is the largest unit";
  }
  // The server also takes an hour of one digit.
  if (name === "timestamp" && !isDateTime(first.replace(/T(?=\d:)/, "T0"))) {
    return "timestamp() takes text such as '2030-01-31T12:00:00Z'";
  }
  return name === "format" && args[1]?.kind === "list" ? formatProblem(first, args[1].values) : undefined;
}

const clauseTypes: Readonly<Record<string, RegExp>> = {
  s: /^(?!object|optional)/,
  d: /^(dyn|int|uint)$/,
  f: /^(dyn|double|string)$/,
};

function formatProblem(template: string, values: readonly Typed[]): string | undefined {
  const clauses = [...template.replaceAll("%%", "").matchAll(/%[.\d]*(.?)/g)];
  if (clauses.length !== values.length)
    return `format() needs one value for each of its ${clauses.length} clauses`;
  for (const [position, [clause, letter]] of clauses.entries()) {
    const { name } = values[position]!.type;
    if (own(clauseTypes, letter!)?.test(name) === false)
      return `format() cannot write ${name} with ${clause}`;
  }
  return undefined;
}
